"""The Job that stage 5's settings give, on the real API server."""

import pytest

from batchyard import JobRequest
from batchyard.jobs.submitting.own_command import submit_request
from batchyard.kube.api import path_of
from batchyard.reporting.progress import SILENT
from support.local_platform import TEAM_A
from support.wheels import write_files


@pytest.mark.parametrize("more", [{"accelerator": "t4"}, {"schedule": "@daily"}])
def test_it_passes_the_rules_and_its_pod_is_restricted(platform, shipped, tmp_path, more):
    root = f"5-appinfra/hpc/{TEAM_A}/envs/development"
    team = platform.client().team
    vars(team)["defaults"] = shipped.one("kubernetes_config_map_v1", within=root)["data"]
    write_files(tmp_path, {"train.py": "", "requirements.txt": "micrograd"})
    request = JobRequest(command=["python", "train.py"], workdir=tmp_path, time_limit="2h", **more)
    job = submit_request(request, team, dry_run=True, progress=SILENT, prepare_cluster=list)

    [template] = job.kind(job.manifest).templates
    pod, [main] = template["spec"], template["spec"]["containers"]
    buckets = {
        it["name"]: it["csi"]["volumeAttributes"]["bucketName"]
        for it in pod["volumes"]
        if "csi" in it
    }
    bucket_at = {it["mountPath"]: buckets.get(it["name"]) for it in main["volumeMounts"]}
    paths = {it["name"]: it.get("value") for it in main["env"]}
    assert [bucket_at[paths[f"BATCHYARD_{it}"]] for it in ("INPUT", "OUTPUT", "PACKAGES")] == [
        team.defaults[f"BATCHYARD_{it}"].removeprefix("gs://")
        for it in ("DATA", "RESULTS", "RESULTS")
    ]
    assert template["metadata"]["annotations"] == {"gke-gcsfuse/volumes": "true"}
    assert bucket_at["/dev/shm"] is None

    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    platform.api.apply(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "strict", "labels": labels}}
    )
    account = {"name": pod["serviceAccountName"], "namespace": "strict"}
    platform.api.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})
    body = {"metadata": {"name": "it"}, "spec": pod}
    assert platform.api.create(path_of("v1", "pods", "strict"), body, dryRun="All")
