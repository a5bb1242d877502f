"""`batchyard accelerators`."""

from batchyard.cli.accelerators.listing import list_accelerators
from batchyard.cli.accelerators.monitor import monitor
from batchyard.cli.accelerators.render import render
from batchyard.cli.accelerators.spoof_slurm import spoof_slurm
from batchyard.cli.accelerators.verify import verify
from batchyard.cli.common.options import command_group

app = command_group("Set up, verify and monitor GPUs, TPUs and other devices.")
app.command("list")(list_accelerators)
app.command()(render)
app.command()(verify)
app.command()(monitor)
app.command("spoof-slurm")(spoof_slurm)
