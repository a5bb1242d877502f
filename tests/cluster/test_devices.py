"""Which spoofed devices each container gets, with the real scheduler placing the pods."""

import json

import psutil
import pytest

from batchyard import JobRequest
from batchyard.kube.api import KUEUE_VERSION, path_of, path_of_pod
from batchyard.teams.accelerator import entries_of
from support.commands import eventually
from support.local_platform import TEAM_A, container, gate, namespace_of

SHOW = "echo $BATCHYARD_DEVICE_INDEXES"
DRA = "resource.k8s.io/v1"


class Devices:
    """Makes bare pods, which pass Kueue by, on the nodes of one accelerator."""

    def __init__(self, platform, name):
        self._platform = platform
        flavors = platform.api.items(path_of(KUEUE_VERSION, "resourceflavors"))
        self.entry = entries_of(flavors)[name]

    def container(self, count, script, name="main", **resources):
        limits = {self.entry.resource: count}
        return container(script, name, resources={"limits": limits, **resources})

    def pod(self, *containers, **spec):
        placement = {
            "nodeSelector": self.entry.node_labels,
            "tolerations": self.entry.node_taints,
        }
        return self._platform.pod(*containers, **placement, **spec)


@pytest.fixture
def devices(idle):
    yield lambda name: Devices(idle, name)
    idle.kubectl("delete", "pods,resourceclaimtemplates", "--all", team=None).ok()


def first_line(pod, name="main"):
    def has_started():
        statuses = pod.body["status"].get("containerStatuses", [])
        return any(it["name"] == name and "waiting" not in it["state"] for it in statuses)

    eventually(lambda: has_started() and pod.log("-c", name), f"{name} has printed")
    return pod.log("-c", name).splitlines()[0]


def test_containers_and_pods_get_their_own_indexes_and_free_them(devices, tmp_path):
    spyre = devices("spyre")
    stay = f"{SHOW}; {gate(tmp_path / 'end')}"
    first = spyre.pod(
        spyre.container(1, stay, "a"),
        spyre.container(0, "echo [$BATCHYARD_DEVICE_INDEXES]", "none"),
        spyre.container(2, stay, "b"),
        initContainers=[spyre.container(4, SHOW, "init")],
    )
    assert [first_line(first, name) for name in ("a", "b", "none")] == ["0", "1,2", "[]"]
    assert first.log("-c", "init") == "0,1,2,3\n"
    second = spyre.pod(spyre.container(3, f"{SHOW}; exec sleep 600"))
    assert first_line(second) == "4,5,6"
    (tmp_path / "end").touch()
    assert first_line(spyre.pod(spyre.container(5, SHOW))) == "0,1,2,3,7"


def test_a_container_keeps_its_index_through_restarts(devices, tmp_path):
    t4 = devices("t4")
    assert t4.entry.index_variable == "CUDA_VISIBLE_DEVICES"
    first = t4.pod(t4.container(1, f"{SHOW}; {gate(tmp_path / 'end')}"))
    assert first_line(first) == "0"
    script = f"{SHOW} $CUDA_VISIBLE_DEVICES; {gate(tmp_path / 'fail')}; exit 1"
    second = t4.pod(t4.container(1, script), restartPolicy="OnFailure")
    assert first_line(second) == "1 1"
    (tmp_path / "end").touch()
    first.ended()
    (tmp_path / "fail").touch()
    eventually(
        lambda: "10s" in second.container_status["state"].get("waiting", {}).get("message", ""),
        "it has run again, and backs off",
    )
    assert second.log() == "1 1\n"


@pytest.mark.parametrize("loss", ["deleted by force", "agent killed"])
def test_a_device_stays_taken_while_a_lost_pods_process_runs(platform, devices, loss):
    t4 = devices("t4")
    lost = t4.pod(t4.container(2, "echo $$$$; exec sleep 600"))
    process = psutil.Process(int(first_line(lost)))
    # Its shim would end it within a moment.
    shim = process.parent()
    shim.suspend()
    try:
        if loss == "agent killed":
            platform.kill("node")
        else:
            platform.api.delete(path_of_pod(lost.body), gracePeriodSeconds=0)
        heir = t4.pod(t4.container(1, f"{SHOW}; test ! -e /proc/{process.pid}"))
        eventually(lambda: heir.container_status["state"], "the node has the next pod")
        assert heir.container_status["state"]["waiting"]["reason"] == "WaitingForDevices"
        assert process.is_running()
    finally:
        shim.resume()
    assert heir.ended()["phase"] == "Succeeded"
    assert heir.log() == "0\n"


def test_a_container_gets_the_nics_of_the_claim_and_request_that_it_names(platform, devices):
    tpu = devices("tpu-v6e")
    one_nic = {"deviceClassName": tpu.entry.nics.device_class}
    requests = [{"name": name, "exactly": one_nic} for name in ("left", "right")]
    template = {
        "apiVersion": DRA,
        "kind": "ResourceClaimTemplate",
        "metadata": {"name": "pair"},
        "spec": {"spec": {"devices": {"requests": requests}}},
    }
    platform.apply(template, team=None)
    script = "echo [$BATCHYARD_NICS]; exec sleep 600"
    pod = tpu.pod(
        tpu.container(0, script, "both", claims=[{"name": "nics"}]),
        tpu.container(0, script, "right", claims=[{"name": "nics", "request": "right"}]),
        container(script, "none"),
        resourceClaims=[{"name": "nics", "resourceClaimTemplateName": "pair"}],
    )
    seen = [first_line(pod, name) for name in ("both", "right", "none")]
    name = pod.body["status"]["resourceClaimStatuses"][0]["resourceClaimName"]
    claim = platform.api.get(path_of(DRA, "resourceclaims", "default", name))
    left, right = (it["device"] for it in claim["status"]["allocation"]["devices"]["results"])
    assert seen == [f"[{left},{right}]", f"[{right}]", "[]"]


def test_a_finished_jobs_claim_is_freed_for_the_next(idle):
    script = "import json, os; print(json.dumps(dict(os.environ)))"
    request = JobRequest(command=["python", "-c", script], accelerator="tpu-v6e:4")
    jobs = [idle.client().submit(request) for _ in range(2)]
    for job in jobs:
        job.wait(timeout=90)
    first, second = (json.loads(*job.logs()) for job in jobs)
    assert first["BATCHYARD_DEVICE_INDEXES"] == second["BATCHYARD_DEVICE_INDEXES"] == "0,1,2,3"
    assert len(set(first["BATCHYARD_NICS"].split(","))) == 2
    assert first["BATCHYARD_NICS"] == second["BATCHYARD_NICS"]
    claims = path_of(DRA, "resourceclaims", namespace_of(TEAM_A))
    eventually(lambda: not idle.api.items(claims), "the claims are gone, though the pods stay")
