"""The bounds of a job's numeric options."""

from numbers import Real

from batchyard_jobs.errors import InputError

LARGEST_INT32 = 2**31 - 1


def require_number(option: str, value: object, *, hint: str) -> None:
    if not isinstance(value, Real):
        raise InputError(f"`{option}={value!r}` is not a number.", hint=hint)


def require_in_range(option: str, value: float, lowest: float, highest: float) -> None:
    hint = f"Use a number from {lowest:,} to {highest:,}."
    require_number(option, value, hint=hint)
    if not lowest <= value <= highest:
        raise InputError(f"`{option}={value}` is out of range.", hint=hint)


def make_whole(settings: object, option: str, lowest: int, highest: int) -> None:
    """Checks a frozen dataclass's field, and makes an int of a notebook's 1e6 or numpy.int64."""
    value = getattr(settings, option)
    require_in_range(option, value, lowest, highest)
    if value != int(value):
        raise InputError(f"`{option}={value}` is not a whole number.", hint="Round it.")
    object.__setattr__(settings, option, int(value))
