"""Whether the running daemons have the settings that the files have."""

import os
import re
import subprocess
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from batchyard.accelerators.slurm.findings import Finding
from batchyard.accelerators.slurm.slurm_conf import gpus_in, spelled
from batchyard.accelerators.slurm.syntax import ConfFile
from batchyard_jobs.errors import InputError

# In this order the controller never sees a slurmd with other settings, which would drain the node.
RESTART_BOTH = (
    "Restart both daemons: stop slurmd on the node, restart slurmctld with the same slurm.conf, "
    "and start slurmd. `scontrol reconfigure` is not enough."
)
_PATIENCE_SECONDS = 60


def stale_daemons(slurm_conf: ConfFile, gres_conf: ConfFile, node: str) -> Iterator[Finding]:
    """Those on this machine that are older than their files. Each writes its pid as it starts."""
    for daemon, paths, result in (
        ("slurmctld", slurm_conf.paths, "it shows the old Gres, such as (null), or refuses jobs"),
        ("slurmd", slurm_conf.paths + gres_conf.paths, "it reports the old GPUs"),
    ):
        setting = slurm_conf.value(f"{daemon}pidfile", f"/var/run/{daemon}.pid")
        started = _start_of(daemon, Path(setting.replace("%n", node).replace("%h", node)))
        newest = max(paths, key=lambda path: path.stat().st_mtime)
        if started and started < newest.stat().st_mtime:
            message = f"{daemon} started before {newest} changed. If the GPUs changed, {result}."
            yield Finding("not_restarted", daemon, message, RESTART_BOTH)


def _start_of(daemon: str, pid_file: Path) -> float | None:
    try:
        if not pid_file.is_file():
            return None
        program = Path(f"/proc/{int(pid_file.read_text())}/comm").read_text().strip()
        return pid_file.stat().st_mtime if program == daemon else None
    except (OSError, ValueError):
        return None


def controllers_objections(
    slurm_conf: Path, expected: Mapping[str, Counter[str]]
) -> Iterator[tuple[str, Finding]]:
    """What slurmctld says of each node, where that is not what the files say."""
    try:
        shown = _nodes_in(_scontrol_show_nodes(slurm_conf))
    except ConnectionError as error:
        fix = "Check that MUNGE and slurmctld are running, and read slurmctld's log."
        finding = Finding("controller_silent", "slurmctld", str(error), fix)
        yield from ((name, finding) for name in expected)
        return
    for name, gpus in expected.items():
        fields = shown.get(name, {})
        state, gres = fields.get("State", ""), fields.get("Gres", "(null)")
        if gpus_in(gres) != gpus:
            seen = f"shows Gres={gres}" if fields else "does not know the node"
            message = f"slurmctld {seen}, and slurm.conf has {spelled(gpus) or 'no GPU'}."
            yield name, Finding("controller_differs", "slurmctld", message, RESTART_BOTH)
        elif re.search("DRAIN|DOWN|INVAL", state):
            message = f"The node is {state}, and takes no jobs: {fields.get('Reason', 'no reason')}"
            fix = (
                "A restart does not end a drain. Once the cause is gone and both daemons have "
                "restarted, run: scontrol update nodename=NODE state=resume"
            )
            yield name, Finding("node_drained", "slurmctld", message, fix)
        elif re.search("UNKNOWN|NOT_RESPONDING", state):
            message = f"The node is {state}: slurmctld does not hear from its slurmd."
            yield name, Finding("node_silent", "slurmctld", message, "Restart slurmd on it.")


def _nodes_in(text: str) -> dict[str, dict[str, str]]:
    nodes = {}
    for part in re.split(r"^(?=NodeName=)", text, flags=re.MULTILINE):
        fields = dict(re.findall(r"^\s*(NodeName|Gres|State)=(\S+)", part, re.MULTILINE))
        # The reason ends with who set it and when.
        fields.update(re.findall(r"^\s*(Reason)=(.*?)(?: \[[^\[]*\])?$", part, re.MULTILINE))
        if "NodeName" in fields:
            nodes[fields["NodeName"]] = fields
    return nodes


def _scontrol_show_nodes(slurm_conf: Path) -> str:
    try:
        done = subprocess.run(
            ["scontrol", "--all", "show", "nodes"],
            env=os.environ | {"SLURM_CONF": str(slurm_conf.absolute())},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PATIENCE_SECONDS,
        )
    except FileNotFoundError:
        hint = "Run this where Slurm's commands are, or leave out --live."
        raise InputError("--live needs scontrol, which is not on PATH.", hint=hint) from None
    except subprocess.TimeoutExpired:
        raise ConnectionError(f"scontrol got no answer in {_PATIENCE_SECONDS} s.") from None
    if done.returncode:
        last_line = (done.stderr or done.stdout).strip().rpartition("\n")[2]
        raise ConnectionError(f"scontrol failed: {last_line}")
    return done.stdout
