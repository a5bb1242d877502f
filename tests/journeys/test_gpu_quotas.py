"""An accelerator's quota counts its devices, and nothing else."""

import pytest

from batchyard import BatchyardError, JobRequest
from support.commands import eventually
from support.local_platform import (
    TEAM_A,
    TEAM_B,
    container,
    explained,
    job_body,
    platform_in,
    wait_until_state,
)

TFVARS = """
namespace_ids = { hpc-team-a = "a@example.com", hpc-team-b = "b@example.com" }
quotas = {
  hpc-team-a = {
    on-demand = { cpu = 4, memory = "16Gi" }
    spot      = { cpu = 4, memory = "16Gi" }
    t4        = { "nvidia.com/gpu" = 2 }
    b200      = { "nvidia.com/gpu" = 8 }
    h100      = { "nvidia.com/gpu" = 8 }
  }
  hpc-team-b = {
    on-demand = { cpu = 8, memory = "32Gi" }
    spot      = { cpu = 16, memory = "64Gi" }
    h100      = { "nvidia.com/gpu" = 8 }
  }
}
pod_security = "restricted"
"""


@pytest.fixture(scope="module")
def with_gpus(tmp_path_factory):
    with platform_in(tmp_path_factory.mktemp("gpus")) as platform:
        platform.blueprint.tfvars.write_text(TFVARS)
        platform.batchyard("local", "up").ok()
        yield platform


@pytest.fixture
def platform(with_gpus):
    yield with_gpus
    with_gpus.remove_jobs()


def running(platform, team=TEAM_A, **request):
    wait_until_state(job := platform.hold(team, **request), "running")
    return job


@pytest.mark.parametrize("gpu_job_is_first", [True, False])
def test_cores_and_memory_neither_evict_a_gpu_job_nor_hold_it_up(platform, gpu_job_is_first):
    gpus = {"team": TEAM_A, "accelerator": "h100:8", "cpu": "8", "memory": "64Gi"}
    cores = {"team": TEAM_B, "cpu": "12", "memory": "48Gi", "priority": "high"}
    order = [gpus, cores] if gpu_job_is_first else [cores, gpus]
    statuses = [job.status() for job in [running(platform, **it) for it in order]]
    assert [(it.state, it.preemptions) for it in statuses] == [("running", 0)] * 2


def test_spot_and_on_demand_accelerators_have_their_own_quotas(platform):
    spot = running(platform, accelerator="t4:2", spot=True)
    more_spot = platform.hold(accelerator="t4", spot=True)
    assert [it.flavor for it in explained(more_spot, "behind_others").short_of] == ["t4-spot"]
    on_demand = running(platform, accelerator="t4:2")
    assert [it.status().flavors for it in (spot, on_demand)] == [["t4-spot"], ["t4"]]
    assert more_spot.status().state == "queued"


def test_a_job_for_one_accelerator_is_never_counted_against_another(platform):
    running(platform, accelerator="t4:2")
    waiting = platform.hold(accelerator="t4")
    assert [it.flavor for it in explained(waiting, "behind_others").short_of] == ["t4"]


def test_a_cpu_job_is_never_given_an_accelerators_flavor(platform):
    running(platform, TEAM_B, cpu="12")
    waiting = platform.hold(TEAM_B)
    assert {it.flavor for it in explained(waiting, "behind_others").short_of} == {"on-demand"}


def test_a_sweep_borrows_idle_accelerators_and_shrinks_to_its_own(platform):
    sweep = platform.hold(accelerator="h100:8", completions=2)
    eventually(lambda: sweep.status().running == 2, "both pods run")
    running(platform, TEAM_B, accelerator="h100:8")
    eventually(lambda: sweep.status().running == 1, "it goes on within its own quota")


def test_a_job_that_names_no_gpu_gets_the_cheapest_with_room(platform):
    client = platform.client()

    def flavors_of_another():
        body = client.submit(JobRequest(command=["sleep", "600"]), dry_run=True).manifest
        [main] = body["spec"]["template"]["spec"]["containers"]
        main["resources"] = {"limits": {"cpu": "1", "memory": "64Mi", "nvidia.com/gpu": "1"}}
        [job] = client.submit_manifests([body])
        wait_until_state(job, "running")
        return job.status().flavors

    assert [flavors_of_another() for _ in range(3)] == [["t4"], ["t4"], ["h100"]]


@pytest.mark.parametrize("size", [{"cpu": "27"}, {"memory": "235Gi"}])
def test_a_pod_cannot_take_the_cores_or_memory_of_its_nodes_other_devices(platform, size):
    def submit(wanted):
        request = JobRequest(command=["true"], accelerator=wanted, **size)
        return platform.client().submit(request, dry_run=True)

    with pytest.raises(BatchyardError, match="26 cores and 234Gi of memory for each device"):
        submit("h100")
    assert submit("h100:2")


def test_an_init_container_counts_towards_the_share(platform):
    main = container("true", resources={"limits": {"cpu": 1, "memory": "1Gi", "nvidia.com/gpu": 1}})
    init = container("true", "init", resources={"limits": {"cpu": 99, "memory": "1Gi"}})
    body = job_body("large", containers=[main], initContainers=[init])
    with pytest.raises(BatchyardError, match="for each device"):
        platform.client().submit_manifests([body], dry_run=True)


def test_wait_ends_when_restricted_refuses_a_jobs_pods(platform):
    [plain] = platform.client().submit_manifests([job_body("plain")])
    assert 'violates PodSecurity "restricted' in explained(plain, "pods_refused").message
    platform.batchyard("wait", "plain").refused("cannot run as things are", status=1)
