"""`batchyard data`."""

from batchyard.cli.common.options import command_group
from batchyard.cli.data import download, mnist, price_files, put

app = command_group("Copy data to a team, and download, import and inspect market data.")
app.command()(put.put)
app.command(cls=download.DownloadCommand)(download.download)
app.command()(mnist.mnist)
app.command("import")(price_files.import_files)
app.command()(price_files.inspect)
