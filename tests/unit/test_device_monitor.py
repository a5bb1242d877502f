"""The exec client, against answers that real clusters give and a stand-in node does not."""

import json
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from websockets.sync.server import serve

from batchyard import BatchyardError
from batchyard.kube.api import Api
from batchyard.kube.channels import Channel
from batchyard.kube.pod_exec import CommandFailedError, ProgramMissingError, run_in_container
from batchyard.kube.websocket import read_messages
from support.proxy import tunnel_to

POD = {"metadata": {"namespace": "team", "name": "pod"}}


def status(**fields):
    return b"\x03" + json.dumps({"status": "Failure"} | fields).encode()


SUCCESS = status(status="Success")


def exited(code):
    return status(details={"causes": [{"reason": "ExitCode", "message": str(code)}]})


@contextmanager
def cluster_that_sends(folder, messages):
    """It speaks only v4, and its users sign in with a token."""
    requests = []

    def answer(connection):
        requests.append(connection.request)
        for message in messages:
            connection.send(message)

    with serve(answer, "127.0.0.1", 0, subprotocols=["v4.channel.k8s.io"]) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.socket.getsockname()[1]}/gateway"
        kubeconfig = {
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [{"name": "it", "cluster": {"server": address}}],
            "users": [{"name": "it", "user": {"token": "made-up"}}],
        }
        (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
        yield Api(str(folder / "kubeconfig")), requests


def test_it_sends_the_token_and_passes_over_empty_messages(tmp_path, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:0")
    monkeypatch.setenv("no_proxy", "")
    messages = [b"", b"\x01", [b"\x01o", b"ut"], b"\x02err", b"\xff\x01", SUCCESS]
    with cluster_that_sends(tmp_path, messages) as (api, requests):
        output = list(run_in_container(api, POD, "main", ["aiu-smi", "a&b"]))
    assert output == [(Channel.STDOUT, b"out"), (Channel.STDERR, b"err")]
    [request] = requests
    url = urlsplit(request.path)
    assert url.path == "/gateway/api/v1/namespaces/team/pods/pod/exec"
    assert parse_qs(url.query)["command"] == ["aiu-smi", "a&b"]
    assert request.headers["Authorization"] == "Bearer made-up"


def test_it_goes_through_the_proxy_of_a_cluster_that_has_one(tmp_path, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with (
        cluster_that_sends(tmp_path, [b"\x01out"]) as (api, requests),
        tunnel_to(urlsplit(api.server).port) as proxy,
    ):
        settings = SimpleNamespace(proxy=proxy.url.replace("//", "//a:b@"))
        assert list(read_messages(f"{api.server}/exec", {}, settings)) == [b"\x01out"]
    [asked] = proxy.requests
    assert asked.startswith(f"CONNECT {urlsplit(api.server).netloc} ")
    assert "Proxy-Authorization: Basic YTpi" in asked
    assert "Proxy-Authorization" not in requests[0].headers


def test_a_silent_command_is_waited_for(tmp_path, monkeypatch):
    def slowly():
        time.sleep(0.2)
        yield from (b"\x01late", SUCCESS)

    monkeypatch.setattr("batchyard.kube.websocket._PING_SECONDS", 0.02)
    with cluster_that_sends(tmp_path, slowly()) as (api, _):
        assert list(run_in_container(api, POD, "main", ["aiu-smi"])) == [(Channel.STDOUT, b"late")]


@pytest.mark.parametrize(
    ("messages", "kind", "phrase"),
    [
        (
            [status(message='exec failed: exec: "aiu-smi": executable file not found in $PATH')],
            ProgramMissingError,
            "has no aiu-smi",
        ),
        (
            [b"\x02executable file `aiu-smi` not found in $PATH\n", exited(255)],
            ProgramMissingError,
            "has no aiu-smi",
        ),
        (
            [b'\x02exec: "lspci": executable file not found in $PATH\n', exited(1)],
            CommandFailedError,
            "exited with status 1",
        ),
        ([status(message="container not found")], BatchyardError, "pod: container not found"),
        ([b"\x01half of it"], BatchyardError, "ended before aiu-smi did"),
    ],
)
def test_each_way_of_failing_is_told_apart(tmp_path, messages, kind, phrase):
    with cluster_that_sends(tmp_path, messages) as (api, _), pytest.raises(kind, match=phrase):
        list(run_in_container(api, POD, "main", ["aiu-smi"]))
