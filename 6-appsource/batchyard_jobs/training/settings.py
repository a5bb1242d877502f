"""What a user chooses for a training run."""

from dataclasses import dataclass

from batchyard_jobs.ranges import LARGEST_INT32, make_whole

DEFAULT_ACCELERATOR = "t4"


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    epochs: int = 8
    seed: int = 0

    def __post_init__(self) -> None:
        make_whole(self, "epochs", 1, LARGEST_INT32)
        make_whole(self, "seed", 0, LARGEST_INT32)
