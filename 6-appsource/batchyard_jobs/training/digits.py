"""The training data: an .npz file in the layout of Keras's mnist.npz."""

import hashlib
import io
import zipfile
import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from batchyard_jobs.errors import InputError
from batchyard_jobs.store import Store

DIGITS_KEY = "mnist/mnist.npz"
SIDE = 28
CLASSES = 10
_LAYOUT = (
    f"It needs x_train and x_test (N by {SIDE} by {SIDE}, whole numbers from 0 to 255) and "
    "y_train and y_test (N labels from 0 to 9), as numpy.savez writes them."
)


@dataclass(frozen=True)
class Split:
    images: NDArray[np.uint8]
    labels: NDArray[np.uint8]


@dataclass(frozen=True)
class Digits:
    train: Split
    test: Split
    sha256: str


def encode_digits(train: Split, test: Split) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(
        file, x_train=train.images, y_train=train.labels, x_test=test.images, y_test=test.labels
    )
    return file.getvalue()


def read_digits(data: Store) -> Digits:
    if not data.exists(DIGITS_KEY):
        raise InputError(
            f"There is no training data at {data.locate(DIGITS_KEY)}.",
            hint="Put a file there. `batchyard train --team` stages a sample.",
        )
    return decode_digits(data.read(DIGITS_KEY), source=data.locate(DIGITS_KEY))


def decode_digits(content: bytes, *, source: str) -> Digits:
    try:
        if not zipfile.is_zipfile(io.BytesIO(content)):
            raise ValueError("it is not a whole .npz file")
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            train, test = _split(arrays, "train"), _split(arrays, "test")
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot train on {source}: {error}.", hint=_LAYOUT) from error
    return Digits(train, test, hashlib.sha256(content).hexdigest())


def _split(arrays: np.lib.npyio.NpzFile, part: str) -> Split:
    images = _whole_numbers(arrays, f"x_{part}", below=256)
    labels = _whole_numbers(arrays, f"y_{part}", below=CLASSES)
    if images.shape[1:] not in ((SIDE, SIDE), (SIDE, SIDE, 1), (SIDE * SIDE,)):
        raise ValueError(f"x_{part} has the shape {images.shape}")
    if labels.shape not in ((len(images),), (len(images), 1)):
        raise ValueError(f"y_{part} has the shape {labels.shape}, for {len(images)} images")
    return Split(images.reshape(-1, SIDE, SIDE), labels.reshape(-1))


def _whole_numbers(arrays: np.lib.npyio.NpzFile, name: str, *, below: int) -> NDArray[np.uint8]:
    if name not in arrays:
        raise ValueError(f"it has no {name}")
    array = np.asarray(arrays[name])
    if array.dtype.kind not in "uif" or not array.size:
        raise ValueError(f"{name} holds no numbers")
    if not ((array >= 0) & (array < below) & (array == np.floor(array))).all():
        raise ValueError(f"{name} has values that are not whole numbers from 0 to {below - 1}")
    return array.astype(np.uint8)
