"""`local up` never deletes a job, or changes a quota, by a slip."""

import shutil

from support import REPOSITORY
from support.local_platform import TEAM_B, copy_of_blueprint, replace_in, wait_until_state


def cpu_quota(platform):
    return platform.client(TEAM_B).team.quota["on-demand"]["cpu"]


def test_the_platform_keeps_to_its_blueprint_from_any_folder(platform, tmp_path):
    replace_in(platform.blueprint.tfvars, "cpu = 8", "cpu = 20")
    platform.batchyard("local", "up").ok()
    for elsewhere in (tmp_path, REPOSITORY):
        said = platform.batchyard("local", "up", cwd=elsewhere).ok().err
        assert f"keeps to its blueprint, {platform.blueprint.folder}" in said
        assert cpu_quota(platform) == 20

    job = platform.hold(TEAM_B, name="large", cpu="20")
    wait_until_state(job, "running")
    other = copy_of_blueprint(tmp_path / "other").folder
    platform.batchyard("local", "up", cwd=other).refused(
        "would change the quotas of 1 unfinished job: hpc-team-b/large", "--allow-removal"
    )
    assert (cpu_quota(platform), job.status().state) == (20, "running")
    job.cancel()


def test_a_blueprint_that_has_moved_is_asked_for(platform, tmp_path):
    before, folder = cpu_quota(platform), platform.blueprint.folder
    shutil.move(folder, tmp_path / "moved")
    try:
        platform.batchyard("local", "up", cwd=tmp_path).refused(f"set up from {folder}")
    finally:
        shutil.move(tmp_path / "moved", folder)
    assert cpu_quota(platform) == before


def test_renaming_a_team_names_the_jobs_that_it_would_delete(platform):
    job = platform.hold(TEAM_B, name="precious")
    wait_until_state(job, "running")
    [pod] = job.pods()
    tfvars = platform.blueprint.tfvars
    tfvars.write_text(tfvars.read_text().replace(TEAM_B, "quants"))

    platform.batchyard("local", "up").refused("hpc-team-b/precious", "--allow-removal")
    assert [it["metadata"]["uid"] for it in job.pods()] == [pod["metadata"]["uid"]]
    assert job.status().state == "running"

    platform.batchyard("local", "up", "--allow-removal").ok()
    assert platform.batchyard("jobs", "--json").json["jobs"] == []
    platform.batchyard("submit", "--team=quants", "--wait", "--", "true").ok()
