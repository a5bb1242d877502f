"""`batchyard risk`."""

from batchyard.cli.common.options import command_group, taking_many
from batchyard.cli.risk import backtest, report, run

app = command_group("Estimate a portfolio's Value at Risk and Expected Shortfall.")
app.command(cls=taking_many("--prices"))(run.run)
app.command(cls=taking_many("--prices"))(backtest.backtest)
app.command()(report.report)
