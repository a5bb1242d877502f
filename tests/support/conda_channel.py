"""A conda channel on loopback with one small package, which claims to be Terraform."""

import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from batchyard.programs.catalogue import TERRAFORM

PROGRAM = b"#!/bin/sh\necho fetched\n"
_INDEX = {
    "name": TERRAFORM.package.name,
    "version": TERRAFORM.package.version,
    "build": "0",
    "build_number": 0,
    "depends": [],
    "subdir": "noarch",
}
_ARCHIVE_NAME = f"{_INDEX['name']}-{_INDEX['version']}-0.tar.bz2"


def archive_of(program):
    files = {
        "info/index.json": json.dumps(_INDEX).encode(),
        "info/files": f"{TERRAFORM.path}\n".encode(),
        TERRAFORM.path: program,
    }
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


class CondaChannel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/channel"
        self.archive = archive_of(PROGRAM)
        checksum = hashlib.sha256(self.archive).hexdigest()
        self.packages = {_ARCHIVE_NAME: _INDEX | {"sha256": checksum, "size": len(self.archive)}}
        self.downloads = 0
        # A download stops halfway while this is clear.
        self.flowing = threading.Event()
        self.flowing.set()

    def handle_error(self, request, client_address):
        """Tests kill the client on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        channel = self.server
        is_download = self.path.endswith(_ARCHIVE_NAME)
        if is_download:
            channel.downloads += 1
            content = channel.archive
        elif self.path.endswith("/repodata.json"):
            packages = channel.packages if "/noarch/" in self.path else {}
            content = json.dumps({"packages": packages}).encode()
        else:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:10])
        if is_download:
            channel.flowing.wait()
        self.wfile.write(content[10:])

    def log_message(self, *_):
        pass
