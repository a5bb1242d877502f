"""A user who is not root, with a home of their own, a Python, the programs and no index."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from batchyard.files.folders import cache_folder
from install.downloads import python_folder, wheelhouse
from support.commands import finish

NOBODY = 65534
_IS_ROOT = os.geteuid() == 0


def run_as(uid, *command, env, cwd):
    """With `env` and no other variables. Tests that are not run by root keep their own user."""
    identity = {"user": uid, "group": uid, "extra_groups": []} if _IS_ROOT else {}
    process = subprocess.Popen(
        [str(word) for word in command],
        env={name: str(value) for name, value in env.items()},
        cwd=cwd,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        **identity,
    )
    return finish(process)


def give(uid, *paths):
    if _IS_ROOT:
        for path in paths:
            os.lchown(path, uid, uid)


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


class Stranger:
    def __init__(self, home):
        self.home = home
        give(NOBODY, home)
        self.python = self.copy_in(python_folder(), home / "python") / "bin" / "python"
        self.pip_settings = {
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": self.copy_in(wheelhouse(), home / "wheels"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            # Compiling every module would double the time.
            "PIP_COMPILE": "0",
        }
        self.environment = self.pip_settings | {
            "HOME": home,
            # No virtual environment is active.
            "PATH": os.pathsep.join([str(Path(shutil.which("git")).parent), os.defpath]),
            "TMPDIR": self.new_folder(),
            "CHECKPOINT_DISABLE": "1",
        }

    def copy_in(self, folder, target):
        """The cache may lie where only root can go. The files stay their owner's, as links."""
        shutil.copytree(folder, target, symlinks=True, copy_function=_link_or_copy)
        give(NOBODY, *(inner for inner, _, _ in os.walk(target)))
        return target

    def copy_programs(self, programs):
        """Into the default cache, as an earlier run would have left them."""
        cache = self.home / ".cache" / "batchyard" / "programs"
        self.run("mkdir", "-p", cache).ok()
        for name in {f"{each.package.name}-{each.package.version}" for each in programs}:
            if (folder := cache_folder() / "programs" / name).exists():
                self.copy_in(folder, cache / name)

    def new_folder(self):
        folder = Path(tempfile.mkdtemp(dir=self.home))
        give(NOBODY, folder)
        return folder

    def run(self, *command, env=None, cwd=None):
        """In an empty folder, unless `cwd` names one."""
        variables = self.environment | (env or {})
        return run_as(NOBODY, *command, env=variables, cwd=cwd or self.new_folder())


@contextmanager
def new_stranger():
    assert wheelhouse().exists(), "`make test-install` fetches what these tests need."
    # Only their owner can enter pytest's temporary folders.
    with tempfile.TemporaryDirectory(prefix="stranger-") as home:
        Path(home).chmod(0o755)
        yield Stranger(Path(home).resolve())
