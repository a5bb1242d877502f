"""What a user chooses for a risk run."""

from collections.abc import Sequence
from dataclasses import dataclass

from batchyard_jobs.errors import InputError
from batchyard_jobs.ranges import make_whole, require_in_range, require_number

MODELS = ("fhs", "normal", "t")
CONFIDENCES = (0.95, 0.975, 0.99)
# The ES that is split among the positions.
COMPONENT_CONFIDENCE = 0.975
BACKTEST_CONFIDENCE = 0.99
# Of the interval around each VaR and ES.
INTERVAL_LEVEL = 0.9
DEFAULT_DOF = 5.0
# The pods of a queued run, unless the user says otherwise.
QUEUED_SHARDS = 4

_LIMITS = {
    "horizon": (1, 2600),
    # The merge holds every loss, and a copy: 16 bytes a path.
    "paths": (1000, 200_000_000),
    "shards": (1, 1000),
    "seed": (0, 2**64 - 1),
}
# At 2 and below the t has no variance.
_DOF_LIMITS = (2.5, 100)
_FEWEST_TAIL_PATHS = 10
_HIGHEST_CONFIDENCE = 0.9999999


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    model: str = "fhs"
    horizon: int = 10
    paths: int = 1_000_000
    seed: int = 0
    shards: int = 1
    # Degrees of freedom, for the t model alone.
    dof: float | None = None
    # CONFIDENCES are always added.
    confidences: Sequence[float] = CONFIDENCES

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(f"There is no model {self.model!r}.", hint=f"Use {', '.join(MODELS)}.")
        for name, (lowest, highest) in _LIMITS.items():
            make_whole(self, name, lowest, highest)
        if self.model == "t":
            dof = DEFAULT_DOF if self.dof is None else self.dof
            require_in_range("dof", dof, *_DOF_LIMITS)
            object.__setattr__(self, "dof", float(dof))
        elif self.dof is not None:
            raise InputError("`dof=` is for the t model.", hint="Add `model=t`.")
        for confidence in self.confidences:
            self._require_a_tail(confidence)
        chosen = sorted({*CONFIDENCES, *map(float, self.confidences)})
        object.__setattr__(self, "confidences", tuple(chosen))

    def paths_of(self, shard: int) -> range:
        return range(self.paths * shard // self.shards, self.paths * (shard + 1) // self.shards)

    def _require_a_tail(self, confidence: float) -> None:
        require_confidence(confidence)
        if self.paths < (needed := round(_FEWEST_TAIL_PATHS / (1 - confidence))):
            raise InputError(
                f"At `confidence={confidence}`, fewer than {_FEWEST_TAIL_PATHS} of the "
                f"{self.paths:,} paths are in the tail.",
                hint=f"Use `paths={needed}` or more, or a lower confidence.",
            )


def require_confidence(confidence: float, highest: float = _HIGHEST_CONFIDENCE) -> None:
    hint = f"Use a fraction from 0.5 to {highest}, such as 0.999 for 99.9%."
    require_number("confidence", confidence, hint=hint)
    if not 0.5 <= confidence <= highest:
        raise InputError(f"`confidence={confidence:.10g}` is out of range.", hint=hint)


def percent(confidence: float) -> str:
    """With all its digits: 99.95% is not 100.0%."""
    return f"{confidence * 100:.10g}%"
