"""Names for runs."""

import secrets
from datetime import UTC, datetime


def new_run_id() -> str:
    """Sorts by time, and is fit for the name of a Job."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
