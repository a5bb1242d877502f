"""plan, apply, output and destroy, with real Terraform and fake-gcs-server."""

import json

import pytest

from support.cloud_build import terraform_environment
from support.cloud_plans import sources_of
from support.commands import batchyard, run
from support.small_blueprint import FACTORY, FIRST, TEAM, state_bucket, write_small_blueprint


@pytest.fixture
def deploy(emulator, tmp_path):
    write_small_blueprint(tmp_path / "it's mine")

    def deploy(*arguments, stdin="", **environment):
        environment = emulator.environment | environment
        return batchyard(*arguments, cwd=deploy.folder, env=environment, stdin=stdin)

    deploy.folder = tmp_path / "it's mine"
    return deploy


def counts(report, verb):
    return {root["root"]: root[verb] for root in report["roots"]}


def test_from_nothing_to_applied_and_back(deploy, emulator, tmp_path):
    first_state = deploy.folder / FIRST / "terraform.tfstate"
    team_tfvars = deploy.folder / TEAM / "terraform.tfvars"
    deploy("apply").refused("Nobody answered", "--yes")
    assert emulator.buckets() == set()

    # A taken name fails the first apply halfway, when there is no bucket for its state yet.
    emulator.client.create_bucket("small-contracts")
    deploy("apply", "--yes").refused("small-contracts", "Run the command again", status=1)
    assert state_bucket(FIRST) in first_state.read_text()
    emulator.client.bucket("small-contracts").delete()

    resumed = deploy("apply", stdin="yes\nno\n").refused(f"Stopped before {FACTORY}", status=1)
    assert f"{FIRST}: 2 to add" in resumed.err
    assert not first_state.exists()
    moved = json.loads(emulator.objects(state_bucket(FIRST))["default.tfstate"])
    assert moved["outputs"]["buckets"]["value"] == sorted(emulator.buckets())

    planned = deploy("plan", "--json").json
    assert counts(planned, "add") == {FIRST: 0, FACTORY: 4, TEAM: 4}
    assert [bool(root["basis"]) for root in planned["roots"]] == [False, False, True]
    deploy("apply", "--saved", "--yes").refused(f"no saved plan for {TEAM}")
    assert state_bucket(TEAM) in emulator.buckets()

    team_tfvars.write_text('more_buckets = ["small-extra"]\n')
    lookup = 'data "google_storage_bucket_objects" "own" { bucket = "small-contracts" }\n'
    (deploy.folder / TEAM / "lookup.tf").write_text(lookup)
    # A variable in the user's shell is not one of the blueprint's files.
    applied = deploy("apply", "5", "--json", stdin="all\n", TF_VAR_delete_data="nonsense")
    assert counts(applied.json, "add") == {TEAM: 5}
    assert f"{TEAM} needs the network, so it is not checked" in applied.err
    (deploy.folder / TEAM / "lookup.tf").unlink()
    outputs = deploy("output", "--team=quants", "--json").json["outputs"]
    assert outputs[TEAM]["buckets"] == ["small-extra", "small-prices"]
    bare = f"terraform -chdir={TEAM} init >&2 && terraform -chdir={TEAM} output -json buckets"
    environment = terraform_environment(tmp_path / "mirror") | emulator.environment
    assert (
        run("sh", "-c", bare, cwd=deploy.folder, env=environment).json == outputs[TEAM]["buckets"]
    )

    emulator.put("gs://small-prices/AAA.csv", "kept")
    everything = emulator.buckets()
    team_tfvars.unlink()
    deploy("apply", "5", "--yes").refused("would delete what holds data", '["small-extra"]')
    team_tfvars.write_text('more_buckets = ["small-extra"]\n')
    deploy("destroy", "1", "--yes").refused(f"{TEAM} is applied")
    assert emulator.buckets() == everything

    destroyed = deploy("destroy", "--yes", "--json").json
    assert counts(destroyed, "destroy") == {TEAM: 2, FACTORY: 2, FIRST: 3}
    assert emulator.buckets() == everything - {"small-contracts"}
    assert emulator.objects("small-prices") == {"AAA.csv": b"kept"}

    # What stayed is still in the state, so this needs no import.
    (deploy.folder / FIRST / "terraform.tfvars").write_text("delete_data = true\n")
    assert counts(deploy("apply", "--yes", "--json").json, "add") == {FIRST: 3, FACTORY: 2, TEAM: 2}
    deploy("destroy", "--yes").ok()
    assert emulator.buckets() == set()
    assert json.loads(first_state.read_text())["resources"] == []


def test_a_state_that_could_not_be_saved_stops_everything(deploy, emulator):
    (deploy.folder / FIRST / "errored.tfstate").write_text("{}")
    deploy("apply", "1", "--yes").refused("could not save its state", "state push", status=1)
    assert emulator.buckets() == set()


def test_a_first_state_on_another_machine_is_not_started_again(deploy, emulator):
    emulator.client.create_bucket(state_bucket(FIRST))
    deploy("apply", "1", "--yes").refused("a first apply did not finish")
    assert emulator.objects(state_bucket(FIRST)) == {}


def test_examples_stop_an_apply_before_it_starts(shipped, emulator):
    before = sources_of(shipped.blueprint)
    command = ["apply", "1", "--env=shared", "--yes"]
    refused = batchyard(*command, cwd=shipped.blueprint.folder, env=emulator.environment)
    refused.refused('platform.folder_id is still the placeholder "folders/000000000000"')
    assert (emulator.buckets(), sources_of(shipped.blueprint)) == (set(), before)
