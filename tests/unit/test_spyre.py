"""Spyre's objects, and the choices that `accelerators render` refuses."""

from dataclasses import replace

import pytest
import yaml

from batchyard import InputError
from batchyard.accelerators.rendering import SpyreOptions, render_spyre
from batchyard.teams.accelerator import Accelerator
from support.commands import batchyard

ENTRY = Accelerator(
    name="cards",
    description='yes: "no"\n---\nkind: Secret # \x1b',
    resource="ibm.com/spyre_pf_tier0",
    per_node=4,
    node_labels={},
    node_taints=[],
    monitor=["aiu-smi"],
    index_variable=None,
    scheduler_name=None,
    operator="spyre",
    compute_class=None,
    nics=None,
    spoofed_nodes=None,
)
WITH_SCHEDULER = replace(ENTRY, scheduler_name="spyre-scheduler")
TEAMS = {name: {"namespace": f"{name}-test", "local_queue": f"lq-{name}"} for name in ("b", "a")}


def rendered(entry=ENTRY, team=None, **options):
    return render_spyre(entry, TEAMS, SpyreOptions(**options), team=team)


def test_the_objects_come_in_the_order_of_installing():
    result = rendered()
    assert list(yaml.safe_load_all(result.as_yaml())) == result.objects
    assert [body["kind"] for body in result.objects] == [
        *["Namespace", "OperatorGroup", "Subscription"] * 4,
        *["NodeFeatureDiscovery", "SpyreClusterPolicy", "HardwareProfile", "HardwareProfile"],
    ]
    subscriptions = [body["spec"] for body in result.objects[2:12:3]]
    assert [(it["name"], it.get("channel"), it["source"]) for it in subscriptions] == [
        ("openshift-cert-manager-operator", "stable-v1", "redhat-operators"),
        ("nfd", "stable", "redhat-operators"),
        ("openshift-secondary-scheduler-operator", None, "redhat-operators"),
        ("spyre-operator", "stable-v1.4", "certified-operators"),
    ]
    assert ["spec" in group for group in result.objects[1:12:3]] == [True, True, True, False]


def test_a_profile_has_the_entrys_resource_and_the_teams_queue():
    [profile] = rendered(team="b", steps=["profiles"]).objects
    assert profile["metadata"]["namespace"] == "b-test"
    assert profile["spec"]["scheduling"] == {"type": "Queue", "kueue": {"localQueueName": "lq-b"}}
    cards = profile["spec"]["identifiers"][-1]
    assert (cards["identifier"], cards["maxCount"]) == ("ibm.com/spyre_pf_tier0", 4)


def test_installed_operators_get_no_second_operator_group():
    objects = rendered(steps=["operators"], installed=["cert-manager", "nfd"]).objects
    assert [it["metadata"]["name"] for it in objects if it["kind"] == "OperatorGroup"] == [
        "openshift-secondary-scheduler-operator",
        "spyre-operator",
    ]


@pytest.mark.parametrize(
    ("entry", "scheduler", "is_spyres", "setting"),
    [
        (ENTRY, None, False, None),
        (WITH_SCHEDULER, None, True, None),
        (ENTRY, "spyre", True, "spyre-scheduler"),
        (WITH_SCHEDULER, "default", False, "default-scheduler"),
        (replace(ENTRY, scheduler_name="default-scheduler"), "default", False, None),
    ],
)
def test_the_scheduler_follows_the_entry_or_warns(entry, scheduler, is_spyres, setting):
    result = rendered(entry, scheduler=scheduler, steps=["policy"])
    [policy] = result.objects
    assert policy["spec"]["experimentalMode"] == ["externalDeviceReservation"] * is_spyres
    assert ("scheduler" in policy["spec"]) == is_spyres
    line = f'accelerators = {{ cards = {{ scheduler_name = "{setting}" }} }}'
    assert [line in warning for warning in result.warnings] == [True] * bool(setting)


def test_modes_add_to_the_schedulers_own():
    modes = ["pseudoDevice", "externalDeviceReservation", "pseudoDevice"]
    result = rendered(WITH_SCHEDULER, modes=modes, steps=["policy"])
    assert result.objects[0]["spec"]["experimentalMode"] == modes[1:]
    assert "fake cards" in result.warnings[0]


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"scheduler": "default", "modes": ["perDeviceAllocation"]}, "but --scheduler chooses"),
        ({"scheduler": "default", "modes": ["externalDeviceReservation"]}, "but --scheduler"),
        ({"modes": ["topologyAwareAllocation"]}, "but the scheduler_name of cards chooses"),
        ({"modes": ["fast"]}, "--mode cannot be 'fast'"),
        ({"scheduler": ""}, "--scheduler cannot be ''"),
        ({"steps": ["2"]}, "--step cannot be '2'"),
        ({"installed": ["kueue"]}, "--installed cannot be 'kueue'"),
        ({"team": "c"}, "no team 'c'. The teams are: a, b."),
    ],
)
def test_bad_choices_are_refused(options, phrase):
    with pytest.raises(InputError, match=phrase):
        rendered(**options)


@pytest.mark.slow
def test_a_refusal_leaves_the_file_alone(tmp_path):
    out = tmp_path / "kept.yaml"
    out.write_text("mine")
    command = ["accelerators", "render", "t4", "--out", out, "--scheduler", "spyre"]
    batchyard(*command, cwd=tmp_path).refused("--scheduler is for Spyre, and not for t4")
    batchyard(*command[:4], out / "below.yaml").refused("kept.yaml is not a folder")
    batchyard(*command[:4], tmp_path).refused("is not a file")
    assert out.read_text() == "mine"
