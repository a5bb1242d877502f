"""The commands that need no cluster, and those that find none."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from support.commands import BATCHYARD, batchyard, files_in, run
from support.market import write_prices

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BATCHYARD_HOME", str(tmp_path / "home"))
    write_prices(tmp_path / "ab.csv", ["AAA", "BBB"])
    write_prices(tmp_path / "more" / "c.csv", ["CCC"])
    (tmp_path / "book.csv").write_text("ticker,value\nAAA,5\nZZZ,5\n")
    return tmp_path


def test_risk_run_gives_the_documented_json(folder):
    command = ["risk", "run", "--prices", "ab.csv", "more", "--paths", "50000", "--json"]
    result = batchyard(*command).json
    assert (result["portfolio_value"], result["paths"], result["warnings"]) == (1e6, 50_000, [])
    assert result["simulate_seconds"] > 0
    measures = {measure.pop("confidence"): measure for measure in result["measures"]}
    assert 0 < measures[0.975]["var"] < measures[0.99]["var"] < measures[0.99]["es"]
    parts = ("", "_se", "_low", "_high")
    assert set(measures[0.99]) == {name + part for name in ("var", "es") for part in parts}
    assert list(result["components"]) == ["AAA", "BBB", "CCC"]
    assert sum(result["components"].values()) == pytest.approx(measures[0.975]["es"])
    assert not (folder / "home").exists()

    kept = batchyard(*command, "--shards=5", "--threads=3", "--out=kept").json
    assert kept["components"] == result["components"]
    assert (folder / "kept" / "risk" / kept["run_id"] / "result.json").exists()


@pytest.mark.parametrize(
    ("command", "phrase"),
    [
        ("risk run --prices missing.csv", "Cannot read missing.csv: No such file"),
        ("risk run --prices ab.csv --portfolio more", "Cannot read more: Is a directory"),
        ("risk run --prices ab.csv --portfolio book.csv --out kept", "no prices for ZZZ"),
        ("risk run --prices ab.csv --out book.csv/kept", "book.csv is not a folder"),
        ("risk run --prices gs://bucket/prices", "The Google credentials cannot be used"),
        ("risk run --prices ab.csv --out s3://bucket/runs", "neither a folder nor in Cloud"),
        ("risk run --prices ab.csv --out gs://My_Bucket", "not a place in Cloud Storage"),
        ("init more", "is not an empty folder"),
        ("init book.csv/blueprint", "Cannot write in"),
        ("plan --offline", "no blueprint"),
        ("apply 2", "no stage '2'"),
        ("destroy 3 --team hpc-team-a", "--team is for 5-appinfra"),
        ("team add ../up --group up@example.com", "cannot name a team"),
        ("risk run --paths 0", "--paths 0 is out of range"),
        ("risk run --horizon -1", "--horizon -1 is out of range"),
        ("risk run --model garch", "no model 'garch'"),
        ("risk run --dof 4", "--dof is for the t model"),
        ("risk run --confidence 99", "such as 0.999 for 99.9%"),
        ("risk run --prices ab.csv --currency euros", "not a currency's code"),
        ("risk run --prices ab.csv --currency EUR", "no exchange rate from USD to EUR"),
        ("risk run --prices ab.csv --out kept --report book.csv/r.html", "is not a folder"),
        ("risk backtest --prices ab.csv --start 1/2/2021", "--start 1/2/2021 is not a date"),
        ("risk backtest --prices ab.csv --start 2030-01-01", "no day to test"),
        ("risk backtest --team hpc-team-b", "The local platform is down"),
        ("risk report", "There is no risk run in"),
        ("risk report book.csv", "There is no risk run in"),
        ("risk report --team hpc-team-b", "The local platform is down"),
        ("risk run --env production", "--env needs --team"),
        ("train --data missing.npz", "missing.npz: No such file"),
        ("train --accelerator t4", "--accelerator needs --team"),
        ("demo --out book.csv", "book.csv is not a folder"),
        ("export", "no blueprint"),
        ("which docker", "no program 'docker'"),
        ("risk run --prices ab.csv --team hpc-team-b", "The local platform is down"),
        ("train --team hpc-team-a", "The local platform is down"),
        ("submit --team hpc-team-a -- true", "The local platform is down"),
        ("jobs --json", "The local platform is down"),
        ("logs some-job", "The local platform is down"),
        ("wait some-job", "The local platform is down"),
        ("cancel some-job", "The local platform is down"),
        ("local env", "The local platform is down"),
        ("jobs --kubeconfig book.csv", "Cannot use the kubeconfig book.csv"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(folder, command, phrase):
    before = sorted(folder.rglob("*")), files_in(folder)
    assert batchyard(*command.split()).refused(phrase).out == ""
    assert (sorted(folder.rglob("*")), files_in(folder)) == before


@pytest.mark.parametrize(
    ("command", "package", "extra"),
    [
        ("demo", "skfolio", "demo"),
        ("train", "keras", "training"),
        ("risk run", "skfolio", "samples"),
    ],
)
def test_a_missing_package_is_named_with_its_extra(folder, command, package, extra):
    without = f"import sys; sys.modules['{package}'] = None; import batchyard.__main__"
    outcome = run(sys.executable, "-c", without, *command.split())
    outcome.refused(f"This needs {package}", f"the {extra} extra", f"'{package}")
    assert not (folder / "home").exists()


def test_a_platform_that_never_ran_is_down(folder):
    assert batchyard("local", "status", "--json").json["state"] == "down"
    assert "already down" in batchyard("local", "down").ok().out
    assert not (folder / "home").exists()


def test_text_from_a_file_cannot_steer_the_terminal(folder):
    (folder / "book.csv").write_text("ticker,value\n\x1b[2J[RED],5\n")
    outcome = batchyard("risk", "run", "--prices=ab.csv", "--portfolio=book.csv")
    outcome.refused("no prices for \\x1b[2J[RED]")


def test_a_terminal_gets_progress_and_standard_output_stays_clean(folder):
    screen, terminal = pty.openpty()
    command = [BATCHYARD, "risk", "run", "--prices=ab.csv", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as file:
            while chunk := file.read(4096):
                shown += chunk
        assert json.load(process.stdout)["paths"] == 1_000_000
    assert b"Simulating 1,000,000 paths: " in shown


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("batchyard.cli.main", {"kubernetes", "numba", "numpy", "rattler", "tensorflow"}),
        ("batchyard_jobs.montecarlo.__main__", {"batchyard", "tensorflow"}),
        ("batchyard_jobs.training.__main__", {"batchyard", "numba"}),
    ],
)
def test_a_module_loads_only_what_it_needs(module, unwanted):
    loaded = (
        run(sys.executable, "-c", f"import sys, {module}; print(*sys.modules)").ok().out.split()
    )
    assert not unwanted & set(loaded)
