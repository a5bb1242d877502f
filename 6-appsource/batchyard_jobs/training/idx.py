"""MNIST's own format: four IDX files, gzipped or not."""

import gzip
import math
import re
import struct

import numpy as np
from numpy.typing import NDArray

from batchyard_jobs import limits
from batchyard_jobs.errors import InputError
from batchyard_jobs.store import Store

# Each file's name, and that of the same array in Keras's mnist.npz.
FILES = {
    "train-images-idx3-ubyte": "x_train",
    "train-labels-idx1-ubyte": "y_train",
    "t10k-images-idx3-ubyte": "x_test",
    "t10k-labels-idx1-ubyte": "y_test",
}
_GZIP = b"\x1f\x8b"
_UNSIGNED_BYTES = b"\0\0\x08"


def is_idx_name(name: str) -> bool:
    return _usual_name(name) in FILES


def read_files(folder: Store) -> dict[str, bytes]:
    """The unpacked content of each of FILES."""
    # In reverse, so that an unpacked file wins over the .gz beside it.
    found = {_usual_name(name): name for name in reversed(folder.names())}
    if missing := [name for name in FILES if name not in found]:
        raise InputError(
            f"{folder.locate()} has no {' and no '.join(missing)}.",
            hint="Put all four IDX files there, gzipped or not.",
        )
    return {
        name: unpack(folder.read(found[name], limits.DIGITS), source=folder.locate(found[name]))
        for name in FILES
    }


def unpack(content: bytes, *, source: str) -> bytes:
    """Goes by the content, as browsers unpack a download and leave its name."""
    if not content.startswith(_GZIP):
        return content
    limits.DIGITS.require_gzip(content, source)
    return gzip.decompress(content)


def decode(content: bytes, name: str) -> NDArray[np.uint8]:
    """Raises ValueError."""
    dimensions = content[3] if len(content) > 3 else 0
    start = 4 + 4 * dimensions
    if not content.startswith(_UNSIGNED_BYTES) or not dimensions or len(content) < start:
        raise ValueError(f"{name} is not an IDX file of unsigned bytes")
    shape = struct.unpack(f">{dimensions}I", content[4:start])
    if len(content) - start != math.prod(shape):
        raise ValueError(
            f"{name} has {len(content) - start:,} values, and its header says {math.prod(shape):,}"
        )
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def _usual_name(name: str) -> str:
    """Some copies are named like train-images.idx3-ubyte."""
    return re.sub(r"\.(?=idx)", "-", name.removesuffix(".gz"))
