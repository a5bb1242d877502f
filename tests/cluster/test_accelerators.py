"""Jobs that ask for an accelerator by name, through real Kueue and the real scheduler."""

import pytest

from batchyard import BatchyardError, InputError, JobRequest
from batchyard.kube.api import KUEUE_VERSION, path_of
from support import REPOSITORY
from support.commands import eventually
from support.local_platform import (
    TEAM_A,
    TEAM_B,
    container,
    explained,
    gate,
    job_body,
    namespace_of,
    wait_until_state,
)

B200_NODES = {"cloud.google.com/compute-class": "b200"}


def in_namespace(platform, api_version, plural, team=TEAM_A):
    return platform.api.items(path_of(api_version, plural, namespace_of(team)))


def used(platform, team=TEAM_A):
    [queue] = platform.client(team).queues()
    return {
        (it.flavor, it.resource): it.used
        for it in queue.resources
        if "/" in it.resource and it.used
    }


def allocated_nics(platform, team=TEAM_A):
    claims = in_namespace(platform, "resource.k8s.io/v1", "resourceclaims", team)
    return [
        (it["pool"], it["device"])
        for claim in claims
        for it in claim["status"].get("allocation", {}).get("devices", {}).get("results", [])
    ]


def wait_until_short_of_b200(job):
    short_of = explained(job, "behind_others").short_of
    assert {it.flavor for it in short_of} == {"b200"}


def claiming(template, **limits):
    resources = {"limits": {"cpu": "1", "memory": "64Mi", **limits}, "claims": [{"name": "nics"}]}
    return job_body(
        "claiming",
        containers=[container("true", resources=resources)],
        resourceClaims=[{"name": "nics", **template}],
        nodeSelector=B200_NODES,
    )


@pytest.mark.parametrize(
    ("wanted", "flavor", "amounts", "nics"),
    [
        ("b200", "b200", {"nvidia.com/gpu": 8, "mrdma.google.com/nic": 8}, 8),
        ("tpu-v6e:4", "tpu-v6e", {"google.com/tpu": 4, "netdev.google.com/nic": 2}, 2),
        ("spyre:2", "spyre", {"ibm.com/spyre_pf": 2}, 0),
    ],
)
def test_a_job_is_counted_and_bound_to_its_devices(idle, tmp_path, wanted, flavor, amounts, nics):
    job = idle.client().job(idle.submit(gate(tmp_path / "go"), "--accelerator", wanted))
    wait_until_state(job, "running")
    node_name = job.pods()[0]["spec"]["nodeName"]
    labels = idle.api.get(path_of("v1", "nodes", name=node_name))["metadata"]["labels"]
    assert node_name.split(".")[0] == f"local-{flavor}"
    assert labels["batchyard/spoofed"] == "true"
    assert [pool for pool, _ in allocated_nics(idle)] == [node_name] * nics
    expected = {(flavor, resource): amount for resource, amount in amounts.items()}
    eventually(lambda: used(idle) == expected, "Kueue counts the devices and the NICs")
    (tmp_path / "go").touch()
    assert job.wait().state == "succeeded"


def test_a_gpu_job_runs_on_spot_only_if_it_asks(idle):
    requests = [JobRequest(command=["true"], accelerator="t4", spot=it) for it in (True, False)]
    jobs = list(map(idle.client().submit, requests))
    assert [job.wait(timeout=60).flavors for job in jobs] == [["t4-spot"], ["t4"]]
    assert [job.pods()[0]["spec"]["nodeName"] for job in jobs] == ["local-t4.spot", "local-t4"]


def test_a_job_over_the_quota_waits_for_its_device_and_then_runs(idle, tmp_path):
    first = idle.submit(gate(tmp_path / "go"), "--accelerator=b200", "--completions=2")
    eventually(lambda: len(set(allocated_nics(idle))) == 16, "each pod has a node's NICs")
    borrower = idle.client(TEAM_B).submit(JobRequest(command=["true"], accelerator="b200"))
    wait_until_short_of_b200(borrower)
    assert borrower.pods() == []
    (tmp_path / "go").touch()
    assert idle.client().job(first).wait().state == borrower.wait().state == "succeeded"


def test_a_manifest_that_selects_the_compute_class_is_not_given_another_gpu(idle):
    wait_until_state(idle.hold(accelerator="b200", completions=2), "running")
    resources = {"limits": {"cpu": "1", "memory": "64Mi", "nvidia.com/gpu": "1"}}
    main = container("true", resources=resources)
    idle.apply(job_body("one-gpu", containers=[main], nodeSelector=B200_NODES))
    job = idle.client().job("one-gpu")
    eventually(lambda: job.why().message, "Kueue has tried it")
    wait_until_short_of_b200(job)


@pytest.mark.parametrize(
    ("request_", "problem"),
    [
        ({"accelerator": "b200:2"}, "comes by the node"),
        ({"accelerator": "b200", "spot": True}, "are not Spot"),
        ({"accelerator": "b200", "completions": 3, "parallelism": 3}, "can never fit"),
    ],
)
def test_what_no_node_could_give_is_refused_at_once(platform, request_, problem):
    with pytest.raises(InputError, match=problem):
        platform.client().submit(JobRequest(command=["true"], **request_))


def test_a_pod_cannot_span_nodes(platform):
    body = claiming({"resourceClaimTemplateName": "b200-nics"}, **{"nvidia.com/gpu": "16"})
    with pytest.raises(InputError, match="a node of b200 has 8"):
        platform.client().submit_manifests([body])


@pytest.mark.parametrize(
    ("template", "limits"),
    [
        ({"resourceClaimTemplateName": "b200-nics"}, {}),
        ({"resourceClaimTemplateName": "tpu-v6e-nics"}, {"nvidia.com/gpu": "8"}),
        ({"resourceClaimTemplateName": "mine"}, {"nvidia.com/gpu": "8"}),
        ({"resourceClaimName": "b200-nics"}, {"nvidia.com/gpu": "8"}),
    ],
)
def test_only_the_platforms_templates_can_be_claimed_and_with_their_device(
    platform, template, limits
):
    with pytest.raises(BatchyardError, match=r"the template b200-nics goes with nvidia\.com/gpu"):
        platform.client().submit_manifests([claiming(template, **limits)])


def test_a_team_cannot_swap_a_template_even_with_the_right_to(platform):
    where = f"--namespace={namespace_of(TEAM_A)}"
    role = "create role claims --verb=* --resource=resourceclaimtemplates"
    binding = f"create rolebinding claims --role=claims --group={TEAM_A}@example.com"
    for command in (role, binding):
        platform.kubectl(where, *command.split(), team=None).ok()
    answer = platform.kubectl("delete", "resourceclaimtemplate", "b200-nics")
    platform.kubectl(where, "delete", "role,rolebinding", "claims", team=None).ok()
    assert "The platform owns the claim templates" in answer.err


@pytest.mark.parametrize("name", ["b200", "tpu-v6e"])
def test_an_example_is_what_the_catalogue_gives_and_is_scheduled(idle, name):
    client = idle.client()
    [job] = client.submit_manifests([REPOSITORY / f"6-appsource/manifests/{name}-model.yaml"])
    made = client.submit(JobRequest(command=["true"], accelerator=name), dry_run=True)
    pod, wanted = (it.manifest["spec"]["template"]["spec"] for it in (job, made))
    assert pod["nodeSelector"] == wanted["nodeSelector"]
    assert pod["resourceClaims"] == wanted["resourceClaims"]
    assert client.team.api.warnings == {}
    eventually(lambda: any("nodeName" in it["spec"] for it in job.pods()), "it is bound")
    assert job.pods()[0]["spec"]["nodeName"].startswith(f"local-{name}")
    [workload] = in_namespace(idle, KUEUE_VERSION, "workloads")
    assert name in workload["status"]["admission"]["podSetAssignments"][0]["flavors"].values()


def test_list_shows_the_catalogue_or_what_the_cluster_offers(platform):
    def listed(*options):
        found = platform.batchyard("accelerators", "list", "--json", *options).json["accelerators"]
        return {it["name"]: it["has_quota"] for it in found}

    offered = dict.fromkeys(["b200", "mi300x", "spyre", "t4", "tpu-v6e"], True)
    assert listed("--team", TEAM_B) == offered
    assert listed() == offered | dict.fromkeys(["a100", "h100", "l4"], False)
