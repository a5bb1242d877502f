"""Opening an .npz file that anyone may have written."""

import io
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.lib.npyio import NpzFile

from batchyard_jobs.limits import SizeLimit

# A header can claim any shape, and NumPy sets that much aside before it finds the data missing.
_BAD_HEADER = (MemoryError, OverflowError, RecursionError, SyntaxError, tokenize.TokenError)
# zipfile raises RuntimeError for an entry with a password.
_BAD_ARCHIVE = (EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


@contextmanager
def arrays_in(content: bytes, source: str, limit: SizeLimit) -> Iterator[NpzFile]:
    """Each is within `limit`, and unpacked when asked for. Damage raises ValueError."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        raise ValueError("it is not a whole .npz file")
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            for entry in arrays.zip.infolist():
                limit.require_zip([entry], source)
            yield arrays
    except (*_BAD_HEADER, *_BAD_ARCHIVE) as error:
        raise ValueError(str(error) or "an array's header is damaged") from error
