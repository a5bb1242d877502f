"""What a deployment keeps in buckets: each root's state, and the published contracts."""

from pathlib import Path

from batchyard.blueprint.tree import CONTRACT_FORMAT_VERSION
from batchyard.cloud.roots import FIRST_ROOT, Contract, Root
from batchyard.cloud.workspace import Backend, Workspace, write_inputs
from batchyard.reporting.progress import Progress
from batchyard.terraform.runner import Plan, Terraform
from batchyard_jobs.errors import BatchyardError, InputError
from batchyard_jobs.store import Store
from batchyard_jobs.store.atomic import write_atomically

_STATE_OBJECT = "default.tfstate"
# Terraform writes this when an apply cannot save its state.
_UNSAVED_STATE = "errored.tfstate"


def published(url: str) -> Contract | None:
    store = Store(url)
    if not store.exists(""):
        return None
    return store.read_document("", format_version=CONTRACT_FORMAT_VERSION)


def published_for(root: Root) -> dict[str, Contract] | None:
    """The contracts that the root reads, or None if a root before it has not been applied."""
    found = {url: contract for url in root.reads if (contract := published(url)) is not None}
    return found if len(found) == len(root.reads) else None


def is_applied(root: Root) -> bool:
    """A root publishes last of all."""
    return any(Store(url).exists("") for url in root.publishes)


class RootState:
    """A root's state: in its bucket, or in a file while the first root has yet to make that."""

    def __init__(self, workspace: Workspace, root: Root, contract: Contract | None) -> None:
        self._workspace = workspace
        self._root = root
        self._contract = contract
        self._users_folder = workspace.source.folder / root.path
        self._bucket = Store(f"gs://{root.state_bucket}")
        self._is_first = root.path == FIRST_ROOT.path
        self._refuse_unsaved_state()
        self.terraform = self._open(self._in_file if self._starts_in_file() else self._in_bucket)

    @property
    def _file(self) -> Path:
        return self._users_folder / "terraform.tfstate"

    @property
    def _in_file(self) -> Backend:
        return {"local": {"path": str(self._file)}}

    @property
    def _in_bucket(self) -> Backend:
        return {"gcs": {"bucket": self._root.state_bucket}}

    def apply(self, plan: Plan, progress: Progress) -> None:
        try:
            self.terraform.apply(plan, progress=progress)
        finally:
            unsaved = self._workspace.folder_of(self._root) / _UNSAVED_STATE
            if unsaved.exists():
                write_atomically(
                    self._users_folder / _UNSAVED_STATE, unsaved.read_bytes(), mode=0o600
                )
                self._refuse_unsaved_state()

    def move_into_bucket(self, progress: Progress) -> None:
        """The file stays until the bucket has it. Terraform refuses to push over another state."""
        if not (self._is_first and self._file.exists()):
            return
        self.terraform = self._open(self._in_bucket)
        self.terraform.run("state", "push", str(self._file))
        self._file.replace(self._file.with_suffix(".tfstate.moved"))
        progress.note(f"Moved the first state into {self._bucket.locate()}.")

    def move_out_of_bucket(self) -> None:
        """Before a destroy deletes that bucket."""
        if not self._file.exists():
            write_atomically(self._file, self.terraform.run("state", "pull"), mode=0o600)
            self.terraform = self._open(self._in_file)

    def _open(self, backend: Backend) -> Terraform:
        terraform = self._workspace.online(self._root, self._contract, backend)
        write_inputs(self._users_folder, self._contract, backend)
        return terraform

    def _starts_in_file(self) -> bool:
        if not self._is_first:
            return False
        if self._file.exists() or not self._bucket.is_created:
            return True
        if not self._bucket.exists(_STATE_OBJECT):
            raise InputError(
                f"{self._bucket.locate()} holds no state, so a first apply did not finish.",
                hint=f"Run it again from the copy that has {self._root.path}/terraform.tfstate.",
            )
        return False

    def _refuse_unsaved_state(self) -> None:
        if (unsaved := self._users_folder / _UNSAVED_STATE).exists():
            raise BatchyardError(
                f"An apply could not save its state, which is in {unsaved}.",
                hint=f"In that folder, run `terraform init` and `terraform state push "
                f"{_UNSAVED_STATE}`. Then delete the file, and run this again.",
            )
