"""The real charts of Kueue and JobSet, through their modules, on an API server with no node."""

import json
import shutil
import tarfile

import pytest
import yaml

from batchyard.kube.api import KUEUE_VERSION, path_of
from batchyard.local.components import Daemons, Startup
from batchyard.local.control_plane import start_api_server
from batchyard.local.credentials import Authority
from batchyard.local.platform import fetch_programs
from batchyard.local.state import State
from batchyard.programs.cache import ProgramCache
from batchyard.programs.catalogue import JOBSET, JOBSET_CHART, KUEUE, KUEUE_CHART
from support import REPOSITORY
from support.cloud_build import terraform_environment
from support.commands import run
from support.local_platform import replace_in

ROOT = """
variable "release" { type = map(string) }
variable "offline" { default = false }
provider "helm" {
  helm_driver = "configmap"
}
module "kueue" {
  source  = "./kueue"
  release = var.release
  offline = var.offline

  transformations = [{ input = "cpu", strategy = "Replace", outputs = { cpu = "1" } }]
}
"""


@pytest.fixture
def api(fresh_platform):
    layout = fresh_platform.layout
    layout.private.mkdir(parents=True, mode=0o700)
    daemons = Daemons(layout)
    return start_api_server(
        Startup(layout, State.load(layout), daemons, Authority(layout), fetch_programs())
    )


def add_job_set_module(root):
    shutil.copytree(REPOSITORY / "3-fleetscope/modules/jobset", root / "jobset")
    (root / "jobset/override.tf").write_text('resource "helm_release" "jobset" { wait = false }')
    with tarfile.open(ProgramCache().ensure([JOBSET_CHART])[JOBSET_CHART]) as archive:
        archive.extractall(root / "charts", filter="data")
    chart = root / "charts" / "jobset"
    release = {
        "version": JOBSET.package.version,
        "chart": str(chart),
        "image": "mirror.test/jobset",
    }
    module = {"source": "./jobset", "release": release, "offline": False}
    (root / "jobset.tf.json").write_text(json.dumps({"module": {"jobset": module}}))


def test_an_upgrade_keeps_kueues_objects(api, fresh_platform, tmp_path):
    root = tmp_path / "root"
    shutil.copytree(REPOSITORY / "3-fleetscope/modules/kueue", root / "kueue")
    (root / "main.tf").write_text(ROOT)
    (root / "kueue/override.tf").write_text(
        'resource "helm_release" "kueue" {\n  wait = false\n}\n'
    )
    with tarfile.open(ProgramCache().ensure([KUEUE_CHART])[KUEUE_CHART]) as archive:
        archive.extractall(tmp_path, filter="data")
    environment = terraform_environment(tmp_path / "mirror")
    environment["KUBE_CONFIG_PATH"] = fresh_platform.layout.admin_kubeconfig

    def terraform(*words, version):
        release = {
            "version": version,
            "chart": str(tmp_path / "kueue"),
            "image": "mirror.test/kueue",
        }
        (root / "terraform.tfvars.json").write_text(json.dumps({"release": release}))
        return run("terraform", *words, "-no-color", cwd=root, env=environment)

    def image():
        deployment = api.get(
            path_of("apps/v1", "deployments", "kueue-system", "kueue-controller-manager")
        )
        return deployment["spec"]["template"]["spec"]["containers"][0]["image"]

    add_job_set_module(root)
    pinned = KUEUE.package.version
    terraform("init", version=pinned).ok()
    terraform("apply", "-auto-approve", version=pinned).ok()
    assert image() == f"mirror.test/kueue:v{pinned}"
    [job_sets] = api.items(path_of("apps/v1", "deployments", "jobset-system"))
    [manager] = job_sets["spec"]["template"]["spec"]["containers"]
    assert manager["image"] == f"mirror.test/jobset:v{JOBSET.package.version}"
    terraform("plan", "-detailed-exitcode", version=pinned).ok()

    # Kueue reads its configuration strictly, before it looks for a cluster.
    settings = api.get(path_of("v1", "configmaps", "kueue-system", "kueue-manager-config"))
    [text] = settings["data"].values()
    assert yaml.safe_load(text)["integrations"]["frameworks"] == [
        "batch/job",
        "jobset.x-k8s.io/jobset",
    ]
    (tmp_path / "settings.yaml").write_text(text)
    flags = [f"--config={tmp_path}/settings.yaml", f"--kubeconfig={tmp_path}/none"]
    assert "unable to get kubeconfig" in run(fetch_programs()[KUEUE], *flags).err

    # The one kind of Kueue's that needs no webhook. A queue would go with its CRD just the same.
    classes = path_of(KUEUE_VERSION, "workloadpriorityclasses")
    body = {"apiVersion": KUEUE_VERSION, "kind": "WorkloadPriorityClass", "value": 1}
    made = api.create(classes, body | {"metadata": {"name": "kept"}})
    definitions = path_of("apiextensions.k8s.io/v1", "customresourcedefinitions")

    def identities():
        return {each["metadata"]["uid"] for each in api.items(definitions) + api.items(classes)}

    before = identities()
    assert made["metadata"]["uid"] in before
    replace_in(tmp_path / "kueue/Chart.yaml", f"\nversion: {pinned}", "\nversion: 0.99.0")
    assert (
        "1 changed, 0 destroyed" in terraform("apply", "-auto-approve", version="0.99.0").ok().out
    )
    assert (image(), identities()) == ("mirror.test/kueue:v0.99.0", before)

    slip = terraform("apply", "-auto-approve", "-var=offline=true", version="0.99.0")
    assert (slip.status, "is for plans only" in " ".join(slip.err.split())) == (1, True)
    assert identities() == before
