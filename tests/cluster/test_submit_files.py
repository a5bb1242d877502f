"""`submit` with -f, --settings and --dry-run."""

import json
from unittest.mock import ANY

import pytest
import yaml

from support.local_platform import TEAM_A, TEAM_B, container, job_body, namespace_of

SETTINGS = """
[default]
dynaconf_merge = true
project_id = "my-project"
platform = "gke-autopilot"
gke_cluster_endpoint = "https://unused.invalid"
job_prefix = "sweep"
namespace = "hpc-team-b-development"
service_account_name = "batchyard-job"
container = { image_uri = "python" }
command = ["sh", "-c"]
args = ["echo ${JOB_NAME%%-*} part ${JOB_COMPLETION_INDEX}"]
limits = { cpu = "500m", memory = "64Mi" }
node_selector = { "cloud.google.com/gke-spot" = "true" }
job_annotations = { "kueue.x-k8s.io/queue-name" = "lq-hpc-team-b", note = "kept" }
pod_annotations = { colour = "red" }
backoff_limit = 4
parallelism = 2
completions = 3
completion_mode = "Indexed"
suspend = false
"""


def write_jobs(path, *bodies):
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump_all(bodies))
    return path


def all_jobs(platform):
    return platform.kubectl("get", "jobs", "-A", "-oname", team=None).ok().out.split()


def test_many_manifests_from_files_folders_and_standard_input(idle, tmp_path):
    def plain(name):
        return job_body(name, labels={})

    write_jobs(tmp_path / "more" / "two.yaml", plain("a"), None, plain("b"))
    (tmp_path / "more" / "notes.txt").write_text("not a manifest")
    listed = tmp_path / "list.json"
    listed.write_text(json.dumps({"kind": "List", "items": [plain("c")]}, indent="\t"))
    options = ["-f", tmp_path / "more", listed, "-f", "-", "--priority=low", "--wait", "--json"]
    outcome = idle.batchyard("submit", "--team", TEAM_B, *options, stdin=json.dumps(plain("d")))
    jobs = outcome.json["jobs"]
    assert [job["name"] for job in jobs] == ["a", "b", "c", "d"]
    facts = {(job["state"], job["queue"], job["priority"]) for job in jobs}
    assert facts == {("succeeded", "lq-hpc-team-b", "low")}


def test_each_manifest_goes_to_the_team_that_it_names(idle, tmp_path):
    failing = job_body("theirs", "exit 1", team=TEAM_B, spec={"backoffLimit": 0})
    file = write_jobs(tmp_path / "jobs.yaml", job_body("ours"), failing)
    outcome = idle.batchyard("submit", "-f", file, "--wait")
    outcome.refused("1 of the 2 jobs did not succeed: theirs", status=1)
    assert (idle.job("ours")["team"], idle.job("theirs")["team"]) == (TEAM_A, TEAM_B)


@pytest.mark.parametrize(
    ("bad", "phrase"),
    [
        (job_body("bad", spec={"parallelism": 13}), "document 2: The job can never fit"),
        (job_body("bad", team=TEAM_B), "document 2: The Job names the queue 'lq-hpc-team-b'"),
        (job_body("bad", spec={"paralellism": 2}), 'unknown field "spec.paralellism"'),
        (job_body("bad", containers=[container("true")]), "breaks a rule. Quota is counted in"),
        (job_body("good"), "More than one Job is named good"),
        (job_body("taken"), "already has a job named taken"),
        (job_body("bad") | {"kind": "Deployment"}, "document 2: This is a Deployment"),
    ],
)
def test_one_bad_manifest_stops_them_all(idle, tmp_path, bad, phrase):
    idle.hold(name="taken")
    file = write_jobs(tmp_path / "jobs.yaml", job_body("good"), bad)
    idle.batchyard("submit", "--team", TEAM_A, "-f", file).refused(phrase)
    assert all_jobs(idle) == ["job.batch/taken"]


def test_init_containers_sidecars_and_partial_admission_count_as_in_kueue(idle):
    def sized(name, cpu, **fields):
        return container(
            "true", name, resources={"limits": {"cpu": cpu, "memory": "1Mi"}}, **fields
        )

    def outcome(body):
        return idle.batchyard("submit", "--dry-run", "-f", "-", stdin=json.dumps(body))

    outcome(job_body("x", initContainers=[sized("first", 12)])).ok()
    sidecar = sized("beside", 12, restartPolicy="Always")
    outcome(job_body("x", initContainers=[sidecar])).refused("its pod needs 13 cpu")
    elastic = job_body("x", spec={"parallelism": 50})
    elastic["metadata"]["annotations"] = {"kueue.x-k8s.io/job-min-parallelism": "12"}
    outcome(elastic).ok()


def test_a_dry_run_makes_nothing_and_prints_what_kubectl_accepts(idle):
    words = ["y", "1e3", "08", "12:30", "null", "a: b"]
    options = ["--team", TEAM_A, "--name=tried", "--dry-run"]
    printed = idle.batchyard("submit", *options, "--", "printf", "%s\n", *words).ok().out
    assert all_jobs(idle) == []
    idle.kubectl("create", "-f", "-", stdin=printed).ok()
    assert list(idle.client().job("tried").logs(follow=True)) == words


def test_settings_become_an_indexed_job_in_the_queue_that_they_name(idle, tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text(SETTINGS)
    job = idle.batchyard("submit", "--settings", file, "--wait", "--json").json
    assert (job["team"], job["queue"], job["flavors"]) == (TEAM_B, "lq-hpc-team-b", ["spot"])
    lines = idle.batchyard("logs", job["name"]).ok().out.splitlines()
    assert lines == [f"[{index}] sweep part {index}" for index in range(3)]
    body = idle.api.get(f"/apis/batch/v1/namespaces/{namespace_of(TEAM_B)}/jobs/{job['name']}")
    assert body["metadata"]["annotations"] == {"note": "kept", "batchyard/submitted": ANY}
    assert (body["spec"]["backoffLimitPerIndex"], body["spec"]["parallelism"]) == (4, 2)
    assert body["spec"]["template"]["metadata"]["annotations"]["colour"] == "red"
    idle.batchyard("submit", "--settings", file, "--team", TEAM_A).refused("names the namespace")
    idle.batchyard("submit", "--settings", file, "--cpu=2").refused("--cpu is for a command")


def test_a_bucket_in_the_settings_becomes_a_gcsfuse_volume(idle, tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text(
        SETTINGS + 'volume = { bucketName = "prices", driver = "gcsfuse.csi.storage.gke.io" }\n'
        'volume_mount = { mount_path = "/data" }\n'
    )
    [job] = idle.batchyard("submit", "--settings", file, "--dry-run", "--json").json["items"]
    template = job["spec"]["template"]
    assert template["metadata"]["annotations"]["gke-gcsfuse/volumes"] == "true"
    assert template["spec"]["volumes"][0]["csi"]["volumeAttributes"] == {"bucketName": "prices"}
    assert template["spec"]["containers"][0]["volumeMounts"][0]["mountPath"] == "/data"


def test_a_manifest_gets_its_teams_stores_and_account_and_keeps_its_own_variables(idle):
    body = job_body("finds", 'echo "$BATCHYARD_DATA $BATCHYARD_RESULTS"')
    [main] = body["spec"]["template"]["spec"]["containers"]
    main["env"] = [{"name": "BATCHYARD_RESULTS", "value": "mine"}]
    printed = idle.batchyard("submit", "-f", "-", "--wait", stdin=json.dumps(body)).ok().out
    assert printed == f"{idle.layout.stores / TEAM_A / 'data'} mine\n"
    [pod] = idle.client().job("finds").pods()
    assert pod["spec"]["serviceAccountName"] == "batchyard-job"
