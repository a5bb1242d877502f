"""What every job's container does around its work."""

import argparse
import os
import signal
import sys
from collections.abc import Callable

from batchyard_jobs.errors import BatchyardError
from batchyard_jobs.garbage import collect_less_often


def add_store_option(parser: argparse.ArgumentParser, flag: str, variable: str) -> None:
    default = os.environ.get(variable)
    parser.add_argument(flag, default=default, required=not default, help=f"default: ${variable}")


def run_job(work: Callable[[], None]) -> int:
    """The exit status for `work`. A Job's failure policy does not retry status 2."""
    # A container's first process ignores SIGTERM unless it has a handler, and would hold its node
    # for the whole grace period. Every write is whole or absent, so there is nothing to tidy.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    collect_less_often()
    try:
        work()
    except BatchyardError as error:
        print(error.report(), file=sys.stderr)
        return error.exit_status
    return 0


def log(line: str) -> None:
    print(line, flush=True)
