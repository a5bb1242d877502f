"""A day that the user names."""

from datetime import date, datetime

from batchyard_jobs.errors import InputError


def day_given(argument: str, day: date | str | None) -> date | None:
    try:
        return None if day is None else datetime.fromisoformat(str(day)).date()
    except ValueError:
        raise InputError(
            f"`{argument}={day}` is not a date.", hint="Write it as 2020-01-31."
        ) from None
