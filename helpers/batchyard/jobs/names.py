"""What a job may be called."""

import re

from batchyard_jobs.errors import InputError

_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?")


def check_job_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a job.",
            hint="Use at most 63 lowercase letters, digits and inner hyphens.",
        )
