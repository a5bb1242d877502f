"""Who may do what, and who can reach the platform at all."""

import http.client
import ssl
import stat

import psutil
import pytest

from batchyard.access import Access
from batchyard.local.state import State
from support.local_platform import TEAM_A, TEAM_B, namespace_of


def ask(platform, component, path, *, certificate=None):
    tls = ssl.create_default_context(cafile=platform.layout.pki / "ca.crt")
    if certificate:
        tls.load_cert_chain(platform.layout.pki / certificate)
    port = State.load(platform.layout).ports[component]
    connection = http.client.HTTPSConnection("127.0.0.1", port, context=tls, timeout=30)
    try:
        connection.request("GET", path)
        return connection.getresponse().status
    finally:
        connection.close()


def test_every_listening_socket_is_on_loopback(platform):
    listening = [
        connection.laddr
        for process in platform.processes()
        for connection in process.net_connections("inet")
        if connection.status in (psutil.CONN_LISTEN, psutil.CONN_NONE)
    ]
    ports = State.load(platform.layout).ports.values()
    assert sorted(map(tuple, listening)) == sorted(("127.0.0.1", port) for port in ports)


def test_the_api_server_needs_credentials(platform):
    assert ask(platform, "kube-apiserver", "/version") == 401
    assert ask(platform, "kube-apiserver", "/version", certificate="admin.client.pem") == 200


def test_the_node_gives_logs_only_to_the_api_server(platform):
    path = "/containerLogs/default/pod/main"
    with pytest.raises((ssl.SSLError, ConnectionError)):
        ask(platform, "node", path)
    assert ask(platform, "node", path, certificate=f"member_{TEAM_A}.client.pem") == 403
    assert (
        ask(platform, "node", path, certificate="kube-apiserver-kubelet-client.client.pem") == 404
    )


def test_credentials_and_etcds_socket_are_private(platform):
    layout = platform.layout
    assert stat.S_IMODE(layout.private.stat().st_mode) == 0o700
    assert (layout.run / "client:0").is_socket()
    secrets = [*layout.pki.iterdir(), layout.admin_kubeconfig, *layout.team_kubeconfigs.iterdir()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in secrets} == {0o600}


@pytest.mark.parametrize(
    ("verb", "resource", "owner", "answer"),
    [
        ("create", "jobs", TEAM_A, "yes"),
        ("list", "workloads", TEAM_A, "yes"),
        ("list", "clusterqueues", TEAM_A, "yes"),
        ("create", "jobs", TEAM_B, "no"),
        ("list", "secrets", TEAM_B, "no"),
        ("list", "pods", TEAM_B, "no"),
        ("patch", "clusterqueues", TEAM_A, "no"),
        ("patch", "localqueues", TEAM_A, "no"),
        ("patch", "workloads", TEAM_A, "no"),
    ],
)
def test_a_teams_rights(platform, verb, resource, owner, answer):
    outcome = platform.kubectl("auth", "can-i", verb, resource, "-n", namespace_of(owner))
    assert outcome.out.strip() == answer


def test_commands_act_with_the_teams_own_credentials(platform, monkeypatch):
    monkeypatch.setenv("BATCHYARD_HOME", str(platform.layout.home))
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    api = Access().team(TEAM_B).api
    user = api.create("/apis/authentication.k8s.io/v1/selfsubjectreviews", review)["status"][
        "userInfo"
    ]
    assert set(user["groups"]) == {"hpc-team-b@example.com", "system:authenticated"}


def test_one_teams_kubeconfig_cannot_act_for_another(platform):
    as_team_a = {
        "KUBECONFIG": platform.batchyard("local", "env", "--team", TEAM_A, "--json").json[
            "KUBECONFIG"
        ]
    }
    theirs, ours = platform.submit("true", team=TEAM_B), platform.submit("true")
    platform.batchyard("submit", "--team", TEAM_B, "--", "true", env=as_team_a).refused("forbidden")
    listing = platform.batchyard("jobs", env=as_team_a).ok().out
    assert ours in listing
    assert theirs not in listing
    platform.batchyard("local", "env", "--team", "nobody").refused("no team 'nobody'")
