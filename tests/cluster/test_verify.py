"""`accelerators verify`, on a healthy cluster and on each way of being broken."""

import copy
import json
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from operator import getitem

import pytest

from batchyard.accelerators.verifying import verification
from batchyard.accelerators.verifying.verified_cluster import KINDS, Cluster
from batchyard.access import Access
from batchyard.kube.api import KUEUE_VERSION, Api, condition_of, path_of
from batchyard.kube.waiting import wait_until
from batchyard.teams.accelerator import Accelerator, Nics, entries_of
from support.commands import eventually
from support.crds import added, minimal_crds, path_to, served
from support.local_platform import TEAM_A
from support.openshift import (
    dranet_installation,
    lab_queue,
    nic_slice,
    real_node,
    resource_groups,
    spyre_installation,
)

GPU = Accelerator(
    name="lab-gpu",
    description="A whole node, with its NICs",
    resource="example.com/gpu",
    per_node=8,
    node_labels={"example.com/model": "big"},
    node_taints=[{"key": "example.com/gpu", "value": "present", "effect": "NoSchedule"}],
    monitor=["true"],
    index_variable=None,
    scheduler_name=None,
    operator=None,
    compute_class="lab-class",
    nics=Nics(
        device_class="nic.example.com", count=4, resource="example.com/nic", claim_template="nics"
    ),
    spoofed_nodes=None,
)
PLAIN = replace(GPU, compute_class=None, nics=None)
SPYRE = replace(
    PLAIN, name="lab-spyre", resource="example.com/card", node_taints=[], operator="spyre"
)
GONE = object()


def healthy(entry):
    objects = lab_queue(entry) | {"node": real_node(entry)}
    if entry.operator:
        objects |= spyre_installation(entry)
    return copy.deepcopy(objects | (dranet_installation(entry) if entry.nics else {}))


@contextmanager
def cluster_with(platform, entry, changes):
    """`changes` maps a path such as "node>spec>taints" to its new value."""
    objects = healthy(entry)
    for path, value in changes.items():
        *parents, key = path.split(">")
        parent = reduce(getitem, parents, objects)
        if value is GONE:
            del parent[key]
        else:
            parent[key] = value
    with added(platform.api, objects.values()):
        # Kueue may see the queue before its flavor.
        is_active = "flavor" in objects and "stopPolicy" not in objects["queue"]["spec"]

        def is_settled():
            active = condition_of(platform.api.get(path_to(objects["queue"])), "Active")
            return active.get("status") == str(is_active)

        eventually(is_settled, "Kueue has seen the queue")
        yield


def findings_on(platform, entry, status="failed"):
    access = Access(kubeconfig=str(platform.layout.admin_kubeconfig))
    findings = verification.findings_of(Cluster(platform.api), entry, access.teams("lab"))
    return [f"{it.check}: {it.message} {it.fix}" for it in findings if it.status == status]


def assert_says(findings, *expected):
    """Exactly these findings, each given as phrases with … between them."""
    assert len(findings) == len(expected), findings
    for finding, phrases in zip(findings, expected, strict=True):
        for phrase in phrases.split(" … "):
            assert phrase in finding


def checks_in(outcome, status):
    checks = json.loads(outcome.out)["checks"]
    return {(it["accelerator"], it["check"]) for it in checks if it["status"] == status}


def offered(platform):
    return entries_of(platform.api.items(path_of(KUEUE_VERSION, "resourceflavors")))


def test_the_local_platform_passes_and_says_what_was_not_checked(platform):
    outcome = platform.batchyard("accelerators", "verify", "--json")
    assert outcome.json["ok"]
    names = set(offered(platform))
    assert {"b200", "spyre", "tpu-v6e"} <= names
    assert checks_in(outcome, "ok") >= {
        *((name, check) for name in names for check in ("nodes", "flavor")),
        *(("b200", check) for check in ("device-class", "nics", "claims")),
    }
    assert checks_in(outcome, "skipped") >= {
        *((name, "hardware") for name in names),
        *(("spyre", check) for check in ("operators", "policy", "node-size")),
        ("b200", "compute-class"),
    }


def test_an_entry_with_no_flavor_comes_from_the_blueprint(platform):
    outcome = platform.batchyard("accelerators", "verify", "h100")
    assert outcome.status == 1
    assert "There is no ResourceFlavor h100." in outcome.out
    assert 'Fix: Put `h100 = { "nvidia.com/gpu" = ' in outcome.out
    platform.batchyard("accelerators", "verify", "--env", "production").refused("does not serve")


def test_real_nodes_need_what_spoofed_ones_do_without(platform):
    with cluster_with(platform, SPYRE, dict.fromkeys(spyre_installation(SPYRE), GONE)):
        assert_says(
            findings_on(platform, SPYRE),
            "no Operator Lifecycle Manager … needs OpenShift",
            "no NodeFeatureDiscovery",
            "no SpyreClusterPolicy",
        )
    with cluster_with(platform, GPU, {"compute class": GONE}):
        assert_says(findings_on(platform, GPU), "only GKE has … Use lab-gpu on GKE")


def test_no_node_is_a_failure_unless_the_cluster_autoscales(platform):
    with cluster_with(platform, PLAIN, {"node": GONE}):
        assert_says(findings_on(platform, PLAIN), "No node has example.com/model=big … Add a node")
        with added(platform.api, [real_node(replace(PLAIN, node_labels={}))]):
            assert_says(
                findings_on(platform, PLAIN), "rack-1: has … label node NODE example.com/model=big"
            )
        metadata = {"name": "cluster-autoscaler-status", "namespace": "kube-system"}
        with added(platform.api, [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}]):
            assert_says(findings_on(platform, PLAIN))
            assert_says(findings_on(platform, PLAIN, "skipped"), "adds nodes as jobs need them")


def test_a_node_that_is_not_ready_fails(platform):
    def is_reported():
        # The platform's agent makes every node Ready again within seconds.
        status = {"conditions": [{"type": "Ready", "status": "False"}]}
        platform.api.patch(path_of("v1", "nodes", name="rack-1") + "/status", {"status": status})
        return any("rack-1: not Ready" in finding for finding in findings_on(platform, PLAIN))

    with cluster_with(platform, PLAIN, {}):
        assert wait_until(is_reported, seconds=30)


NO_APPROVAL = {"type": "InstallPlanPending", "status": "True", "reason": "RequiresApproval"}
NO_CHANNEL = {"type": "ResolutionFailed", "status": "True", "message": "no such channel"}
DEGRADED = {"type": "Degraded", "status": "True", "message": "no worker runs"}
UNHEALTHY = {"type": "Health", "status": "False", "message": "no such reservation"}
ALL_NICS = {"deviceClassName": "nic.example.com", "allocationMode": "All"}
BROKEN_SPYRE = {
    "no subscription": (
        {"nfd": GONE},
        "nfd has no Subscription … --step operators --installed cert-manager --installed secondary",
    ),
    "no approval": ({"spyre>status": {"conditions": [NO_APPROVAL]}}, "installplans -n default"),
    "no channel": ({"spyre>status": {"conditions": [NO_CHANNEL]}}, "no such channel … packagem"),
    "version gone": ({"spyre version": GONE}, "spyre-operator.v1, which is gone … my-spyre"),
    "still installing": ({"nfd version>status>phase": "Installing"}, "is Installing … get pods"),
    "two groups": (
        {"cert-manager version>status": {"phase": "Failed", "reason": "TooManyOperatorGroups"}},
        "is Failed … Delete all but one",
    ),
    "no discovery": ({"discovery": GONE}, "no NodeFeatureDiscovery … --step discovery"),
    "degraded": ({"discovery>status": {"conditions": [DEGRADED]}}, "no worker runs … get pods"),
    "misnamed policy": ({"policy>metadata>name": "mine"}, "named spyrecluster … --step policy"),
    "no state": ({"policy>status": GONE}, "no state … get pods -n spyre-operator"),
    "not ready": ({"policy>status": {"state": "not ready", "message": "no image"}}, "no image"),
    "no cards found": ({"policy>status>state": "no Spyre nodes"}, "MachineConfigs"),
    "contradictory modes": (
        {"policy>spec>experimentalMode": ["topologyAwareAllocation"]},
        "topologyAwareAllocation without externalDeviceReservation",
    ),
    "other scheduler": (
        {"policy>spec>experimentalMode": ["externalDeviceReservation"]},
        'go to default-scheduler … scheduler_name = "spyre-scheduler"',
    ),
    "no node": ({"node": GONE}, "No node has example.com/model=big … lspci"),
    "480 GB of memory": ({"node>status>capacity>memory": "472Gi"}, "506 GB of memory … Add"),
    "480 GB of disk": ({"node>status>capacity>ephemeral-storage": "479G"}, "479 GB of disk"),
    "no cards": (
        {"node>status>capacity>example.com/card": GONE},
        "rack-1: does not advertise example.com/card … device plugin",
    ),
    "other queue": (
        {"profile>spec>scheduling>kueue>localQueueName": "default"},
        "not bound to lq-lab … --step profiles --team lab",
    ),
}
BROKEN_GPU = {
    "cordoned": ({"node>spec>unschedulable": True}, "cordoned … uncordon"),
    "no taint": ({"node>spec>taints": []}, "NODE example.com/gpu=present:NoSchedule"),
    "other taint": (
        {"node>spec>taints": [*GPU.node_taints, {"key": "repair", "effect": "NoSchedule"}]},
        "has the taint repair … NODE repair-",
    ),
    "sick device": ({"node>status>allocatable>example.com/gpu": "7"}, "only 7 of its 8"),
    "small node": ({"node": real_node(replace(GPU, per_node=4))}, "has 4 … whole node of 8"),
    "no slice": ({"slice": GONE}, "have 0 NICs, and a job claims 4 … DRANET driver"),
    "a NIC lost": ({"newer": nic_slice("newer", 3, generation=2)}, "have 3 NICs"),
    "other driver": ({"slice>spec>driver": "disks.example.com"}, "have 0 NICs"),
    "no device class": ({"device class": GONE}, "nic.example.com is missing … Dataplane V2"),
    "no compute class": ({"compute class": GONE}, "lab-class is missing … Apply stage 3"),
    "unhealthy class": ({"compute class>status": {"conditions": [UNHEALTHY]}}, "no such reserv"),
    "no DRANET": ({"compute class>spec": {}}, "does not turn on DRANET"),
    "no template": ({"template": GONE}, "nics in default is missing … Apply stage 3"),
    "claims all": (
        {"template>spec>spec>devices>requests": [{"name": "nics", "exactly": ALL_NICS}]},
        "does not claim exactly 4 … Delete it",
    ),
    "no flavor": ({"flavor": GONE}, 'no ResourceFlavor … lab-gpu = { "example.com/gpu" = 8 }'),
    "no entry": ({"flavor>metadata>annotations": {}}, "does not carry its entry"),
    "other labels": ({"flavor>spec>nodeLabels": {"a": "b"}}, "not select … model=big"),
    "no toleration": ({"flavor>spec>tolerations": []}, "not tolerate the taint example.com/gpu"),
    "queue stopped": ({"queue>spec>stopPolicy": "Hold"}, "cq-lab admits nothing"),
    "not in the queue": (
        {"queue>spec>resourceGroups": resource_groups("on-demand", {"example.com/nic": 4})},
        "cq-lab does not offer example.com/gpu",
        "No team has quota of lab-gpu",
    ),
    "NICs not covered": (
        {"queue>spec>resourceGroups": resource_groups("lab-gpu", {"example.com/gpu": 8})},
        "cq-lab does not cover example.com/nic",
        "less than the 4 of one pod",
    ),
}


class WithoutKueue(Api):
    """Asks for Kueue's kinds under a name that the server lacks, so that it says 404."""

    def get(self, path, **query):
        return super().get(path.replace("kueue.x-k8s.io", "absent.example.com"), **query)


class TestWithTheVendorsKinds:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def _kinds(platform):
        with served(platform.api, minimal_crds()):
            yield

    @pytest.mark.parametrize("entry", [SPYRE, GPU], ids=["spyre", "gpu"])
    def test_a_healthy_cluster_passes_every_check(self, platform, entry):
        with cluster_with(platform, entry, {}):
            assert_says(findings_on(platform, entry))
            assert_says(findings_on(platform, entry, "skipped"))
            assert len(findings_on(platform, entry, "ok")) == (10 if entry.operator else 6)

    @pytest.mark.parametrize("way", BROKEN_SPYRE)
    def test_broken_spyre(self, platform, way):
        changes, *expected = BROKEN_SPYRE[way]
        with cluster_with(platform, SPYRE, changes):
            assert_says(findings_on(platform, SPYRE), *expected)

    @pytest.mark.parametrize("way", BROKEN_GPU)
    def test_broken_gpu(self, platform, way):
        changes, *expected = BROKEN_GPU[way]
        with cluster_with(platform, GPU, changes):
            assert_says(findings_on(platform, GPU), *expected)

    def test_gke_needs_no_node_yet(self, platform):
        with cluster_with(platform, GPU, {"node": GONE, "slice": GONE}):
            assert_says(findings_on(platform, GPU))
            assert_says(findings_on(platform, GPU, "skipped"), "adds nodes as jobs need them")

    def test_one_run_gives_every_failure_with_its_fix(self, platform):
        entry = offered(platform)["spyre"]
        objects = spyre_installation(entry) | {"node": real_node(entry)}
        objects["nfd version"]["status"] = {"phase": "Failed", "message": "two\nlines \x1b[2J"}
        objects["node"]["status"]["capacity"] = {"memory": "64Gi", "ephemeral-storage": "100G"}
        with added(platform.api, objects.values()):
            outcome = platform.batchyard("accelerators", "verify", "spyre")
        assert outcome.status == 1
        lines = outcome.out.splitlines()
        failures = [
            f"{line} {lines[n + 1]}" for n, line in enumerate(lines) if line[:6] == "failed"
        ]
        assert_says(
            failures,
            r"nfd.v1 is Failed. two lines \x1b[2J … Fix: ",
            "does not advertise ibm.com/spyre_pf … Fix: ",
            "68 GB of memory … Fix: ",
            "100 GB of disk … Fix: ",
        )
        assert " 4 failed, " in lines[-1]

    def test_the_operators_can_be_verified_before_kueue_is_there(self, platform, monkeypatch):
        entry = offered(platform)["spyre"]
        monkeypatch.setattr("batchyard.access.Api", WithoutKueue)
        access = Access(kubeconfig=str(platform.layout.admin_kubeconfig))
        with added(platform.api, [*spyre_installation(entry).values(), real_node(entry)]):
            result = verification.verify("spyre", access, blueprint=platform.blueprint)
        statuses = {finding.check: finding.status for finding in result.findings["spyre"]}
        assert result.count("failed") == 0
        assert [statuses[it] for it in ("operators", "node-size", "flavor")] == [
            "ok",
            "ok",
            "skipped",
        ]

    def test_a_team_is_told_the_rights_that_it_needs_and_they_are_enough(self, platform):
        def failures():
            access = Access(kubeconfig=str(platform.layout.team_kubeconfig(TEAM_A)))
            result = verification.verify(None, access, blueprint=platform.blueprint)
            return [it for each in result.findings.values() for it in each if it.check == "rights"]

        refused = failures()[0]
        assert refused.status == "failed"
        assert "may not list nodes" in refused.message
        named = refused.fix.partition("list on ")[2].partition(", and ")[0].split(", ")
        assert len(named) == len(KINDS) - 1
        rules = [
            {"verbs": ["get", "list"], "resources": [resource], "apiGroups": [group]}
            for resource, _, group in (name.partition(".") for name in named)
        ]
        rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "verifier"}}
        binding = {
            "kind": "ClusterRoleBinding",
            "roleRef": {"kind": "ClusterRole", "name": "verifier"},
            "subjects": [{"kind": "Group", "name": f"{TEAM_A}@example.com"}],
        }
        with added(platform.api, [rbac | {"kind": "ClusterRole", "rules": rules}, rbac | binding]):
            eventually(lambda: not failures(), "no right is missing")
