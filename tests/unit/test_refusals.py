"""A server that is busy, or that does not accept the credentials."""

import json
import os
import sys
import time
from email.utils import formatdate
from pathlib import Path
from types import SimpleNamespace

import pytest

from batchyard import BatchyardError, InputError
from batchyard.cloud.rights import Google
from batchyard.kube import api as api_module
from batchyard.kube import outages
from batchyard.kube.api import Api, ApiError
from batchyard.kube.kubeconfig import sign_in
from batchyard.local.node.exec_session import handshake
from batchyard.terraform.runner import Terraform
from batchyard_jobs import profiling
from batchyard_jobs.store import Store, bucket
from batchyard_jobs.store.credentials import google_credentials
from support.api_server import ApiServer, kubeconfig_of
from support.commands import batchyard

SECRET = "s3cret"
JOB = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}}
REQUESTS = {
    "get": lambda api: api.get("/thing"),
    "create": lambda api: api.create("/things", JOB),
    "apply": lambda api: api.apply(JOB),
    "patch": lambda api: api.patch("/thing", JOB),
    "delete": lambda api: api.delete("/thing"),
    "log": lambda api: list(api.lines("/log")),
    "exec": lambda api: list(api.channels("/exec", [])),
}


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    clock = SimpleNamespace(sleep=taken.append, monotonic=lambda: sum(taken))
    monkeypatch.setattr(api_module, "time", clock)
    monkeypatch.setattr(outages, "time", clock)
    return taken


def busy(*retry_afters):
    """Answers 429 once for each of these, and then does as it is asked."""
    waiting = list(retry_afters)

    def answer(request):
        if waiting:
            seconds = waiting.pop(0)
            headers = {} if seconds is None else {"Retry-After": seconds}
            request.reply(429, "Too many requests, please try again later.", headers)
        elif request.headers["Upgrade"]:
            request.wfile.write(handshake(request.headers.items()).serialize())
        else:
            request.reply(200, {"open": True})

    return ApiServer(answer)


@pytest.mark.parametrize("kind", REQUESTS)
def test_a_429_is_retried_after_the_pause_that_it_asks_for(tmp_path, pauses, kind):
    with busy(3, 7) as server:
        REQUESTS[kind](Api(server.kubeconfig(tmp_path / "kubeconfig")))
    assert pauses == [3, 7]
    assert server.seen == 3 * server.seen[:1]


def test_retry_after_may_be_missing_wrong_or_a_date(tmp_path, pauses):
    with busy(None, "soon", 0, formatdate(time.time() + 50, usegmt=True)) as server:
        assert Api(server.kubeconfig(tmp_path / "kubeconfig")).get("/thing") == {"open": True}
    assert 0 < min(pauses) <= max(pauses[:3]) < 1 < pauses[3] <= 50


@pytest.mark.parametrize("kind", ["create", "exec"])
@pytest.mark.parametrize("retry_after", [None, 1, 3600])
def test_a_server_that_stays_busy_is_not_put_down_to_the_request(
    tmp_path, pauses, kind, retry_after
):
    with busy(*[retry_after] * 1000) as server, pytest.raises(ApiError) as refusal:
        REQUESTS[kind](Api(server.kubeconfig(tmp_path / "kubeconfig")))
    assert (refusal.value.exit_status, "too busy" in refusal.value.hint) == (1, True)
    assert sum(pauses) <= 60
    assert len(server.seen) == len(pauses) + 1 < 20


def test_a_wait_sits_out_a_longer_pause_than_one_request_does(tmp_path, pauses):
    with busy(300) as server:
        api = Api(server.kubeconfig(tmp_path / "kubeconfig"))
        assert outages.patiently(lambda: api.get("/thing")) == {"open": True}
    assert pauses == [300]


def test_doctor_asks_a_busy_google_again(monkeypatch):
    monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", SECRET)
    with busy(0) as server:
        monkeypatch.setenv("GOOGLE_CLOUD_BILLING_CUSTOM_ENDPOINT", f"{server.url}/")
        needs = {"billing_account": "1", "project_ids": []}
        [finding] = Google(google_credentials()).billing_findings(needs)
    assert (finding.status, len(server.seen)) == ("ok", 2)


def accepting(*tokens):
    def answer(request):
        if request.headers["Authorization"] in [f"Bearer {token}" for token in tokens]:
            request.reply(200, {})
        else:
            request.reply(401, {"message": "Unauthorized"})

    return ApiServer(answer)


def plugin(script):
    version = "client.authentication.k8s.io/v1"
    return {"exec": {"apiVersion": version, "command": "sh", "args": ["-c", script]}}


def printing(**status):
    answer = {"apiVersion": plugin("")["exec"]["apiVersion"], "kind": "ExecCredential"}
    return f"echo '{json.dumps(answer | {'status': status})}'"


@pytest.mark.parametrize(
    ("user", "phrases"),
    [
        ({"token": SECRET}, ["Unauthorized", "Sign in again"]),
        (plugin("echo Reauthentication failed >&2; exit 1"), ["Reauthentication failed"]),
        (plugin(f"echo {SECRET}"), ["plugin sh failed", "decode"]),
        (plugin(printing(key=SECRET)), ["plugin sh failed", "neither a token"]),
        (
            {"exec": {"apiVersion": "v1", "command": "no-such-plugin", "installHint": "Ask Jo."}},
            ["no-such-plugin failed: it is not installed", "Ask Jo."],
        ),
        ({"token": f"{SECRET}\n{SECRET}"}, ["line break"]),
    ],
)
def test_a_failed_sign_in_says_so(tmp_path, user, phrases):
    with accepting() as server:
        outcome = batchyard("jobs", "--kubeconfig", server.kubeconfig(tmp_path / "config", user))
    outcome.refused(*phrases)
    assert "group" not in outcome.err
    assert SECRET not in outcome.err


def test_on_a_terminal_the_plugin_speaks_for_itself(tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    with accepting() as server, Path(os.devnull).open() as no_input:
        monkeypatch.setattr(sys, "stdin", no_input)
        with pytest.raises(InputError, match="failed: its own error is above"):
            Api(server.kubeconfig(tmp_path / "config", plugin("echo Locked >&2; exit 1")))
    assert "Locked" in capfd.readouterr().err


def test_a_token_that_cannot_be_renewed_serves_until_it_is_refused(tmp_path):
    token = printing(token=SECRET, expirationTimestamp="2020-01-01T00:00:00Z")
    user = plugin(f"mkdir once 2>/dev/null && {token} || {{ echo Offline >&2; exit 1; }}")
    with accepting(SECRET) as server:
        api = Api(server.kubeconfig(tmp_path / "config", user))
        assert api.get("/thing") == {}
        server.answer = lambda request: request.reply(401, {"message": "Unauthorized"})
        with pytest.raises(ApiError, match=r"Unauthorized.*plugin sh failed.*Offline"):
            api.get("/thing")


def test_a_plugin_may_give_a_certificate(tmp_path):
    user = plugin(printing(clientCertificateData="certificate", clientKeyData="key"))
    (tmp_path / "config").write_text(json.dumps(kubeconfig_of("https://127.0.0.1:0", user)))
    sign_in(str(tmp_path / "config"), None, settings := SimpleNamespace())
    files = (settings.cert_file, settings.key_file)
    assert [Path(file).read_text() for file in files] == ["certificate", "key"]


def test_only_a_known_user_is_sent_to_the_teams_group():
    assert "Sign in" in ApiError(403, 'forbidden: User "system:anonymous" cannot list').hint
    assert "group" in ApiError(403, 'forbidden: User "jo" cannot list').hint


def test_kubeconfigs_merge_and_find_their_files_beside_themselves(tmp_path):
    (tmp_path / "users").mkdir()
    (tmp_path / "users" / "token").write_text(f"{SECRET}\n")
    with accepting(SECRET) as server:
        users = kubeconfig_of("", {"tokenFile": "token"})["users"]
        (tmp_path / "users" / "config").write_text(json.dumps({"users": users}))
        rest = server.kubeconfig(tmp_path / "config", {"token": "outranked"})
        assert Api(f"{tmp_path}/missing:{tmp_path}/users/config:{rest}").get("/thing") == {}


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(kubeconfig_of("", {"exec": {"args": [SECRET]}})),
        json.dumps(kubeconfig_of("", {}) | {"users": [{"name": "me", "token": SECRET}]}),
        f"users:\n- user: {{token: {SECRET}: }}: [",
    ],
)
def test_a_damaged_kubeconfig_is_not_quoted(tmp_path, content):
    (tmp_path / "config").write_text(content)
    with pytest.raises(InputError, match="Cannot use the kubeconfig") as refusal:
        Api(str(tmp_path / "config"))
    assert SECRET not in refusal.value.report()


@pytest.fixture
def refusing_bucket(monkeypatch):
    """The emulator checks no credentials. Google refuses a download in text, and else in JSON."""

    def answer(request):
        reason = "The billing account isn't open."
        is_download = "alt=media" in request.path
        document = {"error": {"message": reason}}
        request.reply(server.status, reason.replace("'", "&#39;") if is_download else document)

    with ApiServer(answer) as server:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", server.url)
        bucket._client.cache_clear()
        yield server
    bucket._client.cache_clear()


BUCKET_USES = pytest.mark.parametrize(
    "use",
    [Store.names, lambda it: it.read("a"), lambda it: it.write("a", ""), lambda it: it.exists("a")],
    ids=["list", "read", "write", "exists"],
)


@BUCKET_USES
@pytest.mark.parametrize("is_in_pod", [False, True])
def test_a_buckets_403_gives_googles_reason(refusing_bucket, monkeypatch, use, is_in_pod):
    refusing_bucket.status = 403
    if is_in_pod:
        monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    with pytest.raises(BatchyardError, match=r"access\. The billing account isn't open\.$") as it:
        use(Store("gs://ours"))
    assert ("pod's service account" in it.value.hint) == is_in_pod
    assert "gcloud" not in it.value.hint


def test_a_profiled_job_gives_googles_reason(refusing_bucket, monkeypatch, capsys):
    refusing_bucket.status = 403
    monkeypatch.setattr(profiling, "_PAUSES_SECONDS", ())
    with pytest.raises(SystemExit):
        profiling._save("gs://ours/saved.json", b"{}")
    assert "The billing account isn't open." in capsys.readouterr().err


@BUCKET_USES
def test_an_expired_token_is_named(refusing_bucket, monkeypatch, use):
    refusing_bucket.status = 401
    monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", f"{SECRET}\n")
    monkeypatch.setattr(bucket, "storage_credentials", google_credentials)
    with pytest.raises(BatchyardError, match="GOOGLE_OAUTH_ACCESS_TOKEN has expired") as refusal:
        use(Store("gs://ours"))
    assert "Unset it" in refusal.value.hint
    assert SECRET not in refusal.value.report()


def test_an_expired_token_is_named_when_terraform_or_doctor_meets_it(tmp_path, monkeypatch):
    monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", SECRET)
    program = tmp_path / "terraform"
    program.write_text("#!/bin/sh\necho 'googleapi: Error 401: Invalid Credentials' >&2; exit 1")
    program.chmod(0o700)
    with pytest.raises(BatchyardError) as refusal:
        Terraform(program, tmp_path, environment={}).init()
    assert "GOOGLE_OAUTH_ACCESS_TOKEN" in refusal.value.hint
    with accepting() as server:
        monkeypatch.setenv("GOOGLE_CLOUD_BILLING_CUSTOM_ENDPOINT", f"{server.url}/")
        needs = {"billing_account": "1", "project_ids": []}
        [finding] = Google(google_credentials()).billing_findings(needs)
    assert "GOOGLE_OAUTH_ACCESS_TOKEN" in finding.fix
