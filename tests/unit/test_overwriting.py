"""No output takes the place of an input."""

import shutil
from pathlib import Path

import pytest

from batchyard import InputError
from batchyard.blueprint.tree import Blueprint
from batchyard.files.overwriting import refuse_overwriting
from batchyard.market.prices.importing import import_prices, read_for_import
from batchyard.risk.report import Report
from batchyard.risk.stored_runs import open_run
from batchyard.workloads.risk import load_inputs, run_in_process
from batchyard_jobs.montecarlo.settings import RunSettings
from batchyard_jobs.store import Store
from support import REPOSITORY
from support.commands import batchyard, files_in
from support.market import write_prices
from support.profiles import wide

pytestmark = pytest.mark.slow

RISK_RUN = "risk run --paths=1000 --prices=prices --portfolio=book.csv"
DOWNLOADED = "prices/ZZZ_2020-01-02_2020-01-04.csv"


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_prices(Path("prices/all.csv"))
    Path(DOWNLOADED).write_text("Date,Close,Volume\n2020-01-02,10,5\n2020-01-03,11,6\n")
    Path("book.csv").write_text("ticker,value\nAAA,100\n")
    Path("soft.html").symlink_to("book.csv")
    Path("hard.html").hardlink_to("book.csv")
    Path("linked").symlink_to(".")


def assert_refused(command, phrase="would overwrite the input"):
    before = files_in(".")
    batchyard(*command.split()).refused(phrase)
    assert files_in(".") == before


@pytest.mark.parametrize(
    "name",
    ["./book.csv", "soft.html", "hard.html", "linked/book.csv", "new/../book.csv", "{}/book.csv"],
)
def test_every_name_of_a_file_counts(tmp_path, name):
    name = name.format(tmp_path)
    for output, source in [(name, "book.csv"), ("book.csv", name)]:
        with pytest.raises(InputError, match="would overwrite the input"):
            refuse_overwriting([output], [None, "prices/all.csv", source])


def test_a_url_is_the_same_with_one_slash_or_two():
    with pytest.raises(InputError, match=r"Writing gs://ours/book\.csv would overwrite"):
        refuse_overwriting(["gs://ours/book.csv"], [Path("gs://ours/book.csv")])


@pytest.mark.parametrize("report", ["book.csv", "prices/all.csv", "prices/all.about.json"])
def test_a_report_spares_the_runs_inputs(report):
    assert_refused(f"{RISK_RUN} --out=runs --report={report}")


def test_two_outputs_cannot_share_a_path():
    assert_refused(f"{RISK_RUN} --out=runs --report=linked/runs", "both name")


def test_a_folder_option_cannot_name_an_input():
    assert_refused(f"{RISK_RUN} --out=book.csv", "is not a folder")


def test_a_report_may_lie_among_the_prices_and_replace_an_older_one():
    Path("prices/risk.html").write_text("older")
    batchyard(*RISK_RUN.split(), "--report=prices/risk.html").ok()
    assert "<html" in Path("prices/risk.html").read_text()


def test_a_later_report_spares_the_run_and_its_inputs_from_any_folder(monkeypatch):
    inputs = load_inputs(["prices"], "book.csv")
    run = run_in_process(inputs, RunSettings(paths=1000), results=Store("runs"))["location"]
    assert_refused(f"risk report runs --out={run}/result.json")
    Path("book.csv").write_text("ticker,value\nAAA,200\n")
    with pytest.raises(InputError, match=r"the input book\.csv"):
        Report(open_run(run)).write("book.csv")
    monkeypatch.chdir("prices")
    for file in ("all.csv", f"{run}/shards/00000.parquet", f"{run}/returns.npy"):
        with pytest.raises(InputError, match="would overwrite the input"):
            Report(open_run(run)).write(file)


def test_an_import_does_not_replace_the_file_that_it_reads():
    assert_refused("data import prices --replace")
    shutil.copy(DOWNLOADED, "ZZZ.csv")
    batchyard("data", "import", "ZZZ.csv", "--replace").ok()
    [again] = import_prices(read_for_import([Path(DOWNLOADED)]), Store("prices"))
    assert again.status == "unchanged"


def test_a_download_spares_its_list_of_tickers():
    Path(DOWNLOADED).write_text("ZZZ\n")
    assert_refused(
        f"data download --ticker-file={DOWNLOADED} --start=2020-01-02 --days=2 --refresh"
    )


def test_a_roofline_spares_the_profile():
    wide(Path("profile"))
    Path("roofline.png").symlink_to("profile/pmc_perf.csv")
    assert_refused("profile analyze profile --roofline=roofline.png")


@pytest.mark.parametrize("file", ["terraform.tfvars", "modules/accelerators/catalogue.yaml"])
def test_a_rendering_spares_the_blueprint(tmp_path, file):
    Blueprint(REPOSITORY).copy_stage_to(tmp_path)
    assert_refused(f"accelerators render t4 --out=3-fleetscope/{file}")


def test_a_report_spares_the_kubeconfig():
    Path("config").write_text("clusters: []\n")
    assert_refused("risk report --team=a --kubeconfig=config --out=config")
