"""The manifests and the Helm chart in Kueue's Go module."""

import subprocess
import tarfile
from pathlib import Path

from batchyard.programs.catalogue import KUEUE_MANIFESTS
from batchyard.programs.errors import FetchError
from batchyard.programs.go_build import last_lines


def render_manifests(module: Path, kubectl: Path, output: Path) -> None:
    rendering = subprocess.run(
        [kubectl, "kustomize", module / "config" / "default", "--output", output],
        capture_output=True,
        text=True,
    )
    if rendering.returncode:
        cause = last_lines(rendering.stderr)
        raise FetchError(KUEUE_MANIFESTS.package, cause, advice=f"Check that {kubectl} works.")


def pack_chart(module: Path, output: Path) -> None:
    with tarfile.open(output, "w:gz") as archive:
        archive.add(module / "charts" / "kueue", "kueue")
