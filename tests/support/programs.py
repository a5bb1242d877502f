"""`python -m support.programs NAME...` fetches programs together, so that builds share their Go."""

import sys

from batchyard.cli.common.output import Reporter
from batchyard.programs.cache import ProgramCache
from batchyard.programs.catalogue import program_named
from batchyard_jobs.errors import BatchyardError

if __name__ == "__main__":
    try:
        ProgramCache(progress=Reporter()).ensure(map(program_named, sys.argv[1:]))
    except BatchyardError as error:
        sys.exit(error.report())
