"""What a user chooses for a risk run."""

from dataclasses import dataclass

from batchyard_jobs.errors import InputError
from batchyard_jobs.ranges import require_in_range

MODELS = ("fhs",)
CONFIDENCES = (0.95, 0.975, 0.99)
# The ES that is split among the positions.
COMPONENT_CONFIDENCE = 0.975
# The pods of a queued run, unless the user says otherwise.
QUEUED_SHARDS = 4

_LIMITS = {
    "horizon": (1, 260),
    # The merge holds every loss, and a copy: 16 bytes a path.
    "paths": (1000, 200_000_000),
    "shards": (1, 1000),
    "seed": (0, 2**64 - 1),
}


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    model: str = "fhs"
    horizon: int = 10
    paths: int = 1_000_000
    seed: int = 0
    shards: int = 1

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(f"There is no model {self.model!r}.", hint=f"Use {', '.join(MODELS)}.")
        for name, (lowest, highest) in _LIMITS.items():
            require_in_range(name, getattr(self, name), lowest, highest)

    def paths_of(self, shard: int) -> range:
        return range(self.paths * shard // self.shards, self.paths * (shard + 1) // self.shards)
