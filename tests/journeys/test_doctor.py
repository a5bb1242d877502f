"""`doctor`, with a server on loopback in the place of Google's three APIs."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.cloud_plans import fill_in, new_blueprint
from support.commands import batchyard


class Google(BaseHTTPRequestHandler):
    """The caller may not create projects, the billing account is closed, and a secret is absent."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["permissions"]
        if "gitlab-webhook" in self.path:
            self._answer(404, {"error": {"message": "Secret not found."}})
        else:
            held = [each for each in asked if each != "resourcemanager.projects.create"]
            self._answer(200, {"permissions": held})

    def do_GET(self):
        self._answer(200, {"name": self.path, "open": False})

    def _answer(self, status, body):
        self.send_response(status if self.headers["Authorization"] == "Bearer dummy" else 401)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def google():
    with ThreadingHTTPServer(("127.0.0.1", 0), Google) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        apis = ("RESOURCE_MANAGER_V3", "CLOUD_BILLING", "SECRET_MANAGER")
        url = f"http://127.0.0.1:{server.server_port}/"
        yield {f"GOOGLE_{api}_CUSTOM_ENDPOINT": url for api in apis}
        server.shutdown()


def test_a_new_blueprint_lacks_credentials_and_values(shipped):
    outcome = batchyard("doctor", cwd=shipped.blueprint.folder)
    lines = [" ".join(line.split()) for line in outcome.out.splitlines()]
    assert outcome.status == 1
    assert lines[0].startswith("failed credentials")
    assert lines[1].endswith("To sign in, run `gcloud auth login --update-adc`.")
    assert lines[2] == "ok settings Every stage plans."
    assert sum(line.startswith("failed placeholders") for line in lines) == 10
    assert [line.split()[:2] for line in lines[-3:]] == [
        ["skipped", check] for check in ("permissions", "billing", "cluster")
    ]


def test_each_missing_right_comes_with_its_fix(google, emulator, tmp_path):
    blueprint = fill_in(new_blueprint(tmp_path))
    # Stage 1 is applied, and the cluster that it names does not answer.
    contract = {"format_version": 1, "cluster": {"endpoint": "https://127.0.0.1:0"}}
    emulator.put(
        "gs://acme-seed-contracts-production/1-bootstrap/contract.json", json.dumps(contract)
    )
    outcome = batchyard("doctor", "--json", cwd=blueprint.folder, env=google | emulator.environment)
    report = json.loads(outcome.out)
    assert (outcome.status, report["ok"]) == (1, False)
    folder, secret, billing, cluster = [
        each for each in report["checks"] if each["status"] == "failed"
    ]
    assert folder["message"] == "On folders/123456789012 you lack resourcemanager.projects.create."
    assert "roles/resourcemanager.projectCreator" in folder["fix"]
    assert "gitlab-webhook: Secret not found." in secret["message"]
    assert billing["message"] == "The account 01A2B3-C4D5E6-F7A8B9 is not active."
    assert "Cannot reach the cluster" in cluster["message"]
    assert [each["check"] for each in report["checks"] if each["status"] == "ok"] == [
        "credentials", "settings", "placeholders", *["permissions"] * 3
    ]  # fmt: skip
