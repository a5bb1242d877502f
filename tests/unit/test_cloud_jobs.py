"""The parts of a job that differ on GKE, against stand-ins for Google's servers."""

import base64
import json
import os
import re
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from batchyard.files.transfer import download, upload
from batchyard.jobs.kinds.batch_job import BatchJob
from batchyard.jobs.output.kept_logs import kept_attempts
from batchyard.jobs.submitting.snapshot import snapshot_of
from batchyard.jobs.submitting.wrapped_command import launched
from batchyard.local.node.limits import refusal
from batchyard.local.node.sandbox import Sandbox
from batchyard.reporting.progress import SILENT
from batchyard_jobs.store import Store, bucket
from support.commands import run
from support.local_platform import container
from support.web import LoopbackServer
from support.wheels import write_files, write_wheel


class Answering(BaseHTTPRequestHandler):
    def do_GET(self):
        status, content = self.server.answer(self)
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content * (self.command != "HEAD"))

    do_POST = do_HEAD = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


def test_packages_come_with_the_pods_token_and_then_from_the_bucket(tmp_path):
    wheel = write_wheel(tmp_path, "greeter", "def main(): print('hello')")
    signed_in = "Basic " + base64.b64encode(b"oauth2accesstoken:t0ken").decode()

    def answer(request):
        if request.headers["Metadata-Flavor"]:
            return 200, b'{"access_token": "t0ken"}'
        if request.headers["Authorization"] != signed_in:
            return 401, b""
        page = f'<a href="/{wheel.name}">{wheel.name}</a>'.encode()
        return 200, wheel.read_bytes() if request.path.endswith(".whl") else page

    code = write_files(tmp_path / "code", {"requirements.txt": "greeter\r\n".encode("utf-16")})
    with snapshot_of(code, None, ["greeter"], SILENT) as snapshot:
        upload({snapshot.key: snapshot.archive}, Store(tmp_path), SILENT)
    plan = {"code": snapshot.key, "requirements": snapshot.requirements, "grid": {}, "image": "a"}
    command = launched(["sh", "-c", "greeter; env"], plan | {"is_in_a_bucket": True})

    def run_pod(name):
        (tmp_path / name).mkdir()
        done = run(*command, env=variables | {"TMPDIR": tmp_path / name}).ok()
        assert done.out.startswith("hello\n")
        assert "t0ken" not in done.out + done.err
        return done.err

    with LoopbackServer(Answering) as server:
        server.answer = answer
        variables = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
            "BATCHYARD_INPUT": tmp_path,
            "BATCHYARD_PACKAGES": tmp_path / "packages",
            "BATCHYARD_PACKAGE_INDEX": f"{server.url}/simple/",
            "GCE_METADATA_HOST": server.url.removeprefix("http://"),
            "UV_OFFLINE": "0",
            "UV_FIND_LINKS": tmp_path / "code",
        }
        assert "Installing" in run_pod("first")
    assert run_pod("second") == ""


def test_the_logs_of_pods_that_are_gone_come_from_cloud_logging(monkeypatch):
    def entry(pod, index, **payload):
        labels = {"k8s-pod/batch_kubernetes_io/job-completion-index": index}
        return {
            "resource": {"labels": {"pod_name": pod}},
            "labels": labels,
            "timestamp": "t",
            **payload,
        }

    entries = [entry("live", "0", textPayload="x"), entry("a", "0", textPayload="one")]
    entries += [entry("b", "1", textPayload="other"), entry("a", "0", jsonPayload={"loss": 1})]

    def answer(request):
        query = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        assert (query["resourceNames"], '"the-uid"' in query["filter"]) == (["projects/p"], True)
        terms = re.findall(r'pod_name(!?)="(\w+)"', query["filter"])
        found = [
            it
            for it in entries
            if all((it["resource"]["labels"]["pod_name"] == pod) != bool(no) for no, pod in terms)
        ]
        place = int(query.get("pageToken", 0))
        more = {"nextPageToken": str(place + 1)} if place < len(found) else {}
        return 200, json.dumps({"entries": found[place : place + 1], **more}).encode()

    job = BatchJob.of({"uid": "the-uid", "namespace": "n", "creationTimestamp": "t"}, {})
    with LoopbackServer(Answering) as server:
        server.answer = answer
        monkeypatch.setenv("BATCHYARD_LOGGING_URL", server.url)
        monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", "dummy")
        attempts = kept_attempts("projects/p", job, "main", but_for=["live"])
        assert [(it.index, b"".join(it.chunks())) for it in attempts] == [
            (0, b'one\n{"loss": 1}\n'),
            (1, b"other\n"),
        ]


def test_files_go_to_a_bucket_and_back_in_pieces(emulator, tmp_path, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", emulator.url)
    bucket._client.cache_clear()
    files = {"one/large": os.urandom(40 * 2**20), "one/.empty": b"", "two/é #?": b"x"}
    write_files(tmp_path, files)
    emulator.put("gs://results/jobs/three/", "")
    store = Store("gs://results/jobs")
    upload({name: tmp_path / name for name in files}, store, SILENT)
    assert store.folders() == ["one", "three", "two"]
    download(store, store.sizes(), tmp_path / "out", SILENT)
    assert {name: (tmp_path / "out" / name).read_bytes() for name in store.sizes()} == files
    bucket._client.cache_clear()


def test_where_the_kernel_forbids_mounts_only_a_pod_that_needs_one_is_refused(tmp_path):
    program = (
        write_files(tmp_path, {"bwrap": "#!/bin/sh\necho bwrap: No permissions >&2; exit 1"})
        / "bwrap"
    )
    program.chmod(0o755)

    def refusal_with(path):
        main = container("true", volumeMounts=[{"name": "v", "mountPath": path}])
        spec = {"containers": [main], "volumes": [{"name": "v", "emptyDir": {}}]}
        return refusal({"spec": spec}, Sandbox(str(program), home=tmp_path))

    assert "forbids user namespaces (bwrap: No permissions)" in refusal_with("/data")
    assert refusal_with("/dev/shm") is None
