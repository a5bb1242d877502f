"""A team's root, written in Python."""

import os
import sys

from batchyard.cloud.workspace import workspace_for
from batchyard.programs.cache import ProgramCache
from batchyard.programs.catalogue import NODE
from batchyard.reporting.progress import SILENT
from support.cloud_plans import new_blueprint
from support.commands import run

PROGRAM = """
from pathlib import Path

import cdktf

from batchyard.cdk import TeamRoot

root = TeamRoot(
    cdktf.App(),
    team="hpc-team-a",
    env="development",
    repository="private-images",
    image="ai-train",
    built_from="training",
    data_bucket="training-data",
    results_bucket="models",
)
root.write_to(Path.cwd())
"""


def test_it_plans_what_the_hcl_root_plans(shipped, tmp_path):
    blueprint = new_blueprint(tmp_path)
    root = shipped.root("5-appinfra/hpc/hpc-team-a/envs/development")
    for file in (blueprint.folder / root.path).glob("*.tf"):
        file.unlink()
    path = f"{ProgramCache().ensure([NODE])[NODE].parent}{os.pathsep}{os.environ['PATH']}"
    run(sys.executable, "-c", PROGRAM, cwd=blueprint.folder / root.path, env={"PATH": path}).ok()
    with workspace_for(blueprint, SILENT) as workspace:
        terraform = workspace.offline(root, root.contract_from(shipped.contracts))
        plan = terraform.plan(tmp_path / "plan")
    in_hcl = {each.address: each.values for each in shipped.resources if each.root == root}
    assert {each["address"]: each["change"]["after"] for each in plan.changes} == in_hcl
    assert plan.output("image_url").endswith("/private-images/ai-train:v1")
