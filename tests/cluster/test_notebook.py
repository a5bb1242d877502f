"""The quant's notebook, in a real kernel, with the team's own credentials."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

from batchyard.risk.rounding import measure_table
from support import REPOSITORY
from support.commands import PATIENCE_SECONDS, batchyard
from support.local_platform import TEAM_B


def test_the_notebook_goes_from_data_through_the_queue_to_plots(idle, tmp_path, monkeypatch):
    variables = idle.environment | {"KUBECONFIG": idle.layout.team_kubeconfig(TEAM_B)}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)
    notebook = nbformat.read(REPOSITORY / "6-appsource/notebooks/value-at-risk.ipynb", 4)
    NotebookClient(notebook, kernel_name="python3", timeout=PATIENCE_SECONDS).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    [job] = idle.batchyard("jobs", "--json").json["jobs"]
    assert (job["team"], job["admitted"], job["succeeded"]) == (TEAM_B, True, 4)
    worst = measure_table(batchyard("risk", "run", "--json").json["measures"])[-1]
    assert "99%: VaR {} ({}), ES {} ({})".format(*worst[1:]) in printed
    assert sum("image/svg+xml" in output.get("data", {}) for output in outputs) == 4
    assert Path(printed.rpartition("on one page: ")[2].strip()).is_file()
