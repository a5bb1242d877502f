"""The shape of the Terraform tree, and that it is valid for both Terraform and OpenTofu."""

import json
import re
import shutil

import pytest
import tftest
import yaml

from batchyard.blueprint.tree import STAGES
from batchyard.cloud.workspace import workspace_for
from batchyard.programs.cache import ProgramCache
from batchyard.programs.catalogue import ALL_PROVIDERS, TERRAFORM, TOFU
from batchyard.reporting.progress import SILENT
from batchyard.terraform.mirror import CLOUD_PROGRAMS, mirrored_environment
from support import REPOSITORY
from support.commands import files_in
from support.emulator import NOWHERE_ELSE


def test_each_stage_alone_validates_under_opentofu(shipped, tmp_path):
    programs = ProgramCache().ensure([*CLOUD_PROGRAMS, TOFU])
    environment = mirrored_environment({**programs, TERRAFORM: programs[TOFU]}, tmp_path / "mirror")
    for stage in STAGES:
        shutil.copytree(
            shipped.blueprint.folder / stage, tmp_path / stage / "repository", symlinks=True
        )

    def validate(root):
        folder = tmp_path / root.stage / "repository" / root.folder
        tofu = tftest.TerraformTest(
            str(folder), binary=str(programs[TOFU]), env=environment | NOWHERE_ELSE
        )
        tofu.setup(backend=False, cleanup_on_exit=False)
        return json.loads(tofu.execute_command("validate", "-json").out)["diagnostics"]

    # The next test holds the other environments' roots to be the same.
    roots = [root for root in shipped.roots if root.env in ("shared", "production")]
    assert list(map(validate, roots)) == [[]] * 7


def test_the_environments_roots_differ_only_in_their_name(shipped):
    def sources(folder):
        return {path.name: path.resolve() for path in folder.glob("*.tf") if path.name != "env.tf"}

    for root in (root for root in shipped.roots if root.env != "shared"):
        folder = REPOSITORY / root.path
        assert sources(folder) == sources(folder.with_name("production"))
        assert (folder / "env.tf").read_text() == f'locals {{\n  env = "{root.env}"\n}}\n'
        assert (folder / "terraform.tfvars").is_symlink()


def test_the_roots_that_share_stage_3s_tfvars_take_it_alike():
    def declared(env):
        files = (REPOSITORY / "3-fleetscope/envs" / env).glob("*.tf")
        text = "".join(path.read_text() for path in files)
        return dict(re.findall(r'(?ms)^variable "(\w+)" \{\n  description.*?\n(.*?)^\}', text))

    shared = declared("production")
    del shared["contract"], shared["offline"]
    assert "quotas" in shared
    for env in ("local", "existing"):
        assert shared.items() <= declared(env).items()


def test_the_providers_are_pinned_to_those_that_are_fetched():
    text = "".join(
        path.read_text() for stage in STAGES for path in (REPOSITORY / stage).rglob("*.tf")
    )
    pins = set(re.findall(r'source += "(\w+/\w+)"\s+version += "(.*)"', text))
    assert pins == {(each.address, each.program.package.version) for each in ALL_PROVIDERS}


@pytest.mark.parametrize("path", ["1-bootstrap/envs/shared", "4-appfactory/envs/shared"])
def test_what_lies_in_a_project_waits_for_its_apis(shipped, path):
    root = shipped.root(path)
    with workspace_for(shipped.blueprint, SILENT) as workspace:
        graph = workspace.offline(root, root.contract_from(shipped.contracts)).run("graph")
    edges = re.findall(r'"(\S+)" -> "(\S+)"', graph)

    def before(address):
        found, last = set(), {address}
        while last := {to for start, to in edges if start in last} - found:
            found |= last
        return " ".join(found)

    outside_projects = (
        "google_folder",
        "google_project",
        "google_project_service",
        "google_folder_iam_member",
    )
    checked = 0
    for resource in shipped.resources:
        if (
            resource.root == root
            and resource.type.startswith("google_")
            and resource.type not in outside_projects
        ):
            earlier = before(re.sub(r'\[(\d+|"[^"]*")\]', "", resource.address))
            assert "time_sleep.apis" in earlier, resource.address
            if resource.type == "google_cloudbuildv2_connection":
                assert "google_secret_manager_secret_iam_member.service_agent" in earlier
            checked += 1
    assert checked > 200


def test_the_toolkit_blueprint_plans_the_same_notebook(shipped, tmp_path):
    """As gcluster would call the module: its settings, and each of `vars` that it declares."""
    source = shipped.blueprint.folder / "6-appsource"
    toolkit = yaml.safe_load((source / "fsi-montecarlo-on-batch.yaml").read_text())
    root = shipped.root("5-appinfra/hpc/hpc-team-b/envs/development")
    contract = root.contract_from(shipped.contracts)
    given = {
        "project_id": contract["project_id"],
        "cluster_name": contract["cluster"]["name"],
        "cluster_project": contract["cluster"]["project_id"],
    }
    assert {name for name, value in toolkit["vars"].items() if value is None} == set(given)
    values = toolkit["vars"] | given
    [module] = toolkit["deployment_groups"][0]["modules"]
    shutil.copytree(source / module["source"], tmp_path / "module")
    declared = re.findall(r'variable "(\w+)"', (tmp_path / "module" / "variables.tf").read_text())
    settings = {name: value for name, value in values.items() if name in declared} | module[
        "settings"
    ]
    expanded = re.sub(r"\$\(vars\.(\w+)\)", lambda match: values[match[1]], json.dumps(settings))
    (tmp_path / "module" / "terraform.tfvars.json").write_text(expanded)

    programs = ProgramCache().ensure(CLOUD_PROGRAMS)
    environment = mirrored_environment(programs, tmp_path / "mirror") | NOWHERE_ELSE
    terraform = tftest.TerraformTest(
        str(tmp_path / "module"), binary=str(programs[TERRAFORM]), env=environment
    )
    terraform.setup(cleanup_on_exit=False)
    [own] = terraform.plan(output=True).resources["google_workbench_instance.this"]["values"][
        "gce_setup"
    ]
    [stage_5] = shipped.one("google_workbench_instance", within=root.path)["gce_setup"]
    assert own["service_accounts"] == stage_5["service_accounts"]
    assert json.dumps(own["metadata"]).replace("fsi-montecarlo", "notebook") == json.dumps(
        stage_5["metadata"]
    )
    script = files_in(tmp_path / "module")[tmp_path / "module/files/start.sh"].decode()
    read = {f"batchyard-{name}" for name in re.findall(r"\$\(setting ([\w-]+)\)", script)}
    assert read == {key for key in own["metadata"] if key.startswith("batchyard-")}
