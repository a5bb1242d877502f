"""The training data: an .npz file in the layout of Keras's mnist.npz, or MNIST's IDX files."""

import hashlib
import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchyard_jobs import limits
from batchyard_jobs.errors import InputError
from batchyard_jobs.store import Store, read_object
from batchyard_jobs.training import idx
from batchyard_jobs.training.npz import arrays_in

DIGITS_FOLDER = "mnist"
DIGITS_FILE = "mnist.npz"
DIGITS_KEY = f"{DIGITS_FOLDER}/{DIGITS_FILE}"
SIDE = 28
CLASSES = 10
_LAYOUT = (
    f"It needs x_train and x_test (N by {SIDE} by {SIDE}, whole numbers from 0 to 255) and "
    "y_train and y_test (N labels from 0 to 9), as numpy.savez writes them."
)
_IDX_LAYOUT = (
    f"It needs images (x_train, x_test) of {SIDE} by {SIDE} pixels, and one label "
    "from 0 to 9 for each (y_train, y_test)."
)
# The fingerprint of the sample that batchyard stages, which gives way to any other data.
_SAMPLE = "adbebb470ed66a5dc49f7fcced0cde1de7a882128644985d4342486e2fcd661e"


@dataclass(frozen=True)
class Split:
    images: NDArray[np.uint8]
    labels: NDArray[np.uint8]


@dataclass(frozen=True)
class Digits:
    train: Split
    test: Split
    # Of the .npz file, or of the four unpacked IDX files one after another.
    sha256: str

    @property
    def fingerprint(self) -> str:
        """The same for the same digits, however they were packed."""
        digest = hashlib.sha256()
        for split in (self.train, self.test):
            digest.update(split.images.tobytes() + split.labels.tobytes())
        return digest.hexdigest()

    @property
    def is_sample(self) -> bool:
        return self.fingerprint == _SAMPLE


def encode_digits(train: Split, test: Split) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(
        file, x_train=train.images, y_train=train.labels, x_test=test.images, y_test=test.labels
    )
    return file.getvalue()


def read_digits(data: Store) -> Digits:
    """From a team's data store."""
    if digits := digits_in(data.within(DIGITS_FOLDER)):
        return digits
    raise InputError(
        f"There is no training data at {data.locate(DIGITS_KEY)}.",
        hint="Run `batchyard data mnist`. `batchyard train --team` stages a sample.",
    )


def digits_at(location: Path) -> Digits:
    """From an .npz file, one of four IDX files, a folder with either, or a data store."""
    place = Store(location)
    if idx.is_idx_name(location.name) and place.exists(""):
        return _read_idx(Store(location.parent))
    if place.exists("") or location.suffix == ".npz":
        return decode_digits(read_object(location, limits.DIGITS), source=place.locate())
    if digits := digits_in(place) or digits_in(place.within(DIGITS_FOLDER)):
        return digits
    raise InputError(
        f"There is no training data at {place.locate()}.",
        hint=f"Name an .npz file, or a folder with {DIGITS_FILE} or with MNIST's four IDX files.",
    )


def digits_in(folder: Store) -> Digits | None:
    names = folder.names()
    from_idx = _read_idx(folder) if any(map(idx.is_idx_name, names)) else None
    if DIGITS_FILE not in names:
        return from_idx
    content = folder.read(DIGITS_FILE, limits.DIGITS)
    from_npz = decode_digits(content, source=folder.locate(DIGITS_FILE))
    if from_idx is None or from_idx.fingerprint == from_npz.fingerprint:
        return from_npz
    if from_npz.is_sample:
        return from_idx
    raise InputError(
        f"{folder.locate()} holds {DIGITS_FILE} and IDX files, with different digits.",
        hint="Move one of the two away.",
    )


def _read_idx(folder: Store) -> Digits:
    return decode_idx(idx.read_files(folder), source=folder.locate())


def decode_idx(files: Mapping[str, bytes], *, source: str) -> Digits:
    """`files` has the unpacked content of each of `idx.FILES`."""
    try:
        arrays = {array: idx.decode(files[name], name) for name, array in idx.FILES.items()}
        train, test = _split(arrays, "train"), _split(arrays, "test")
    except ValueError as error:
        raise InputError(f"Cannot train on {source}: {error}.", hint=_IDX_LAYOUT) from error
    content = b"".join(files[name] for name in idx.FILES)
    return Digits(train, test, hashlib.sha256(content).hexdigest())


def decode_digits(content: bytes, *, source: str) -> Digits:
    try:
        with arrays_in(content, source, limits.DIGITS) as arrays:
            train, test = _split(arrays, "train"), _split(arrays, "test")
    except ValueError as error:
        raise InputError(f"Cannot train on {source}: {error}.", hint=_LAYOUT) from error
    return Digits(train, test, hashlib.sha256(content).hexdigest())


def _split(arrays: Mapping[str, Any], part: str) -> Split:
    images = _whole_numbers(arrays, f"x_{part}", below=256)
    labels = _whole_numbers(arrays, f"y_{part}", below=CLASSES)
    if images.shape[1:] not in ((SIDE, SIDE), (SIDE, SIDE, 1), (SIDE * SIDE,)):
        raise ValueError(f"x_{part} has the shape {images.shape}")
    if labels.shape not in ((len(images),), (len(images), 1)):
        raise ValueError(f"y_{part} has the shape {labels.shape}, for {len(images)} images")
    return Split(images.reshape(-1, SIDE, SIDE), labels.reshape(-1))


def _whole_numbers(arrays: Mapping[str, Any], name: str, *, below: int) -> NDArray[np.uint8]:
    if name not in arrays:
        raise ValueError(f"it has no {name}")
    array = np.asarray(arrays[name])
    if array.dtype.kind not in "uif" or not array.size:
        raise ValueError(f"{name} holds no numbers")
    if not ((array >= 0) & (array < below) & (array == np.floor(array))).all():
        raise ValueError(f"{name} has values that are not whole numbers from 0 to {below - 1}")
    return array.astype(np.uint8)
