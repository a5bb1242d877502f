"""An administrator adds a device, and takes stage 3 to a cluster of their own."""

import json

import pytest

from batchyard import InputError, JobRequest
from batchyard.cloud.workspace import workspace_for
from batchyard.kube.api import path_of
from batchyard.programs.catalogue import API_SERVER
from batchyard.reporting.progress import SILENT
from support.cloud_plans import with_fetched_charts
from support.local_platform import TEAM_A, add_accelerators, add_quotas, namespace_of

FPGA = """
  fpga = {
    resource       = "acme.test/fpga"
    per_node       = 2
    node_labels    = { "acme.test/card" = "u280" }
    node_taints    = [{ key = "acme.test/fpga" }]
    index_variable = "FPGA_CARDS"
  }
  spyre   = { scheduler_name = "spyre-scheduler" }
  tpu-v6e = { spoofed_nodes = 2 }
"""


def devices_by_node(platform):
    return {
        node["name"]: int(amount)
        for node in platform.batchyard("local", "status", "--json").json["nodes"]
        for resource, amount in node["capacity"].items()
        if "/" in resource
    }


def test_an_entry_and_a_quota_add_a_device_and_removing_them_takes_it_away(platform):
    original = platform.blueprint.tfvars.read_text()
    add_accelerators(platform.blueprint, FPGA)
    add_quotas(platform.blueprint, 'fpga = { "acme.test/fpga" = 3 }')
    add_quotas(platform.blueprint, 'spyre = { "ibm.com/spyre_pf" = 1 }')
    platform.batchyard("local", "up").ok()
    assert devices_by_node(platform) == {
        "local-fpga": 2,
        "local-fpga.2": 1,
        "local-spyre": 1,
        "local-t4": 2,
        "local-t4.spot": 2,
        "local-tpu-v6e": 4,
        "local-tpu-v6e.2": 4,
    }
    slices = path_of("resource.k8s.io/v1", "resourceslices")
    assert len(platform.api.items(slices)) == 2
    options = ["--team", TEAM_A, "--accelerator=fpga:2", "--wait"]
    assert platform.batchyard("submit", *options, "--", "printenv", "FPGA_CARDS").out == "0,1\n"
    job = platform.client().submit(JobRequest(command=["true"], accelerator="spyre"))
    assert job.wait().state == "succeeded"
    assert job.pods()[0]["spec"]["schedulerName"] == "spyre-scheduler"

    platform.blueprint.tfvars.write_text(original)
    platform.batchyard("local", "up").ok()
    assert devices_by_node(platform) == {"local-t4": 2, "local-t4.spot": 2}
    assert platform.api.items(slices) == []


def test_a_plan_for_dranet_asks_the_cluster_for_its_version(platform, shipped):
    root = shipped.root("3-fleetscope/envs/development")
    options = [
        "-var=offline=false",
        with_fetched_charts(),
        '-var=quotas={ hpc-team-a = { tpu-v6e = { "google.com/tpu" = 4 } } }',
    ]
    here = {"host": None, "token": None, "config_path": str(platform.layout.admin_kubeconfig)}
    with workspace_for(shipped.blueprint, SILENT) as workspace:
        folder = workspace.folder_of(root)
        (folder / "override.tf.json").write_text(json.dumps({"provider": {"kubernetes": here}}))
        terraform = workspace.offline(root, root.contract_from(shipped.contracts))
        with pytest.raises(InputError, match=f"development has v{API_SERVER.package.version}"):
            terraform.plan(folder / "plan", options=options)


def test_tenancy_applies_from_a_kubeconfig_and_leaves_what_openshift_adds(platform, tmp_path):
    """No OpenShift runs here: kubectl adds what its controllers would."""
    defaults = json.dumps({"image": "own-image", "store_root": str(tmp_path)})
    (platform.blueprint.folder / "3-fleetscope/envs/existing/own.auto.tfvars").write_text(
        f'env = "production"\nopenshift = true\njob_defaults = {defaults}\n'
        f"kubeconfig = {json.dumps(str(platform.layout.admin_kubeconfig))}\n"
    )
    # The local platform's own stage 3 makes way, as the two would share their objects' names.
    terraform, local = (f"terraform -chdir=3-fleetscope/envs/{it}" for it in ("existing", "local"))
    platform.remove_jobs()
    platform.shell(f"{local} destroy -auto-approve").ok()
    platform.shell(f"{terraform} init\n{terraform} apply -auto-approve").ok()
    namespace = namespace_of(TEAM_A).replace("development", "production")
    secret = json.dumps({"imagePullSecrets": [{"name": "batchyard-job-dockercfg"}]})
    platform.shell(
        f"kubectl annotate namespace {namespace} openshift.io/sa.scc.uid-range=1000700000/10000\n"
        f"kubectl -n {namespace} patch serviceaccount batchyard-job -p '{secret}'\n"
        f"{terraform} plan -detailed-exitcode"
    ).ok()
    labels = platform.api.get(path_of("v1", "namespaces", name=namespace))["metadata"]["labels"]
    assert labels["kueue.openshift.io/managed"] == "true"
    options = ["--kubeconfig", platform.layout.admin_kubeconfig, "--team", TEAM_A, "--wait"]
    job = platform.batchyard("submit", *options, "--accelerator=t4", "--json", "--", "true").json
    assert (job["namespace"], job["state"]) == (namespace, "succeeded")
