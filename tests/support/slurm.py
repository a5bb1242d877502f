"""A real Slurm of one node, on loopback, run by whoever runs the tests."""

import getpass
import os
import re
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from batchyard.kube.waiting import wait_until
from batchyard.local.ports import free_port
from support.commands import eventually, finish, start
from support.slurm_packages import has_apt, unpacked_folder

NODE = "n1"


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        self.slurm_conf, self.gres_conf = folder / "slurm.conf", folder / "gres.conf"
        self._root = unpacked_folder()
        [self._plugins] = self._root.glob("usr/lib/*/slurm-wlm")
        self._daemons = {}
        self._ports = set()
        while len(self._ports) < 2:
            self._ports.add(free_port())
        (folder / "hosts").write_text(f"127.0.0.1 {NODE} localhost\n")
        self.environment = {
            "PATH": f"{self._root / 'usr/bin'}:{os.environ['PATH']}",
            "SLURM_CONF": str(self.slurm_conf),
            "LD_LIBRARY_PATH": f"{self._plugins}:{self._plugins.parent}",
            # Slurm listens on the address of the machine's name, so that must be loopback.
            "LD_PRELOAD": "libnss_wrapper.so",
            "NSS_WRAPPER_HOSTNAME": NODE,
            "NSS_WRAPPER_HOSTS": str(folder / "hosts"),
        }

    def configure(self, lines):
        """Writes slurm.conf: what any cluster needs, and then `lines`, which define the node."""
        settings = {
            "ClusterName": "lab",
            "SlurmctldHost": f"{NODE}(127.0.0.1)",
            "SlurmctldPort": min(self._ports),
            "SlurmdPort": max(self._ports),
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
            "SlurmUser": getpass.getuser(),
            "SlurmdUser": getpass.getuser(),
            "AuthInfo": f"socket={self.folder}/munge.socket",
            "PluginDir": self._plugins,
            "StateSaveLocation": self.folder / "state",
            "SlurmdSpoolDir": self.folder / "spool",
            "SlurmctldPidFile": self.folder / "slurmctld.pid",
            "SlurmdPidFile": self.folder / "slurmd.pid",
            "ProctrackType": "proctrack/linuxproc",
            "MailProg": "/bin/true",
        }
        partition = "PartitionName=debug Nodes=ALL Default=YES State=UP"
        common = [f"{key}={value}" for key, value in settings.items()]
        self.slurm_conf.write_text("\n".join([*common, partition, lines, ""]))

    def start_munge(self):
        key = self.folder / "munge.key"
        key.touch(mode=0o600)
        key.write_bytes(secrets.token_bytes(128))
        files = [f"--{it}-file={self.folder}/munge.{it}" for it in ("key", "pid", "seed", "log")]
        address = self.folder / "munge.socket"
        self._start("munged", "--foreground", f"--socket={address}", *files)
        self._wait_for("munged", address.exists)

    def restart(self, *daemons):
        """Returns once each listens, or has given up."""
        stepd = self._root / "usr/sbin/slurmstepd"
        options = {"slurmctld": [], "slurmd": ["-d", stepd]}
        self.stop(*daemons)
        for name in daemons:
            self._start(name, "-D", *options[name])
            self._wait_for(name, psutil.Process(self._daemons[name].pid).net_connections)

    def stop(self, *daemons):
        # A step outlives its srun by a moment, and would keep trying to report to the controller.
        wait_until(lambda: not self.processes("slurmstepd"), seconds=20)
        stopping = [self._daemons.pop(name) for name in daemons if name in self._daemons]
        for process in stopping:
            process.terminate()
        for process in stopping:
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=10)
            process.kill()
            process.wait()

    def has_exited(self, daemon):
        return self._daemons[daemon].poll() is not None

    def log(self, daemon):
        return (self.folder / f"{daemon}.out").read_text()

    def start(self, *command):
        return start(*command, env=self.environment, cwd=self.folder)

    def run(self, *command):
        return finish(self.start(*command))

    def node(self):
        """What the controller says of the node, once slurmd has registered."""
        shown = {}

        def has_registered():
            text = self.run("scontrol", "show", "node", NODE).out
            shown.update(re.findall(r"(\w+)=(\S*)", text) + re.findall("(Reason)=(.*)", text))
            return shown.get("SlurmdStartTime", "None") != "None"

        eventually(has_registered, "slurmd has registered")
        return shown

    def processes(self, *names):
        """Found by their surroundings, and not by what the daemons say of themselves."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if (not names or process.name() in names) and (
                    process.environ().get("SLURM_CONF") == str(self.slurm_conf)
                    or process.cwd().startswith(str(self.folder))
                ):
                    found.append(process)
        return found

    def _start(self, name, *arguments):
        with (self.folder / f"{name}.out").open("w") as log:
            self._daemons[name] = subprocess.Popen(
                [self._root / "usr/sbin" / name, *arguments],
                env=self.environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def _wait_for(self, daemon, is_ready):
        def is_settled():
            with suppress(psutil.Error):
                return self.has_exited(daemon) or is_ready()
            return False

        eventually(is_settled, f"{daemon} has started")


@contextmanager
def real_slurm():
    """With only MUNGE running. Afterwards no process is left."""
    if not unpacked_folder().exists():
        if not has_apt():
            pytest.skip("Slurm comes from Debian's packages, and this system has no apt.")
        pytest.fail("Slurm is not in the cache. Run: python tests/support/slurm_packages.py")
    # Not in pytest's folder: MUNGE wants a short path for its socket, which everyone can search.
    folder = Path(tempfile.mkdtemp(prefix="slurm-", dir="/tmp"))
    folder.chmod(0o755)
    slurm = Slurm(folder)
    try:
        slurm.start_munge()
        yield slurm
    finally:
        slurm.stop("slurmd", "slurmctld", "munged")
        wait_until(lambda: not slurm.processes(), seconds=10)
        left = slurm.processes()
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        shutil.rmtree(folder)
    assert not left
