"""Runs a command under AMD's profiler, and saves the workload folder in the results store.

This file is sent as text to an image that has only ROCm. So it imports nothing of batchyard,
and keeps to the standard library of Python 3.8.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from http.client import HTTPException
from pathlib import Path
from typing import NoReturn
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener, urlopen

PROFILES = "profiles"
RECEIPT = "saved.json"
RECEIPT_FORMAT = 1
SYSINFO = "sysinfo.csv"

_PROFILERS = ("rocprof-compute", "omniperf")
_LONGEST_NAME = 35
_LAUNCHER = "batchyard-command"
_TOKEN_PATH = "computeMetadata/v1/instance/service-accounts/default/token"
_PAUSES_SECONDS = (1, 2, 4)


def main(command: list[str]) -> int:
    # A container's first process ignores SIGTERM unless it has a handler.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    profiler = _find_profiler()
    job, index = _variable("BATCHYARD_JOB"), os.environ.get("JOB_COMPLETION_INDEX", "0")
    place = f"{_variable('BATCHYARD_RESULTS').rstrip('/')}/{PROFILES}/{job}/{index}"
    receipt = {"format_version": RECEIPT_FORMAT, "job": job, "command": command}
    # Readers refuse a receipt that lists no files. It also shows early that the store takes writes.
    _save(f"{place}/{RECEIPT}", json.dumps(receipt).encode())
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "workload")
        options = ["-n", re.sub(r"\W", "_", job)[:_LONGEST_NAME], _output_flag(profiler), str(out)]
        status = _run([profiler, "profile", *options, "--", *_plain(command, Path(scratch))])
        sysinfo = min(out.rglob(SYSINFO), default=None)
        if sysinfo is None:
            problem = f"{profiler} ended with status {status}, and left no workload folder."
            _fail(problem, "Its own messages, above, say why.", status or 1)
        done = {"exit_status": status, "files": _save_folder(sysinfo.parent, place)}
    _save(f"{place}/{RECEIPT}", json.dumps({**receipt, **done}, indent=2).encode())
    print(f"Saved the profile in {place}", file=sys.stderr)
    return status


def _find_profiler() -> str:
    rocm = Path(os.environ.get("ROCM_PATH", "/opt/rocm"), "bin")
    path = os.pathsep.join([*os.get_exec_path(), str(rocm)])
    found = [shutil.which(name, path=path) for name in _PROFILERS]
    return next(filter(None, found), None) or _fail(
        f"The image has no profiler: neither {' nor '.join(_PROFILERS)} is on PATH or in {rocm}.",
        "Use an image with ROCm's package rocprofiler-compute, or leave out --profile.",
    )


def _output_flag(profiler: str) -> str:
    """Only the long flags are safe: -d was once a filter, and now names the folder."""
    usage = subprocess.run([profiler, "profile", "--help"], capture_output=True).stdout
    return "--output-directory" if b"--output-directory" in usage else "--path"


def _plain(command: list[str], scratch: Path) -> list[str]:
    """The profiler joins the words and splits them again, so any that need quotes go in a file."""
    if shlex.join(command) == " ".join(command):
        return command
    launcher = scratch / _LAUNCHER
    launcher.write_bytes(os.fsencode(f"#!/bin/sh\nexec {shlex.join(command)}\n"))
    launcher.chmod(0o700)
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), str(scratch)])
    return [_LAUNCHER]


def _run(command: list[str]) -> int:
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            status = process.wait()
        except (SystemExit, KeyboardInterrupt):
            os.killpg(process.pid, signal.SIGTERM)
            raise
    return status if status >= 0 else 128 - status


def _save_folder(folder: Path, place: str) -> dict[str, str]:
    """Gives each file's SHA-256."""
    digests = {}
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        name, content = path.relative_to(folder).as_posix(), path.read_bytes()
        _save(f"{place}/{name}", content)
        digests[name] = hashlib.sha256(content).hexdigest()
    return digests


def _save(location: str, content: bytes) -> None:
    try:
        (_upload if location.startswith("gs://") else _write)(location, content)
    except (OSError, HTTPException) as error:
        reason = error.read(1000).decode(errors="replace") if isinstance(error, HTTPError) else ""
        message = " ".join([f"Cannot write {location}: {error}.", *reason.split()])
        _fail(message, "Check that the job may write there.", 1)


def _write(location: str, content: bytes) -> None:
    path = Path(location)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def _upload(location: str, content: bytes) -> None:
    _, _, bucket, name = location.split("/", 3)
    emulator = os.environ.get("STORAGE_EMULATOR_HOST")
    server = emulator or "https://storage.googleapis.com"
    url = f"{server}/upload/storage/v1/b/{bucket}/o?uploadType=media&name={quote(name, safe='')}"
    for pause in (*_PAUSES_SECONDS, None):
        try:
            headers = {"Content-Type": "application/octet-stream"}
            if not emulator or "GCE_METADATA_HOST" in os.environ:
                headers["Authorization"] = f"Bearer {_token()}"
            urlopen(Request(url, content, headers), timeout=600).close()
            return
        except (OSError, HTTPException):
            if pause is None:
                raise
            time.sleep(pause)


def _token() -> str:
    """Of the pod's Workload Identity."""
    url = f"http://{_variable('GCE_METADATA_HOST')}/{_TOKEN_PATH}"
    request = Request(url, headers={"Metadata-Flavor": "Google"})
    with build_opener(ProxyHandler({})).open(request, timeout=30) as answer:
        return str(json.load(answer)["access_token"])


def _variable(name: str) -> str:
    if not os.environ.get(name):
        _fail(f"{name} is not set.", "Start the job with `batchyard submit --profile`.")
    return os.environ[name]


def _fail(message: str, hint: str, status: int = 2) -> NoReturn:
    print(f"Error: {message}\nHint: {hint}", file=sys.stderr)
    sys.exit(status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
