"""Which roots are planned again, with real Terraform on a blueprint of three roots."""

from batchyard.blueprint.tree import TFVARS, Blueprint
from batchyard.cloud.offline import plan_offline
from batchyard.cloud.roots import Selection
from support.small_blueprint import FIRST, write_small_blueprint


def test_a_root_is_planned_again_only_if_it_is_asked_for_or_may_differ(tmp_path):
    write_small_blueprint(tmp_path)
    blueprint = Blueprint(tmp_path)
    cache = blueprint.work_folder / "offline"

    def written():
        return {(path.name[0], path.stat().st_mtime_ns) for path in cache.glob("*")}

    def plan_stage_5():
        """The stages that were planned, and whether the team's bucket may be deleted."""
        before = written()
        [summary], _ = plan_offline(blueprint, Selection(stage="5"))
        [bucket] = [it for it in summary.plan.changes if it["type"] == "google_storage_bucket"]
        stages = "".join(sorted(stage for stage, _ in written() - before))
        return stages, bucket["change"]["after"]["deletion_policy"]

    assert plan_stage_5() == ("145", "PREVENT")
    assert {path.stat().st_mode & 0o777 for path in cache.iterdir()} == {0o600}
    assert plan_stage_5() == ("5", "PREVENT")

    # Stage 4's files are as they were, and its contract is not.
    (tmp_path / FIRST / TFVARS).write_text("delete_data = true\n")
    assert plan_stage_5() == ("145", "DELETE")

    # One is cut short. The other can be neither read nor written.
    first, factory, _ = sorted(cache.iterdir())
    first.write_bytes(first.read_bytes()[:-1])
    factory.unlink()
    (factory / "in the way").mkdir(parents=True)
    assert plan_stage_5() == ("15", "DELETE")
