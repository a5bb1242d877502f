"""This batchyard, packed again as a wheel. It is on no index, so notebooks install this file."""

import base64
import hashlib
import io
import zipfile
from importlib.metadata import distribution
from pathlib import Path

from batchyard.blueprint.shipped import JOBS_PACKAGE, PACKAGE, shipped_files
from batchyard.blueprint.tree import PARTS, Blueprint
from batchyard_jobs.store.atomic import write_atomically

WHEELS = "batchyard-*.whl"
_WHEEL = b"Wheel-Version: 1.0\nGenerator: batchyard\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(folder: Path) -> Path:
    """Replaces any other release's. The same code gives the same bytes, and so an empty plan."""
    installed = distribution("batchyard")
    stem = f"batchyard-{installed.version}"
    files = _package_files() | {
        f"{stem}.dist-info/{name}": text.encode()
        for name in ("METADATA", "entry_points.txt", "licenses/LICENSE")
        if (text := installed.read_text(name))
    }
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL
    record = f"{stem}.dist-info/RECORD"
    files[record] = ("".join(map(_record_line, files.items())) + f"{record},,\n").encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    path = folder / f"{stem}-py3-none-any.whl"
    write_atomically(path, packed.getvalue())
    for other in set(folder.glob(WHEELS)) - {path}:
        other.unlink()
    return path


def _package_files() -> dict[str, bytes]:
    files = {}
    for package in (PACKAGE, JOBS_PACKAGE):
        for name, path in shipped_files(package.parent, [package.name]).items():
            if "_blueprint" not in name.split("/"):
                files[name] = path.read_bytes()
    for name, path in shipped_files(Blueprint.packaged().folder, PARTS).items():
        if not path.is_relative_to(JOBS_PACKAGE):
            files[f"batchyard/_blueprint/{name}"] = path.read_bytes()
    return files


def _record_line(file: tuple[str, bytes]) -> str:
    name, content = file
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(content)}\n"
