"""What `accelerators render` gives, before the real API server."""

import copy
import json

import pytest
import yaml

from batchyard.accelerators.planned import planned_catalogue
from batchyard.accelerators.rendering import SpyreOptions, render_planned, render_spyre
from batchyard.accelerators.spyre import requirements as spyre
from batchyard.kube.api import ApiError
from support.crds import added, create, minimal_crds, served, vendors_crds
from support.local_platform import TEAM_A, TEAM_B, add_accelerators, copy_of_blueprint, namespace_of

RESERVATION = "projects/shared-capacity/reservations/big-one"


@pytest.fixture(scope="module")
def catalogue(platform):
    return planned_catalogue(platform.blueprint)


@pytest.fixture(scope="module")
def namespaces(platform):
    """A dry run makes none, and refuses an object whose namespace is missing."""
    names = [operator.namespace for operator in spyre.OPERATORS.values()]
    bodies = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": it}} for it in names]
    with added(platform.api, bodies):
        yield


@pytest.fixture(scope="module")
def reserved(platform, tmp_path_factory):
    blueprint = copy_of_blueprint(tmp_path_factory.mktemp("reserved"))
    # Terraform reads this as no change to the entry.
    add_accelerators(blueprint, "b200 = null")
    arguments = ["render", "b200", "--team", TEAM_B, "--reservation", RESERVATION, "--json"]
    return platform.batchyard("accelerators", *arguments, cwd=blueprint.folder).json["objects"]


def dry_run(platform, text):
    options = ["--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict"]
    return platform.kubectl("apply", *options, "-f", "-", stdin=text, team=None)


def test_one_teams_objects_with_a_reservation(reserved):
    by_kind = {body["kind"]: body for body in reserved}
    assert len(reserved) == len(by_kind) == 3
    assert by_kind["ResourceFlavor"]["metadata"]["name"] == "b200"
    assert by_kind["ResourceClaimTemplate"]["metadata"]["namespace"] == namespace_of(TEAM_B)
    [priority] = by_kind["ComputeClass"]["spec"]["priorities"]
    assert priority["reservations"] == {
        "affinity": "Specific",
        "specific": [{"name": "big-one", "project": "shared-capacity"}],
    }


@pytest.mark.usefixtures("namespaces")
def test_a_new_cluster_takes_spyre_step_by_step(platform, catalogue, tmp_path):
    out = tmp_path / "spyre.yaml"
    outcome = platform.batchyard("accelerators", "render", "spyre", "--out", out).ok()
    assert f"Wrote 16 objects to {out}." in outcome.out
    assert "operators, discovery, policy, profiles" in outcome.err
    profiles = list(yaml.safe_load_all(out.read_text()))[-2:]
    assert [
        (it["metadata"]["namespace"], it["spec"]["scheduling"]["kueue"]) for it in profiles
    ] == [(namespace_of(team), {"localQueueName": f"lq-{team}"}) for team in (TEAM_A, TEAM_B)]

    first = render_spyre(
        catalogue.entries["spyre"], catalogue.teams, SpyreOptions(steps=["operators"])
    )
    of_openshift = [it for it in minimal_crds() if it["spec"]["group"] == "operators.coreos.com"]
    with served(platform.api, of_openshift):
        assert 'no matches for kind "SpyreClusterPolicy"' in dry_run(platform, out.read_text()).err
        assert len(dry_run(platform, first.as_yaml()).ok().out.splitlines()) == 12


@pytest.mark.usefixtures("namespaces")
class TestAgainstTheVendorsCrds:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def _kinds(platform):
        with served(platform.api, vendors_crds()):
            yield

    @pytest.fixture
    def renderings(self, catalogue):
        choices = [
            SpyreOptions(scheduler="default"),
            SpyreOptions(scheduler="spyre"),
            SpyreOptions(scheduler="spyre", modes=spyre.MODES, steps=["policy"]),
        ]
        return [
            *(render_planned(it, catalogue.teams, team=None) for it in catalogue.objects.values()),
            *(render_spyre(catalogue.entries["spyre"], catalogue.teams, it) for it in choices),
        ]

    def test_every_object_is_valid(self, platform, catalogue, renderings, reserved):
        assert set(catalogue.objects) == set(catalogue.entries)
        texts = [*(it.as_yaml() for it in renderings), yaml.safe_dump_all(reserved)]
        outcome = dry_run(platform, "---\n".join(texts)).ok()
        objects = [*(body for it in renderings for body in it.objects), *reserved]
        assert (len(outcome.out.splitlines()), outcome.err) == (len(objects), "")

    def test_a_wrong_field_fails_in_every_kind(self, platform, renderings):
        by_kind = {body["kind"]: body for it in renderings for body in it.objects}
        assert len(by_kind) == 9
        planted = [it | {"spec": it.get("spec", {}) | {"planted": 1}} for it in by_kind.values()]
        outcome = dry_run(platform, "\n".join(map(json.dumps, planted)))
        assert (outcome.status, outcome.out) == (1, "")
        assert outcome.err.count(".spec.planted: field not declared") == len(planted)

    def test_the_vendors_own_rules_are_in_force(self, platform, renderings):
        profile = copy.deepcopy(renderings[-2].objects[-1])
        profile["spec"]["scheduling"]["type"] = "Node"
        with pytest.raises(ApiError, match="When schedulingType is 'Node'"):
            create(platform.api, profile, dryRun="All")
