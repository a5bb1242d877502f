"""The training data, and training in process."""

import gzip
import sys

import numpy as np
import pytest

from batchyard import InputError
from batchyard.datasets.samples import sample_digits
from batchyard_jobs.store import Store
from batchyard_jobs.training.checkpoint import CHECKPOINT, Checkpoint
from batchyard_jobs.training.digits import decode_digits, digits_at, read_digits
from support.commands import batchyard, files_in, run
from support.digits import ARRAYS, arrays_of, digits_file, idx_files, write_files

pytestmark = pytest.mark.slow

LABELS = "train-labels-idx1-ubyte"
ON_TWO_DEVICES = """
import sys, pathlib, tensorflow as tf
[cpu] = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from batchyard.datasets.samples import sample_digits
from batchyard_jobs.training import digits, model, settings
data, file = digits.decode_digits(sample_digits(), source=""), pathlib.Path(sys.argv[1])
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
two_epochs = settings.TrainingSettings(epochs=2)
first, second = (model.Trainer(data.train, two_epochs, strategy=strategy) for _ in range(2))
first.run_epoch(1)
second.restore(first.variables)
second.run_epoch(2)
second.save(file)
print(model.score(file, data.test)["accuracy"])
"""


def test_the_sample_is_shuffled_before_it_is_split():
    digits = decode_digits(sample_digits(), source="the sample")
    assert (len(digits.train.labels), len(digits.test.labels)) == (4000, 1000)
    assert np.bincount(digits.test.labels, minlength=10).min() > 70


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"label,pixel", "not a whole .npz file"),
        (digits_file()[:-100], "not a whole .npz file"),
        (digits_file(y_test=None), "it has no y_test"),
        (digits_file(x_train=np.full((20, 28, 28), 0.5)), "not whole numbers from 0 to 255"),
        (digits_file(y_train=np.arange(20)), "not whole numbers from 0 to 9"),
        (digits_file(x_train=np.zeros((20, 32, 32))), "x_train has the shape"),
        (digits_file(y_train=np.zeros(19)), "for 20 images"),
        (digits_file(y_train=np.array([{}] * 20)), "Object arrays cannot be loaded"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data_is_refused(content, problem):
    with pytest.raises(InputError, match=problem):
        decode_digits(content, source="digits.npz")


@pytest.mark.parametrize(
    ("files", "location"),
    [
        ({"own.npz": digits_file()}, "own.npz"),
        ({"mnist.npz": digits_file()}, "."),
        ({"mnist/mnist.npz": digits_file()}, "."),
        (idx_files(), "."),
        (idx_files(), "t10k-labels-idx1-ubyte"),
        (idx_files(packed=True), "."),
        ({f"{name}.gz": content for name, content in idx_files().items()}, "."),
        ({name.replace("-idx", ".idx"): content for name, content in idx_files().items()}, "."),
        (idx_files() | {"mnist.npz": digits_file()}, "."),
    ],
    ids=["npz", "folder", "store", "idx", "one idx", "gz", "unpacked gz", "dots", "both"],
)
def test_every_packing_gives_the_same_digits(tmp_path, files, location):
    digits = digits_at(write_files(tmp_path, files) / location)
    np.testing.assert_equal(arrays_of(digits), ARRAYS)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({LABELS: None}, f"has no {LABELS}"),
        ({LABELS: b""}, "is not an IDX file"),
        ({LABELS: b"<html>Not found</html>"}, "is not an IDX file"),
        ({LABELS: idx_files()[LABELS][:-1]}, "has 19 values, and its header says 20"),
        ({LABELS: gzip.compress(idx_files()[LABELS])[:-9]}, "is damaged"),
        ({LABELS: idx_files()["t10k-labels-idx1-ubyte"]}, "for 20 images"),
        (idx_files(y_train=np.arange(20)), "not whole numbers from 0 to 9"),
        ({"mnist.npz": digits_file(y_train=np.zeros(20))}, "with different digits"),
        (dict.fromkeys(idx_files()), "There is no training data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_idx_files_are_refused(tmp_path, changes, problem):
    with pytest.raises(InputError, match=problem):
        digits_at(write_files(tmp_path, idx_files() | changes))


def test_a_job_prefers_a_teams_idx_files_to_the_staged_sample(tmp_path):
    write_files(tmp_path / "mnist", idx_files(packed=True) | {"mnist.npz": sample_digits()})
    np.testing.assert_equal(arrays_of(read_digits(Store(tmp_path))), ARRAYS)


def test_training_in_process_on_the_users_files_says_which_device(tmp_path):
    write_files(tmp_path / "digits", idx_files(packed=True, x_test=np.zeros((10, 28, 28))))
    options = ["--data=digits", "--epochs=2", "--out=out", "--json"]
    outcome = batchyard("train", *options, cwd=tmp_path, env={"CUDA_VISIBLE_DEVICES": ""})
    result = outcome.json
    assert "Device: CPU (no GPU found)" in outcome.err
    assert (result["device"], result["train_examples"], len(result["history"])) == ("CPU", 20, 2)
    # Ten identical images with ten labels: any model gets exactly one right.
    assert result["test_accuracy"] == pytest.approx(0.1)
    assert [str(path) for path in tmp_path.glob("out/training/*/model.keras")] == [result["model"]]


def test_training_is_mirrored_across_devices_and_resumes_on_them(tmp_path):
    """Two logical CPUs stand in for two GPUs."""
    outcome = run(sys.executable, "-c", ON_TWO_DEVICES, tmp_path / "model.keras").ok()
    assert float(outcome.out.splitlines()[-1]) > 0.85


@pytest.mark.parametrize(
    ("damage", "origin", "problem"),
    [
        (lambda content: content[:-200], {"seed": 0}, "is damaged"),
        (lambda content: content.replace(b"\x07" * 8, b"\x06" * 8, 1), {"seed": 0}, "is damaged"),
        (lambda content: b"", {"seed": 0}, "is damaged"),
        (lambda content: content, {"seed": 1}, "was made with another seed"),
    ],
)
def test_a_checkpoint_that_is_not_the_runs_own_is_refused_and_kept(
    tmp_path, damage, origin, problem
):
    store, weights = Store(tmp_path), np.full(1000, 7, np.uint8)
    Checkpoint({"seed": 0}, [{"epoch": 1}], 2.5, [weights]).save(store)
    assert (Checkpoint.latest(store, {"seed": 0}).variables[0] == weights).all()
    store.write(CHECKPOINT, damage(store.read(CHECKPOINT)))
    before = files_in(tmp_path)
    with pytest.raises(InputError, match=problem):
        Checkpoint.latest(store, origin)
    assert files_in(tmp_path) == before


def test_a_checkpoint_of_a_newer_format_is_refused(tmp_path):
    np.savez(tmp_path / CHECKPOINT, about='{"format_version": 2}')
    with pytest.raises(InputError, match="has format 2"):
        Checkpoint.latest(Store(tmp_path), {})
