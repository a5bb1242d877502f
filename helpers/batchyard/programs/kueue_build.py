"""Kueue and its manifests, from its Go module. `kueue_module/go.sum` pins every checksum."""

import json
import os
import shutil
import subprocess
from collections import deque
from pathlib import Path

from batchyard.programs.catalogue import KUEUE, KUEUE_BUILD_MODULE, KUEUE_MANIFESTS, KUEUE_MODULE
from batchyard.programs.errors import FetchError
from batchyard.progress import Progress

_MAIN_PACKAGE = f"{KUEUE_MODULE}/cmd/kueue"
# No debug data and no inlining: the build is a third shorter, and Kueue mostly waits anyway.
_QUICK_COMPILE = "-gcflags=all=-dwarf=false -l"
_ADVICE = "Check your network and that 4 GB of disk are free, or name a Go mirror in GOPROXY."


class KueueBuild:
    """Everything that Go writes stays under `scratch`, which the caller removes."""

    def __init__(self, go: Path, *, scratch: Path, progress: Progress) -> None:
        self._go = go
        self._progress = progress
        self._folder = scratch / "go"
        self._module = self._folder / "module"
        if not self._module.exists():
            shutil.copytree(KUEUE_BUILD_MODULE, self._module, copy_function=shutil.copyfile)
            self._module.chmod(0o700)
            (self._folder / "tmp").mkdir()

    def compile(self, output: Path) -> None:
        self._progress.detail("downloading Go modules")
        listing = self._run("list", "-deps", _MAIN_PACKAGE)
        if listing.returncode:
            raise FetchError(KUEUE.package, _last_lines(listing.stderr), advice=_ADVICE)
        total = len(listing.stdout.splitlines())
        flags = ["-v", "-trimpath", _QUICK_COMPILE, "-ldflags=-s -w", "-o", str(output)]
        recent: deque[str] = deque(maxlen=5)
        with subprocess.Popen(
            [self._go, "build", *flags, _MAIN_PACKAGE],
            cwd=self._module,
            env=self._environment(),
            stderr=subprocess.PIPE,
            text=True,
        ) as build:
            try:
                for done, line in enumerate(build.stderr or (), start=1):
                    recent.append(line)
                    self._progress.detail(f"{min(done, total)} of {total} Go packages")
            except BaseException:
                build.kill()
                raise
        if build.returncode:
            raise FetchError(KUEUE.package, _last_lines("".join(recent)), advice=_ADVICE)

    def render_manifests(self, kubectl: Path, output: Path) -> None:
        download = self._run("mod", "download", "-json", KUEUE_MODULE)
        module = json.loads(download.stdout or "{}")
        if download.returncode:
            cause = module.get("Error") or download.stderr
            raise FetchError(KUEUE_MANIFESTS.package, _last_lines(cause), advice=_ADVICE)
        rendering = subprocess.run(
            [kubectl, "kustomize", Path(module["Dir"], "config/default"), "--output", output],
            capture_output=True,
            text=True,
        )
        if rendering.returncode:
            cause = _last_lines(rendering.stderr)
            raise FetchError(KUEUE_MANIFESTS.package, cause, advice=f"Check that {kubectl} works.")

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self._go, *arguments],
            cwd=self._module,
            env=self._environment(),
            capture_output=True,
            text=True,
        )

    def _environment(self) -> dict[str, str]:
        # The user's proxies and certificates apply; their Go installation and target do not.
        return os.environ | {
            "CGO_ENABLED": "0",
            "GO111MODULE": "on",
            "GOARCH": "",
            "GOCACHE": str(self._folder / "cache"),
            "GOFLAGS": "-modcacherw -mod=readonly -buildvcs=false",
            "GOMODCACHE": str(self._folder / "modules"),
            "GOOS": "",
            "GOPATH": str(self._folder / "path"),
            "GOROOT": "",
            "GOTMPDIR": str(self._folder / "tmp"),
            "GOTOOLCHAIN": "local",
            "GOWORK": "off",
            # The compiler spends less time collecting its own garbage.
            "GOGC": "400",
            # Keeps Go's telemetry counters out of the user's configuration folder.
            "XDG_CONFIG_HOME": str(self._folder / "config"),
        }


def _last_lines(output: str) -> str:
    return "\n".join(output.strip().splitlines()[-3:]) or "Go stopped without a message."
