"""The full MNIST of LeCun, Cortes and Burges: fetched, checked, and put in a data store."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from batchyard.reporting.progress import SILENT, Progress
from batchyard_jobs import limits
from batchyard_jobs.errors import BatchyardError, InputError
from batchyard_jobs.store import Store, read_object
from batchyard_jobs.training import idx
from batchyard_jobs.training.digits import (
    DIGITS_FILE,
    DIGITS_FOLDER,
    Digits,
    decode_digits,
    decode_idx,
    encode_digits,
)

# The address and the first checksum are those in keras.datasets.mnist.
KERAS_URL = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/mnist.npz"
# Those of the IDX files are of their unpacked content, so that any packing passes.
PUBLISHED = {
    DIGITS_FILE: "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1",
    "train-images-idx3-ubyte": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}
_TIMEOUT_SECONDS = 30
_RETRIES = Retry(total=3, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504))


@dataclass(frozen=True)
class StagedDigits:
    location: str
    # False if the same digits were there already.
    stored: bool
    train_examples: int
    test_examples: int
    sha256: str


def stage_mnist(
    data: Store,
    *,
    source: str = KERAS_URL,
    checksums: Collection[str] = (),
    replace: bool = False,
    progress: Progress = SILENT,
) -> StagedDigits:
    """`checksums` take the place of the published ones. Only the sample is replaced unasked."""
    origin = _Source(source, checksums, progress)
    data.require_writable()
    folder = data.within(DIGITS_FOLDER)
    present = folder.read(DIGITS_FILE, limits.DIGITS) if folder.exists(DIGITS_FILE) else None
    if present is not None and origin.accepts(DIGITS_FILE, present):
        content = present
    else:
        with progress.step("Fetching the digits"):
            content = origin.as_npz()
    digits = decode_digits(content, source=source)
    _refuse_other_idx_files(folder, digits)
    held = _digits_or_none(present)
    if present is not None and held is not None and held.fingerprint == digits.fingerprint:
        return _staged(folder, held, stored=False)
    if present is not None and not replace and not (held and held.is_sample):
        raise InputError(
            f"{folder.locate(DIGITS_FILE)} holds other data, which is not batchyard's sample.",
            hint="Move it away, or add --replace to overwrite it.",
        )
    folder.write(DIGITS_FILE, content)
    return _staged(folder, digits, stored=True)


def _staged(folder: Store, digits: Digits, *, stored: bool) -> StagedDigits:
    train, test = len(digits.train.labels), len(digits.test.labels)
    return StagedDigits(folder.locate(DIGITS_FILE), stored, train, test, digits.sha256)


def _digits_or_none(content: bytes | None) -> Digits | None:
    try:
        return None if content is None else decode_digits(content, source=DIGITS_FILE)
    except InputError:
        return None


def _refuse_other_idx_files(folder: Store, digits: Digits) -> None:
    """`train` would not know which of the two to read."""
    if any(map(idx.is_idx_name, folder.names())):
        theirs = decode_idx(idx.read_files(folder), source=folder.locate())
        if theirs.fingerprint != digits.fingerprint:
            raise InputError(
                f"{folder.locate()} holds IDX files with other digits.", hint="Move them away."
            )


class _Source:
    """An .npz file or a folder of IDX files: on the web, on this machine or in a bucket."""

    def __init__(self, location: str, checksums: Collection[str], progress: Progress) -> None:
        self._location = location
        self._is_on_web = location.startswith(("http://", "https://"))
        self._checksums = {checksum.lower() for checksum in checksums}
        self._progress = progress
        for checksum in self._checksums:
            if len(checksum) != 64 or checksum.strip("0123456789abcdef"):
                raise InputError(
                    f"--sha256 {checksum!r} is not a SHA-256.", hint="Give 64 hexadecimal digits."
                )

    def accepts(self, name: str, content: bytes) -> bool:
        return _sha256(content) in (self._checksums or {PUBLISHED[name]})

    def as_npz(self) -> bytes:
        files = self._from_web() if self._is_on_web else self._from_store()
        for name, content in files.items():
            if not self.accepts(name, content):
                raise self._mismatch(name, content)
        if DIGITS_FILE in files:
            return files[DIGITS_FILE]
        digits = decode_idx(files, source=self._location)
        return encode_digits(digits.train, digits.test)

    def _from_store(self) -> dict[str, bytes]:
        place, path = Store(self._location), Path(self._location)
        if idx.is_idx_name(path.name) and place.exists(""):
            return idx.read_files(Store(path.parent))
        if place.exists("") or path.suffix == ".npz":
            return {DIGITS_FILE: read_object(self._location, limits.DIGITS)}
        if any(map(idx.is_idx_name, place.names())):
            return idx.read_files(place)
        return {DIGITS_FILE: place.read(DIGITS_FILE, limits.DIGITS)}

    def _from_web(self) -> dict[str, bytes]:
        try:
            if urlsplit(self._location).path.endswith(".npz"):
                return {DIGITS_FILE: self._get(self._location)}
            urls = {name: f"{self._location.rstrip('/')}/{name}.gz" for name in idx.FILES}
            return {name: idx.unpack(self._get(url), source=url) for name, url in urls.items()}
        except ValueError as error:
            raise InputError(
                f"{self._location} is not a valid URL.", hint=f"Write it like {KERAS_URL}."
            ) from error

    def _get(self, url: str) -> bytes:
        hint = "Try again, or fetch it another way and name the copy with --source."
        content = limits.LimitedBuffer(limits.DIGITS, url)
        try:
            with requests.Session() as session:
                session.mount(url, HTTPAdapter(max_retries=_RETRIES))
                reply = session.get(url, stream=True, timeout=_TIMEOUT_SECONDS)
                if not reply.ok:
                    raise BatchyardError(f"{url} answered HTTP {reply.status_code}.", hint=hint)
                for chunk in reply.iter_content(2**18):
                    content.write(chunk)
                    self._progress.detail(f"{content.tell() / 1e6:.1f} MB")
        except requests.exceptions.InvalidURL:
            raise
        except requests.RequestException as error:
            raise BatchyardError(f"Cannot fetch {url}: {_root_cause(error)}.", hint=hint) from error
        return content.getvalue()

    def _mismatch(self, name: str, content: bytes) -> BatchyardError:
        what = self._location if name == DIGITS_FILE else f"{name} in {self._location}, unpacked,"
        expected = "one given with --sha256" if self._checksums else f"MNIST's, {PUBLISHED[name]}"
        # A download may have been damaged on its way, and a file is what it is.
        kind = BatchyardError if self._is_on_web else InputError
        return kind(
            f"{what} has the SHA-256 {_sha256(content)}, and not {expected}.",
            hint="Nothing was stored. Fetch it again; for other data, give its own --sha256.",
        )


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _root_cause(error: BaseException) -> BaseException:
    cause = error.__cause__ or error.__context__
    return _root_cause(cause) if cause else error
