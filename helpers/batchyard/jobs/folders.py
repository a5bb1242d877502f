"""The folders that a job's pods get: the team's data, and the job's own output."""

from datetime import UTC, datetime

from batchyard.jobs.kinds.job_object import JobObject, variable_from_label
from batchyard.kube.api import Object
from batchyard.kube.pods import containers_of, literal
from batchyard.teams.team import JOB_SERVICE_ACCOUNT, MOUNT_DRIVER_VARIABLE, Team
from batchyard_jobs.store import DATA_VARIABLE, RESULTS_VARIABLE, is_url

OUTPUT_VARIABLE = "BATCHYARD_OUTPUT"
# In the results store. Under it come the job's name, and then its time and its uid, so that a
# later job of the same name does not resume from this one's files.
OUTPUTS = "jobs"
_SUBMITTED = "batchyard/submitted"
_MOUNTS = "/batchyard"
# Any user may write, and a checkpoint's folder can be renamed.
_MOUNT_OPTIONS = "implicit-dirs,file-mode=666,dir-mode=777,rename-dir-limit=200000"


def has_folders(team: Team) -> bool:
    stores = [team.defaults.get(it) for it in (DATA_VARIABLE, RESULTS_VARIABLE)]
    are_folders = all(it and not is_url(it) for it in stores)
    return are_folders or MOUNT_DRIVER_VARIABLE in team.defaults


def output_of(job: JobObject) -> str | None:
    """Its place in the results store. None if it was given no folder."""
    time = job.annotations.get(_SUBMITTED)
    return time and f"{OUTPUTS}/{job.metadata['name']}/{time}-{job.metadata['uid']}"


def add_folders(job: JobObject, team: Team, more: dict[str, str]) -> None:
    """`more` has further variables, each with its place in the results store."""
    if not has_folders(team) or _SUBMITTED in job.annotations:
        return
    time = datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%fZ")
    job.annotate({_SUBMITTED: time})
    places = {OUTPUT_VARIABLE: f"{OUTPUTS}/$(BATCHYARD_JOB)/{time}-$(BATCHYARD_JOB_UID)"} | more
    identity = [
        variable_from_label("BATCHYARD_JOB", job.POD_NAME_LABEL),
        variable_from_label("BATCHYARD_JOB_UID", job.POD_OWNER_LABEL),
    ]
    for template in job.templates:
        pod = template["spec"]
        if MOUNT_DRIVER_VARIABLE not in team.defaults:
            results = literal(team.results_store.locate())
            paths = {name: f"{results}/{place}" for name, place in places.items()}
            paths["BATCHYARD_INPUT"] = literal(team.data_store.locate())
        # Another account has no right to the buckets, and its pod would never start.
        elif pod.get("serviceAccountName") == JOB_SERVICE_ACCOUNT:
            paths = _mount(template, team, places)
        else:
            continue
        variables = [*identity, *({"name": name, "value": it} for name, it in paths.items())]
        for container in containers_of(pod):
            own = container.get("env") or []
            names = {it["name"] for it in own}
            container["env"] = [*(it for it in variables if it["name"] not in names), *own]


def _mount(template: Object, team: Team, places: dict[str, str]) -> dict[str, str]:
    """Through Cloud Storage FUSE. Gives each variable's path."""
    data, results = "batchyard-data", "batchyard-results"
    mounts: dict[str, Object] = {"BATCHYARD_INPUT": {"name": data, "readOnly": True}}
    mounts |= {name: {"name": results, "subPathExpr": place} for name, place in places.items()}
    paths = {name: f"{_MOUNTS}/{name.removeprefix('BATCHYARD_').lower()}" for name in mounts}
    pod = template["spec"]
    for container in containers_of(pod):
        container["volumeMounts"] = [
            *(container.get("volumeMounts") or []),
            *(mount | {"mountPath": paths[name]} for name, mount in mounts.items()),
        ]
    pod["volumes"] = [
        *(pod.get("volumes") or []),
        _volume(data, team, team.defaults[DATA_VARIABLE], is_shared=False),
        _volume(results, team, team.defaults[RESULTS_VARIABLE], is_shared=True),
    ]
    annotations = template.setdefault("metadata", {}).setdefault("annotations", {})
    annotations["gke-gcsfuse/volumes"] = "true"
    return paths


def _volume(name: str, team: Team, url: str, *, is_shared: bool) -> Object:
    bucket, _, prefix = url.removeprefix("gs://").strip("/").partition("/")
    attributes = {
        "bucketName": bucket,
        "mountOptions": _MOUNT_OPTIONS + (f",only-dir={prefix}" if prefix else ""),
    }
    if is_shared:
        # Or a pod would see what another has written only a minute later.
        attributes["metadataCacheTTLSeconds"] = "0"
    driver = team.defaults[MOUNT_DRIVER_VARIABLE]
    csi = {"driver": driver, "readOnly": not is_shared, "volumeAttributes": attributes}
    return {"name": name, "csi": csi}
