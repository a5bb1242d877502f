"""Each root's last offline plan, so that a command plans only what has changed since."""

import json
from contextlib import suppress
from pathlib import Path

from batchyard.blueprint.tree import Blueprint
from batchyard.cloud.roots import Root
from batchyard.terraform.runner import Plan
from batchyard_jobs import limits
from batchyard_jobs.errors import InputError
from batchyard_jobs.nesting import from_json
from batchyard_jobs.store.atomic import write_atomically

_FORMAT_VERSION = 1


class PlanCache:
    """It only saves time, so a file that cannot be read or written is passed over."""

    def __init__(self, blueprint: Blueprint) -> None:
        self._folder = blueprint.work_folder / "offline"

    def find(self, root: Root, fingerprint: str) -> Plan | None:
        path = self._path(root)
        with suppress(OSError, ValueError, LookupError, TypeError, InputError):
            kept = from_json(limits.DOCUMENT.read_file(path), path)
            if (kept["format_version"], kept["fingerprint"]) == (_FORMAT_VERSION, fingerprint):
                return Plan(path, kept["plan"])
        return None

    def keep(self, root: Root, fingerprint: str, plan: Plan) -> None:
        kept = {
            "format_version": _FORMAT_VERSION,
            "fingerprint": fingerprint,
            "plan": plan.document,
        }
        with suppress(OSError):
            write_atomically(self._path(root), json.dumps(kept), mode=0o600)

    def _path(self, root: Root) -> Path:
        return self._folder / f"{root.file_name}.json"
