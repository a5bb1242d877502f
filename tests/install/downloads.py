"""The images' Python, and a wheel of every pin for it, in the cache.

`make test-install` runs this file, so that the tests themselves need no network.
"""

import hashlib
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from batchyard.files.folders import cache_folder
from batchyard.files.locking import exclusive
from batchyard.programs import conda
from batchyard.programs.catalogue import Package
from batchyard.reporting.progress import SILENT
from install.build_steps import base_python
from support import REPOSITORY

# From this release, a dry run downloads no wheel whose metadata the index serves.
PIP = "pip>=25.3"
_WHEEL = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def python_folder():
    return cache_folder() / "programs" / f"python-{base_python()}"


def wheelhouse():
    wanted = "\n".join([base_python(), *_pins(REPOSITORY / "requirements.txt"), *cuda_pins()])
    return (
        cache_folder() / "programs" / f"wheels-{hashlib.sha256(wanted.encode()).hexdigest()[:12]}"
    )


def cuda_pins():
    files = sorted(REPOSITORY.glob("6-appsource/images/*/requirements.txt"))
    return [pin for file in files for pin in _pins(file) if pin.startswith("nvidia-")]


def _pins(file):
    return [line for line in file.read_text().splitlines() if not line.startswith("#")]


def _fetch(folder, fill):
    with exclusive(cache_folder() / "locks" / folder.name, doing="fetching", progress=SILENT):
        if folder.exists():
            return
        print(f"Fetching {folder}, once.", file=sys.stderr)
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".install-") as scratch:
            staging = Path(scratch, folder.name)
            fill(staging, Path(scratch))
            staging.rename(folder)


def _install_python(folder, scratch):
    conda.install(Package("python", base_python()), folder, scratch=scratch, progress=SILENT)


def _collect_wheels(folder, scratch):
    def pip(*words):
        subprocess.run([scratch / "venv/bin/python", "-m", "pip", "--quiet", *words], check=True)

    subprocess.run([python_folder() / "bin/python", "-m", "venv", scratch / "venv"], check=True)
    pip("install", PIP)
    pip(
        "wheel",
        "--no-deps",
        "--wheel-dir",
        folder,
        "--requirement",
        REPOSITORY / "requirements.txt",
    )
    report = scratch / "cuda.json"
    resolve = ["--dry-run", "--no-cache-dir", "--only-binary=:all:", "--report", report]
    pip("install", *resolve, *cuda_pins())
    for package in json.loads(report.read_bytes())["install"]:
        _write_hollow_wheel(folder, package["metadata"])


def _write_hollow_wheel(folder, metadata):
    """NVIDIA's wheels weigh gigabytes. This has one's name, version and needs, and no library."""
    name, version = metadata["name"].replace("-", "_"), metadata["version"]
    headers = ["Metadata-Version: 2.1", f"Name: {metadata['name']}", f"Version: {version}"]
    headers += [f"Requires-Dist: {each}" for each in metadata.get("requires_dist", [])]
    about = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"nvidia/{name}/lib/left-out", "")
        wheel.writestr(f"{about}/METADATA", "\n".join(headers) + "\n")
        wheel.writestr(f"{about}/WHEEL", _WHEEL)
        wheel.writestr(f"{about}/RECORD", "")


if __name__ == "__main__":
    _fetch(python_folder(), _install_python)
    _fetch(wheelhouse(), _collect_wheels)
