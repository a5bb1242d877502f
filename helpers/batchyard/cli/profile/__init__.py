"""`batchyard profile`."""

from batchyard.cli.common.options import command_group
from batchyard.cli.profile import analysis, importing

app = command_group("Analyze AMD GPU profiles (Omniperf, rocprofiler-compute).")
app.command()(analysis.analyze)
app.command()(analysis.compare)
app.command("import")(importing.import_workload)
