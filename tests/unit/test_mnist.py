"""`data mnist`, from a web server on loopback and from files."""

import hashlib
from http.server import BaseHTTPRequestHandler
from importlib.metadata import distribution

import numpy as np
import pytest

from batchyard import BatchyardError, InputError
from batchyard.datasets import mnist
from batchyard.datasets.mnist import KERAS_URL, PUBLISHED, stage_mnist
from batchyard.datasets.samples import sample_digits
from batchyard_jobs.store import Store
from batchyard_jobs.training.digits import read_digits
from support.commands import batchyard, files_in
from support.digits import ARRAYS, arrays_of, digits_file, idx_files, write_files
from support.web import LoopbackServer

FILES = {"mnist.npz": digits_file()} | idx_files()
CHECKSUMS = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path[1:])
        trouble = self.server.troubles.pop() if self.server.troubles else None
        if content is None or trouble == "busy":
            self.send_error(503 if trouble else 404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:100] if trouble == "cut off" else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    with LoopbackServer(Files) as server:
        server.files = {"mnist.npz": FILES["mnist.npz"]} | idx_files(packed=True)
        server.asked, server.troubles = [], []
        yield server


@pytest.fixture
def as_published(monkeypatch):
    """The made-up digits take the real ones' place."""
    monkeypatch.setattr(mnist, "PUBLISHED", CHECKSUMS)


def test_the_address_and_the_checksum_are_kerass():
    source = distribution("keras").locate_file("keras/src/datasets/mnist.py").read_text()
    assert PUBLISHED["mnist.npz"] in source
    assert KERAS_URL.removesuffix("mnist.npz") in source


@pytest.mark.parametrize("name", ["mnist.npz", ""], ids=["npz", "idx"])
@pytest.mark.parametrize("is_on_web", [True, False], ids=["web", "folder"])
def test_digits_are_staged_where_a_job_reads_them(web, as_published, tmp_path, is_on_web, name):
    place = web.url if is_on_web else write_files(tmp_path / "own", web.files)
    data = Store(tmp_path / "data")
    staged = stage_mnist(data, source=f"{place}/{name}")
    assert (staged.stored, staged.train_examples, staged.test_examples) == (True, 20, 10)
    np.testing.assert_equal(arrays_of(read_digits(data)), ARRAYS)
    assert not stage_mnist(data, source=f"{place}/{name}").stored


def test_a_busy_server_is_asked_again_and_a_second_run_asks_nothing(web, as_published, tmp_path):
    web.troubles = ["busy"]
    for _ in range(2):
        stage_mnist(Store(tmp_path), source=f"{web.url}/mnist.npz")
    assert web.asked == ["/mnist.npz"] * 2


@pytest.mark.parametrize(
    ("name", "changes", "troubles", "problem"),
    [
        ("mnist.npz", {"mnist.npz": digits_file(y_test=np.zeros(10))}, [], "and not MNIST's"),
        ("", idx_files(packed=True, y_test=np.zeros(10)), [], "t10k-labels.* and not MNIST's"),
        ("mnist.npz", {}, ["cut off"], "Cannot fetch"),
        ("other.npz", {}, [], "answered HTTP 404"),
    ],
    ids=["another npz", "another idx", "cut off", "missing"],
)
def test_a_bad_download_stores_nothing(
    web, as_published, tmp_path, name, changes, troubles, problem
):
    web.files |= changes
    web.troubles = troubles
    with pytest.raises(BatchyardError, match=problem) as raised:
        stage_mnist(Store(tmp_path), source=f"{web.url}/{name}")
    assert (raised.value.exit_status, files_in(tmp_path)) == (1, {})


def test_only_the_sample_is_replaced_unasked(web, as_published, tmp_path):
    data, source = Store(tmp_path), f"{web.url}/mnist.npz"
    data.write("mnist/mnist.npz", sample_digits())
    assert stage_mnist(data, source=source).stored
    data.write("mnist/mnist.npz", own := digits_file(y_test=np.zeros(10)))
    with pytest.raises(InputError, match="holds other data"):
        stage_mnist(data, source=source)
    assert data.read("mnist/mnist.npz") == own
    assert stage_mnist(data, source=source, replace=True).stored
    assert data.read("mnist/mnist.npz") == FILES["mnist.npz"]


def test_it_does_not_stage_beside_idx_files_with_other_digits(web, as_published, tmp_path):
    write_files(tmp_path / "mnist", idx_files(y_test=np.zeros(10)))
    with pytest.raises(InputError, match="IDX files with other digits"):
        stage_mnist(Store(tmp_path), source=f"{web.url}/mnist.npz")
    assert not (tmp_path / "mnist/mnist.npz").exists()


def test_the_command_stages_other_data_in_a_bucket_only_with_its_checksum(web, emulator):
    def stage(*options):
        where = [f"--source={web.url}/mnist.npz", "--out=gs://ours/data"]
        return batchyard("data", "mnist", *where, *options, env=emulator.environment)

    emulator.client.create_bucket("ours")
    checksum = CHECKSUMS["mnist.npz"]
    stage().refused(checksum, PUBLISHED["mnist.npz"], status=1)
    stage("--sha256=abc").refused("is not a SHA-256")
    assert emulator.objects("ours") == {}
    assert stage(f"--sha256={checksum.upper()}", "--json").json == {
        "location": "gs://ours/data/mnist/mnist.npz",
        "stored": True,
        "train_examples": 20,
        "test_examples": 10,
        "sha256": checksum,
    }
    assert emulator.objects("ours") == {"data/mnist/mnist.npz": FILES["mnist.npz"]}
