"""Debian's Slurm, unpacked into the cache. That needs no root, and installs and starts nothing.

`make test-programs` runs this file, so that the tests themselves need no network.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from batchyard.files.folders import cache_folder
from batchyard.files.locking import exclusive
from batchyard.reporting.progress import SILENT

PACKAGES = (
    "libnss-wrapper",
    "munge",
    "slurm-client",
    "slurm-wlm-basic-plugins",
    "slurmctld",
    "slurmd",
)
# The system's sources and proxy, with lists and downloads of our own. Its hooks serve its lists.
APT_SETTINGS = """
Dir::State::Lists "{scratch}/lists";
Dir::Cache "{scratch}";
Debug::NoLocking "true";
Acquire::Languages "none";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"""


def has_apt():
    return bool(shutil.which("apt-get") and shutil.which("dpkg-deb"))


def unpacked_folder():
    return cache_folder() / "programs" / "slurm-from-apt"


def fetch():
    folder = unpacked_folder()
    with exclusive(cache_folder() / "locks" / folder.name, doing="fetching Slurm", progress=SILENT):
        if folder.exists():
            return
        print(f"Unpacking Slurm's packages into {folder}, once.", file=sys.stderr)
        folder.parent.mkdir(exist_ok=True)
        with (
            tempfile.TemporaryDirectory() as downloads,
            tempfile.TemporaryDirectory(dir=folder.parent, prefix=".slurm-") as staging,
        ):
            root = Path(staging, "root")
            for package in _download(Path(downloads)):
                subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
            # Installing would give the daemons their plain names, which change what they do.
            for daemon in list(root.glob("usr/sbin/*-wlm")):
                daemon.rename(daemon.with_name(daemon.name.removesuffix("-wlm")))
            root.rename(folder)


def _download(scratch):
    """The packages, and those of their dependencies that this machine lacks."""
    # As root, apt downloads as a user of its own.
    scratch.chmod(0o755)
    for part in ("lists", "archives"):
        (scratch / part / "partial").mkdir(parents=True)
    settings = scratch / "apt.conf"
    settings.write_text(APT_SETTINGS.format(scratch=scratch))
    apt = ["apt-get", "-qq", "--config-file", settings]
    # A source that is down need not be the one with Slurm.
    subprocess.run([*apt, "update"], check=False)
    install = ["install", "--download-only", "--reinstall", "--no-install-recommends"]
    if subprocess.run([*apt, *install, *PACKAGES], check=False).returncode:
        sys.exit("apt could not download Slurm. Check the network and apt's sources.")
    return sorted(scratch.glob("archives/*.deb"))


if __name__ == "__main__":
    if has_apt():
        fetch()
    else:
        print("This system has no apt, so the tests on a real Slurm will skip.", file=sys.stderr)
