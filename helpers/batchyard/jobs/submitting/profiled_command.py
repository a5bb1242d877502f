"""A job's command, changed so that it runs under AMD's profiler."""

from collections.abc import Sequence
from importlib.resources import files

# The profiler is itself written in Python, so an image without Python has no profiler.
_START = """\
if ! command -v python3 >/dev/null; then
  echo "Error: The image has no python3, so it has no profiler either." >&2
  echo "Hint: Use an image with ROCm's package rocprofiler-compute, or leave out --profile." >&2
  exit 2
fi
exec python3 -I -c "$@"
"""


def profiled(command: Sequence[str]) -> list[str]:
    """The wrapper's source is one of the words, so the image needs nothing of batchyard."""
    wrapper = files("batchyard_jobs").joinpath("profiling.py").read_text()
    return ["sh", "-c", _START, "sh", wrapper, *map(str, command)]
