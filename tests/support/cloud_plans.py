"""Blueprints, and their offline plans as tftest reads them."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass

import tftest

from batchyard.blueprint.tree import STAGES, TFVARS, Blueprint
from batchyard.cloud.offline import contracts_of
from batchyard.cloud.roots import FIRST_ROOT, Root
from batchyard.files.locking import exclusive
from batchyard.programs.cache import ProgramCache
from batchyard.programs.catalogue import JOBSET_CHART, KUEUE_CHART
from batchyard.reporting.progress import SILENT
from batchyard.terraform.runner import Plan
from support import REPOSITORY
from support.commands import BATCHYARD, batchyard, files_in, run

OWN_VALUES = {
    '"example"': '"acme"',
    "example.com": "acme.test",
    "/example/": "/acme/",
    "000000000000": "123456789012",
    "000000-000000-000000": "01A2B3-C4D5E6-F7A8B9",
}


def new_blueprint(folder):
    return Blueprint(folder / batchyard("init", folder, "--json").json["path"])


def sources_of(blueprint):
    """Its files, but for batchyard's own locks and plans."""
    found = files_in(blueprint.folder).items()
    return {path: content for path, content in found if blueprint.work_folder not in path.parents}


def fill_in(blueprint):
    """Puts values of its own in place of the examples."""
    for path in blueprint.folder.glob(f"*/{TFVARS}"):
        path.write_text(re.sub("|".join(OWN_VALUES), lambda m: OWN_VALUES[m[0]], path.read_text()))
    return blueprint


def established_blueprint(folder):
    """For an organization that brings its own projects, network and cluster."""
    blueprint = fill_in(new_blueprint(folder))
    for stage in STAGES[:3]:
        source = REPOSITORY / "tests" / "support" / "established" / f"{stage}.tfvars"
        shutil.copyfile(source, folder / stage / TFVARS)
    return blueprint


def with_fetched_charts():
    """The option with which stage 3 plans online, and still needs no network."""
    charts = ProgramCache().ensure([KUEUE_CHART, JOBSET_CHART])
    paths = {chart.name.replace("-", "_"): str(path) for chart, path in charts.items()}
    return f"-var=gke={json.dumps(paths)}"


def without_network():
    """The words that run a command with no network at all, where the system allows that."""
    words = ["unshare", "--map-root-user", "--net"]
    works = shutil.which(words[0]) and subprocess.run([*words, "true"]).returncode == 0
    return words if works else []


@dataclass(frozen=True)
class Resource:
    root: Root
    address: str
    type: str
    # Without those that are known only after apply.
    values: dict

    def __getitem__(self, name):
        return self.values[name]


def planned_once(name, make_blueprint, tmp_path_factory):
    """By the first of pytest's workers that needs it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with exclusive(folder / "lock", doing="planning", progress=SILENT):
        if not (folder / "report.json").exists():
            blueprint = make_blueprint(folder / "blueprint")
            command = [BATCHYARD, "plan", "--offline", "--json", "--json-dir", folder / "plans"]
            report = run(*without_network(), *command, cwd=blueprint.folder).ok().out
            (folder / "report.json").write_text(report)
    report = json.loads((folder / "report.json").read_text())
    return Plans(Blueprint(folder / "blueprint"), report, folder / "plans")


class Plans:
    def __init__(self, blueprint, report, scratch):
        self.blueprint = blueprint
        self.report = report
        self._documents = {path.stem: json.loads(path.read_text()) for path in scratch.iterdir()}
        listed = self.of(FIRST_ROOT).outputs["roots"]
        listed = (
            listed
            + tftest.TerraformPlanOutput(self._documents["4-appfactory.shared"]).outputs["roots"]
        )
        self.roots = [Root.listed_as(entry) for entry in listed]
        self.contracts = {
            url: contract
            for document in self._documents.values()
            for url, contract in contracts_of(Plan(scratch, document)).items()
        }
        self.resources = [
            Resource(root, address, change["type"], change["change"]["after"])
            for root in self.roots
            for address, change in self.of(root).resource_changes.items()
            if change["mode"] == "managed"
        ]

    def copy_of_blueprint(self, folder):
        """With its cache of plans, so that a command there plans only what a test changes."""
        return Blueprint(shutil.copytree(self.blueprint.folder, folder, symlinks=True))

    def of(self, root):
        return tftest.TerraformPlanOutput(self._documents[root.file_name])

    def root(self, path):
        [root] = [root for root in self.roots if root.path == path]
        return root

    def all(self, kind, *, within=""):
        return [r for r in self.resources if r.type == kind and r.root.path.startswith(within)]

    def one(self, kind, *, within):
        [resource] = self.all(kind, within=within)
        return resource

    def triggers_for(self, branch, *, project, pipeline):
        """Those that Cloud Build would start for a push to the branch."""
        return [
            trigger
            for trigger in self.all("google_cloudbuild_trigger")
            for push in trigger["repository_event_config"][0]["push"]
            if trigger["project"] == project
            and trigger["name"].startswith(pipeline)
            and bool(re.search(push["branch"], branch)) != bool(push["invert_regex"])
        ]
