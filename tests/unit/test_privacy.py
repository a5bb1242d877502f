"""Only their owner can enter the stores in BATCHYARD_HOME."""

import os
import stat
import sys

import pytest

from batchyard.workloads.training import train_in_process
from batchyard_jobs.store import Store
from batchyard_jobs.training.run import TrainingRun
from batchyard_jobs.training.settings import TrainingSettings
from support.commands import batchyard, files_in
from support.digits import digits_file
from support.market import write_prices

pytestmark = pytest.mark.slow


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHYARD_HOME", str(tmp_path / "home"))
    usual = os.umask(0)
    yield tmp_path / "home"
    os.umask(usual)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    ("command", "store", "inside"),
    [("data import", "store", "b/data/prices"), ("risk run --paths=1000 --prices", "results", "")],
)
def test_the_first_command_makes_a_store_closed(home, tmp_path, command, store, inside):
    prices = write_prices(tmp_path / "prices.csv")
    batchyard(*command.split(), prices, "--out", home / store / inside).ok()
    assert files_in(home / store)
    assert (mode_of(home), mode_of(home / store)) == (0o700, 0o700)


def test_the_results_are_closed_before_a_training_writes(home, tmp_path, monkeypatch):
    (tmp_path / "digits.npz").write_bytes(digits_file())
    monkeypatch.setattr(TrainingRun, "train", lambda *_: sys.exit(mode_of(home / "results")))
    with pytest.raises(SystemExit, match=str(0o700)):
        train_in_process(
            TrainingSettings(), Store(home / "results"), digits_file=tmp_path / "digits.npz"
        )


def test_any_command_closes_the_stores_of_an_earlier_release_and_nothing_else(home, tmp_path):
    for folder in ("store", "results", "own"):
        prices = write_prices(home / folder / "b" / "prices.csv")
    before = files_in(home)
    batchyard("data", "import", prices, "--out", tmp_path / "shared").ok()
    assert [mode_of(home / name) for name in ("store", "results")] == [0o700, 0o700]
    assert [mode_of(it) for it in (home, home / "own", tmp_path / "shared")] == [0o777] * 3
    assert files_in(home) == before
