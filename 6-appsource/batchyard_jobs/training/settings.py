"""What a user chooses for a training run."""

from dataclasses import dataclass

from batchyard_jobs.errors import InputError
from batchyard_jobs.ranges import require_in_range

DEFAULT_ACCELERATOR = "t4"


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    epochs: int = 8
    seed: int = 0

    def __post_init__(self) -> None:
        if self.epochs < 1:
            raise InputError(f"--epochs {self.epochs} is out of range.", hint="Use 1 or more.")
        require_in_range("seed", self.seed, 0, 2**31 - 1)
