"""The size and nesting of a tfvars file, checked before any parser of HCL meets it."""

import re
from itertools import accumulate
from pathlib import Path

from batchyard_jobs import limits
from batchyard_jobs.nesting import DEEPEST, too_deep

# Strings, comments and heredocs, or else a bracket. One that is left open runs to its line's or
# the file's end, so that nothing is scanned twice.
_TOKEN = re.compile(
    rb'"(?:\\.|[^"\\\n])*"?|(?:#|//)[^\n]*|/\*.*?(?:\*/|\Z)'
    rb"|<<-?(?P<end>[\w-]+)\r?\n.*?(?:^[ \t]*(?P=end)\s*?$|\Z)|(?P<open>[(\[{])|(?P<close>[)\]}])",
    re.DOTALL | re.MULTILINE,
)
_STEPS: dict[str | None, int] = {"open": 1, "close": -1}


def read_tfvars(path: Path) -> bytes:
    content = limits.SETTINGS.read_file(path)
    depths = accumulate(_STEPS.get(token.lastgroup, 0) for token in _TOKEN.finditer(content))
    if any(depth > DEEPEST for depth in depths):
        raise too_deep(path)
    return content
