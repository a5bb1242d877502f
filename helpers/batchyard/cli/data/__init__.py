"""`batchyard data`."""

from batchyard.cli.common.options import command_group
from batchyard.cli.data import download, mnist, price_files

app = command_group("Download, import and inspect market data and training data.")
app.command(cls=download.DownloadCommand)(download.download)
app.command()(mnist.mnist)
app.command("import")(price_files.import_files)
app.command()(price_files.inspect)
