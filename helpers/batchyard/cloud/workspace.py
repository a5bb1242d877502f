"""A temporary copy of the stages, so that no command disturbs a user's own `terraform init`."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from batchyard.blueprint.tree import BACKEND_FILE, CONTRACT_FILE, STAGES, Blueprint
from batchyard.blueprint.wheel import WHEELS, write_wheel
from batchyard.cloud.roots import Contract, Root
from batchyard.programs.cache import ProgramCache
from batchyard.programs.catalogue import TERRAFORM
from batchyard.reporting.progress import Progress
from batchyard.terraform.mirror import CLOUD_PROGRAMS, mirrored_environment
from batchyard.terraform.runner import Terraform
from batchyard_jobs.errors import InputError
from batchyard_jobs.store.atomic import write_atomically

Backend = Mapping[str, Mapping[str, str]]

_NO_NETWORK = {
    # With any token, the provider looks for no other credentials.
    "GOOGLE_OAUTH_ACCESS_TOKEN": "offline",
    # A data source that a user adds then fails, and sends nothing.
    "HTTPS_PROXY": "http://127.0.0.1:0",
    "HTTP_PROXY": "http://127.0.0.1:0",
    "TF_VAR_offline": "true",
}
# These would point Terraform at another cluster, another state or other values than the files'.
_NOT_INHERITED = ("KUBE", "HELM_", "TF_VAR_", "TF_DATA_DIR", "TF_WORKSPACE", "TF_PLUGIN_CACHE")


class Workspace:
    def __init__(self, source: Blueprint, scratch: Path, progress: Progress) -> None:
        self.source = source
        self._programs = ProgramCache(progress=progress).ensure(CLOUD_PROGRAMS)
        self._mirrored = mirrored_environment(self._programs, scratch / "mirror")
        self._copy = source.copy_to(scratch / "blueprint", STAGES)
        files = self._copy.workbench_files
        if files.is_dir() and not any(files.glob(WHEELS)):
            write_wheel(files)
        # Before Terraform writes beside the files.
        self._digests = {stage: self._digest_of(stage) for stage in STAGES}

    def folder_of(self, root: Root) -> Path:
        folder = self._copy.folder / root.path
        if not folder.is_dir():
            raise InputError(
                f"{self.source.folder / root.path} is missing.",
                hint=f"`batchyard team add {root.team} --group EMAIL` makes the team's roots."
                if root.team
                else "Restore it from version control, or copy it from a new `batchyard init`.",
            )
        return folder

    def refresh(self, root: Root) -> None:
        """Takes in a root that the source has gained since it was copied."""
        self.source.copy_to(self._copy.folder, [str(Path(root.path).parents[1])])
        self._digests[root.stage] = self._digest_of(root.stage)

    def fingerprint(self, root: Root, contract: Contract | None) -> str:
        """Of all that the root's offline plan rests on: its stage, contract and programs."""
        programs = [
            (str(path), path.stat().st_size, path.stat().st_mtime_ns)
            for path in self._programs.values()
        ]
        inputs = [root.path, self._digests[root.stage], contract, sorted(programs), _NO_NETWORK]
        return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()

    def offline(self, root: Root, contract: Contract | None) -> Terraform:
        """Initialised with an empty state, no credentials and no network."""
        write_inputs(self.folder_of(root), contract, {"local": {}})
        environment = self._mirrored | _NO_NETWORK | {"TF_DATA_DIR": ".terraform-offline"}
        return self._initialised(root, environment, inherit_except=None)

    def online(self, root: Root, contract: Contract | None, backend: Backend) -> Terraform:
        """Initialised with the user's credentials and proxies."""
        write_inputs(self.folder_of(root), contract, backend)
        environment = {"TF_CLI_CONFIG_FILE": self._mirrored["TF_CLI_CONFIG_FILE"]}
        unwanted = [name for name in os.environ if name.startswith(_NOT_INHERITED)]
        return self._initialised(root, environment, inherit_except=unwanted)

    def _digest_of(self, stage: str) -> dict[str, str]:
        return {
            str(name): hashlib.sha256(path.read_bytes()).hexdigest()
            for name, path in self._copy.files([stage])
        }

    def _initialised(
        self, root: Root, environment: Mapping[str, str], *, inherit_except: list[str] | None
    ) -> Terraform:
        terraform = Terraform(
            self._programs[TERRAFORM],
            self.folder_of(root),
            environment=environment,
            inherit_except=inherit_except,
            name=root.path,
        )
        terraform.init()
        return terraform


@contextmanager
def workspace_for(blueprint: Blueprint, progress: Progress) -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory(prefix="batchyard-") as scratch:
        yield Workspace(blueprint, Path(scratch), progress)


def write_inputs(folder: Path, contract: Contract | None, backend: Backend) -> None:
    """The two generated files with which bare `terraform` works in a root."""
    write_atomically(folder / BACKEND_FILE, json.dumps({"terraform": {"backend": backend}}))
    if contract is not None:
        write_atomically(folder / CONTRACT_FILE, json.dumps({"contract": contract}, indent=2))
