"""gs:// stores, against fake-gcs-server."""

import pytest

from batchyard import InputError
from batchyard_jobs.store import Store, bucket, credentials
from support.commands import batchyard
from support.market import write_prices


@pytest.fixture
def in_emulator(emulator, monkeypatch):
    for name, value in emulator.environment.items():
        monkeypatch.setenv(name, value)
    emulator.client.create_bucket("ours")
    bucket._client.cache_clear()
    yield
    bucket._client.cache_clear()


@pytest.mark.parametrize("location", ["gs://ours", "gs://ours/a b/", None])
def test_a_bucket_behaves_as_a_folder_does(in_emulator, tmp_path, location):
    store = Store(location or tmp_path / "folder")
    assert (store.names(), store.exists("ü #1?.csv")) == ([], False)
    store.write("ü #1?.csv", "old")
    store.write("ü #1?.csv", b"new")
    store.write(".hidden", "")
    store.write("runs-of-others/1", "")
    store.within("runs").write_document("1/run.json", {"a": 1}, format_version=1)
    assert store.names() == ["ü #1?.csv"]
    assert store.read("ü #1?.csv") == b"new"
    assert not store.exists("runs")
    assert Store(store.locate("runs/1")).read_document("run.json", format_version=1)["a"] == 1
    store.within("runs").copy_to(Store(tmp_path / "copy"))
    assert [path.name for path in (tmp_path / "copy").rglob("*")] == ["1", "run.json"]
    with pytest.raises(InputError, match=r"Cannot read .*/missing"):
        store.read("missing")


def test_the_command_line_takes_urls(emulator, tmp_path):
    prices = write_prices(tmp_path / "prices.csv")
    emulator.put("gs://ours/prices/all.csv", prices.read_bytes())
    emulator.put("gs://ours/book.csv", "ticker,value\nAAA,100\nBBB,-50\n")

    def risk(*options):
        command = ["risk", "run", "--paths=5000", "--json", "--portfolio=gs://ours/book.csv"]
        return batchyard(*command, *options, env=emulator.environment)

    here = risk("--prices", prices).json
    there = risk("--prices=gs://ours/prices/", "--out=gs://ours/runs").json
    assert (
        there["measures"]
        == here["measures"]
        == risk("--prices=gs://ours/prices/all.csv").json["measures"]
    )
    assert f"runs/risk/{there['run_id']}/result.json" in emulator.objects("ours")
    risk("--prices=gs://ours/none").refused("gs://ours/none has no CSV files or workbooks")
    risk("--prices=gs://theirs").refused("gs://theirs", "does not exist")
    risk("--prices", prices, "--out=gs://theirs/runs").refused("no bucket theirs")


def test_without_credentials_no_metadata_server_is_tried(monkeypatch, tmp_path):
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS")
    monkeypatch.setattr("google.auth.default", lambda _scopes: ("the machine's", None))
    monkeypatch.setattr(credentials, "_MACHINE_NAME", tmp_path / "name")
    with pytest.raises(InputError, match="no Google credentials"):
        credentials.google_credentials()
    (tmp_path / "name").write_text("Google Compute Engine\n")
    assert credentials.google_credentials() == "the machine's"
