"""`batchyard accelerators spoof-slurm`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from batchyard.cli.common.options import AsJson, refuse_given
from batchyard.cli.common.output import show, show_json
from batchyard.reporting.wording import counted, listed

if TYPE_CHECKING:
    from batchyard.accelerators.slurm.diagnosis import Diagnosis
    from batchyard.accelerators.slurm.spoof import Spoof


def spoof_slurm(
    gpu_type: Annotated[
        str | None,
        typer.Option(
            "--type", metavar="NAME", help="The GPU type: any name, such as t4. Default: fake."
        ),
    ] = None,
    count: Annotated[
        int | None, typer.Option(metavar="N", help="The number of GPUs per node. Default: 2.")
    ] = None,
    node: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES", help="The Slurm nodes, such as 'gpu[01-04]'. Default: this machine."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder to write. Default: slurm-gpus.")
    ] = None,
    check: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="Diagnose why Slurm does not offer a GPU, instead of writing files. Give "
            "slurm.conf or its folder. --type and --count then describe a job's request, and "
            "--node defaults to every node with a GPU.",
        ),
    ] = None,
    gres_conf: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="With --check, the gres.conf to read. Default: the one next to slurm.conf.",
        ),
    ] = None,
    live: Annotated[
        bool, typer.Option("--live", help="With --check, also query slurmctld through scontrol.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Configure or diagnose fake GPUs for testing Slurm."""
    from batchyard.accelerators.slurm.diagnosis import diagnose
    from batchyard.accelerators.slurm.spoof import write_spoof

    if check is None:
        given = {"gres-conf": gres_conf, "live": live or None}
        refuse_given("needs --check", hint="Add --check with your slurm.conf.", **given)
        spoof = write_spoof(
            out or Path("slurm-gpus"),
            gpu_type="fake" if gpu_type is None else gpu_type,
            count=2 if count is None else count,
            nodes=node,
        )
        _report_spoof(spoof, as_json=as_json)
        return
    refuse_given("is not for --check, which writes nothing", hint="Leave one out.", out=out)
    diagnosis = diagnose(
        check,
        gres_path=gres_conf,
        nodes=node,
        gpu_type=gpu_type,
        count=1 if count is None else count,
        live=live,
    )
    if as_json:
        show_json({"ok": diagnosis.ok, **asdict(diagnosis)})
    else:
        _show_diagnosis(diagnosis, live=live)
    if not diagnosis.ok:
        raise typer.Exit(1)


def _report_spoof(spoof: "Spoof", *, as_json: bool) -> None:
    from batchyard.accelerators.slurm.daemons import RESTART_BOTH

    if as_json:
        paths = {key: str(it) for key, it in asdict(spoof).items() if isinstance(it, Path)}
        devices = [str(device) for device in spoof.devices]
        show_json(asdict(spoof) | paths | {"devices": devices, "restart": ["slurmctld", "slurmd"]})
        return
    lines = "\n     ".join(spoof.slurm_conf_lines)
    show(f"""\
Wrote {counted(len(spoof.devices), "fake GPU")} for {spoof.nodes} into {spoof.folder}. \
Slurm can schedule them, and nothing can compute on them.

1. Copy gres.conf to the folder of your slurm.conf, or add its line to the one there:
     {spoof.gres_conf_line}
   Each node needs the links in dev/ at that same path.
2. Put the lines of {spoof.slurm_conf.name} in slurm.conf, on the controller and on every node:
     {lines}
   If a node has a NodeName line already, add only Gres={spoof.gres} to that.
3. {RESTART_BOTH}
4. Try: srun --gres=gpu:1 printenv CUDA_VISIBLE_DEVICES

If no GPU shows: batchyard accelerators spoof-slurm --check /etc/slurm --live""")


def _show_diagnosis(diagnosis: "Diagnosis", *, live: bool) -> None:
    from batchyard.accelerators.slurm.daemons import RESTART_BOTH

    for finding in diagnosis.findings:
        nodes = f" ({listed(finding.nodes, 4)})" if finding.nodes else ""
        show(f"{finding.severity}: {finding.where}{nodes}: {finding.message}")
        show(f"  Fix: {finding.fix}")
    if not diagnosis.ok:
        if all(finding.fix != RESTART_BOTH for finding in diagnosis.findings):
            show(f"After any change to the files: {RESTART_BOTH}")
        return
    for it in diagnosis.gpus:
        variables = ", ".join(it.variables) or "no variable"
        show(f"{listed(it.nodes, 4)}: Gres={it.gres}. A job that asks for a GPU gets {variables}.")
    if live:
        show("The files are right, and slurmctld shows these GPUs.")
    else:
        show("The files are right. If you still see Gres=(null), slurmctld has older settings.")
        show(RESTART_BOTH)
        show("Add --live to ask slurmctld. `slurmd -G` lists fake GPUs; `slurmd -C` never does.")
