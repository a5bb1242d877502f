"""What the local platform remembers between runs, besides etcd and Terraform's state."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from batchyard.local.layout import Layout
from batchyard_jobs.store import Store

# Covers the layout of the whole private folder.
FORMAT_VERSION = 1
_FILE = "platform.json"


@dataclass
class State:
    # Component to its port. Kept while it is free, so that exported kubeconfigs stay right.
    ports: dict[str, int] = field(default_factory=dict)
    # The folder of the blueprint that was last applied.
    blueprint: str | None = None
    # Then it goes with the installed release, wherever that is by now.
    is_packaged: bool = False
    # Terraform's `teams` output.
    teams: dict[str, dict[str, str]] = field(default_factory=dict)
    # Whether JobSet's controller is part of the platform, as it is from the first need on.
    has_job_sets: bool = False

    @classmethod
    def load(cls, layout: Layout) -> "State":
        file = layout.private / _FILE
        # A power cut can leave it empty.
        if not file.exists() or not file.stat().st_size:
            return cls()
        document = Store(layout.private).read_document(_FILE, format_version=FORMAT_VERSION)
        blueprint = document["blueprint"]
        is_packaged = document.get("is_packaged", bool(blueprint) and _is_of_a_release(blueprint))
        return cls(
            document["ports"],
            blueprint,
            is_packaged,
            document["teams"],
            document.get("has_job_sets", False),
        )

    def save(self, layout: Layout) -> None:
        Store(layout.private).write_document(_FILE, asdict(self), format_version=FORMAT_VERSION)


def _is_of_a_release(folder: str) -> bool:
    """For a record without `is_packaged`: the copy in a wheel, or a clone of batchyard."""
    return Path(folder).name == "_blueprint" or Path(folder, "helpers", "batchyard").is_dir()
