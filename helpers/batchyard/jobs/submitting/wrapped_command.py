"""A job's command, changed so that one of batchyard's scripts runs first."""

import json
from collections.abc import Sequence
from importlib.resources import files

from batchyard.kube.api import Object

_START = """\
if ! command -v python3 >/dev/null; then
  echo "Error: The image has no python3, so {consequence}." >&2
  echo "Hint: {hint}." >&2
  exit 2
fi
exec python3 {options} -c "$@"
"""


def profiled(command: Sequence[str]) -> list[str]:
    start = _START.format(
        consequence="it has no profiler either",
        hint="Use an image with ROCm's package rocprofiler-compute, or leave out --profile",
        options="-I",
    )
    return _wrapped(start, "profiling.py", command)


def launched(command: Sequence[str], plan: Object) -> list[str]:
    start = _START.format(
        consequence="--workdir, --requirements and --grid cannot work",
        hint="Use an image that has Python 3.9 or later",
        options="-E",
    )
    return _wrapped(start, "launcher.py", [json.dumps(plan), *command])


def _wrapped(start: str, script: str, arguments: Sequence[str]) -> list[str]:
    """The script's source is one of the words, so the image needs nothing of batchyard."""
    source = files("batchyard_jobs").joinpath(script).read_text()
    return ["sh", "-c", start, "sh", source, *map(str, arguments)]
