"""The manifests and Helm charts in the Go modules of Kueue and JobSet."""

import subprocess
import tarfile
from pathlib import Path

from batchyard.programs.catalogue import Package
from batchyard.programs.errors import FetchError
from batchyard.programs.go_build import last_lines


def render_manifests(package: Package, module: Path, kubectl: Path, output: Path) -> None:
    rendering = subprocess.run(
        [kubectl, "kustomize", module / "config" / "default", "--output", output],
        capture_output=True,
        text=True,
    )
    if rendering.returncode:
        cause = last_lines(rendering.stderr)
        raise FetchError(package, cause, advice=f"Check that {kubectl} works.")


def pack_chart(module: Path, name: str, folder: Path) -> None:
    with tarfile.open(folder / f"{name}.tgz", "w:gz") as archive:
        archive.add(module / "charts" / name, name)
