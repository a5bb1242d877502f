"""Prepares a pod for a user's command, and then becomes that command.

Its source is one of the pod's arguments, so it uses only the standard library of Python 3.9.
The arguments are a plan as JSON, and the command.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import platform
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

# The Job's failure policy ends the whole job at this exit status.
SETUP_FAILED = 78
UV_PIN = "uv==0.13.8"
# In the pod's temporary folder. `batchyard exec` runs its command through this script.
ENTRANCE = "batchyard/enter"
# A requirement that is another file or folder of the code.
_LOCAL = re.compile(
    rb"^\s*(\.|-[cefr]|--(con|ed|find|req))|^[^#:\n]*(/|\.whl|\.gz|\.zip)|file:", re.MULTILINE
)
# Python reads no .pth files in a folder of PYTHONPATH.
_SITECUSTOMIZE = "import os, site\nsite.addsitedir(os.path.dirname(__file__))\n"


class SetupError(Exception):
    pass


def grid_point(grid: dict[str, list[str]], index: int) -> dict[str, str]:
    """The last variable changes fastest."""
    point = {}
    for name, values in reversed(grid.items()):
        index, place = divmod(index, len(values))
        point[name] = values[place]
    return {name: point[name] for name in grid}


def _unpack(archive: Path, folder: Path) -> None:
    with tarfile.open(archive, "r|") as files:
        files.extraction_filter = getattr(tarfile, "tar_filter", None)
        files.extractall(folder)


def _packages(plan: dict[str, Any], scratch: Path) -> Path:
    """The folder that holds them, from the team's cache if it can."""
    wanted = Path(plan["requirements"]).read_bytes()
    code = plan["code"] if _LOCAL.search(wanted.replace(b"\0", b"")) else None
    index = sorted(it for it in os.environ.items() if it[0].startswith("UV_"))
    inputs = [wanted, code, index, plan["image"], sys.version, sys.executable, platform.machine()]
    cached = Path(
        os.environ["BATCHYARD_PACKAGES"], hashlib.sha256(repr(inputs).encode()).hexdigest()
    )
    cached.parent.mkdir(parents=True, exist_ok=True)
    if not plan["is_in_a_bucket"]:
        with cached.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not cached.exists():
                shutil.rmtree(partial := cached.with_suffix(".partial"), ignore_errors=True)
                _install(plan["requirements"], partial, scratch)
                partial.rename(cached)
        return cached
    # Importing thousands of small files from a bucket would be slow, so they are one archive.
    folder, archive = scratch / "packages", cached.with_suffix(".tar")
    if archive.exists():
        _unpack(archive, folder)
        return folder
    _install(plan["requirements"], folder, scratch, "--no-cache")
    partial = cached.with_suffix(f".{os.urandom(4).hex()}.partial")
    with tarfile.open(partial, "w") as files:
        files.add(folder, ".")
    partial.replace(archive)
    return folder


def _install(requirements: str, folder: Path, scratch: Path, *options: str) -> None:
    print(f"Installing the packages of {Path(requirements).name}.", file=sys.stderr, flush=True)
    environment = {**_index_variables(), **os.environ}
    uv = shutil.which("uv")
    if uv is None:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(scratch / "uv")]
        _run([*pip, UV_PIN], environment, "The image has no uv, and pip could not install it.")
        uv = str(scratch / "uv" / "bin" / "uv")
    command = [uv, "pip", "install", "--quiet", "--no-editable", "--python", sys.executable]
    command += [*options, "--target", str(folder), f"--requirements={requirements}"]
    _run(command, environment, f"The packages of {Path(requirements).name} cannot be installed.")
    folder.mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)


def _run(command: list[str], environment: dict[str, str], failure: str) -> None:
    if subprocess.run(command, env=environment, stdout=sys.stderr, check=False).returncode:
        raise SetupError(failure)


def _index_variables() -> dict[str, str]:
    """For the team's Artifact Registry repository, which takes the pod's own token."""
    if not (index := os.environ.get("BATCHYARD_PACKAGE_INDEX")):
        return {}
    import urllib.request

    request = urllib.request.Request(
        f"http://{os.environ['GCE_METADATA_HOST']}/computeMetadata/v1/instance/"
        "service-accounts/default/token",
        headers={"Metadata-Flavor": "Google"},
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        token = json.load(answer)["access_token"]
    url = index.replace("://", f"://oauth2accesstoken:{token}@", 1)
    return {"UV_DEFAULT_INDEX": url, "PIP_INDEX_URL": url}


def _in_front(variable: str, folder: Path) -> str:
    return os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))


def _prepare(plan: dict[str, Any]) -> dict[str, str]:
    """Enters the code's folder, and gives the command's further variables."""
    entrance = Path(tempfile.gettempdir(), ENTRANCE)
    scratch = entrance.parent
    (scratch / "code").mkdir(parents=True, exist_ok=True)
    variables = grid_point(plan["grid"], int(os.environ.get("JOB_COMPLETION_INDEX", "0")))
    if plan["code"]:
        _unpack(Path(os.environ["BATCHYARD_INPUT"], plan["code"]), scratch / "code")
        os.chdir(scratch / "code")
        variables["PWD"] = str(Path.cwd())
    if plan["requirements"]:
        packages = _packages(plan, scratch)
        variables["PYTHONPATH"] = _in_front("PYTHONPATH", packages)
        variables["PATH"] = _in_front("PATH", packages / "bin")
    lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    entrance.write_text("\n".join([*lines, f"cd {shlex.quote(str(Path.cwd()))}", ""]))
    return variables


def main() -> int:
    plan, command = json.loads(sys.argv[1]), sys.argv[2:]
    try:
        variables = _prepare(plan)
    except SetupError as error:
        print(f"Error: {error}", file=sys.stderr)
        return SETUP_FAILED
    except OSError as error:
        # A bucket or a disk that fails may work on a retry.
        print(f"Error: Cannot prepare the job's code: {error}", file=sys.stderr)
        return 1
    # Python ignores these two, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, {**os.environ, **variables})
    except OSError as error:
        print(f"Error: Cannot start {command[0]}: {error.strerror}.", file=sys.stderr)
        return SETUP_FAILED


if __name__ == "__main__":
    sys.exit(main())
