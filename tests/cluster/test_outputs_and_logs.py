"""Progress bars, a team's stores and outputs, on the real control plane."""

import os
import select
import stat

from batchyard import JobRequest
from support.commands import PATIENCE_SECONDS, files_in, finish
from support.local_platform import TEAM_A, TEAM_B, gate
from support.market import write_prices


def read_until(process, ending):
    seen = b""
    while not seen.endswith(ending):
        assert select.select([process.stdout], [], [], PATIENCE_SECONDS)[0], seen
        chunk = os.read(process.stdout.fileno(), 4096)
        assert chunk, seen
        seen += chunk
    return seen


def test_follow_shows_a_progress_bar_before_its_line_ends(idle, tmp_path):
    steps = [r"printf 'start\n\r1 of 2'", gate(tmp_path / "1"), r"printf '\r2 of 2'"]
    name = idle.submit("; ".join([*steps, gate(tmp_path / "2"), "printf ' done'"]))
    follower = idle.start("logs", name, "--follow")
    try:
        assert read_until(follower, b"1 of 2") == b"start\n\r1 of 2"
        (tmp_path / "1").touch()
        assert read_until(follower, b"2 of 2") == b"\r2 of 2"
        (tmp_path / "2").touch()
        assert finish(follower).ok().out == " done"
    finally:
        follower.kill()
    assert list(idle.client().job(name).logs()) == ["start", "\r1 of 2\r2 of 2 done"]


def test_a_long_line_arrives_whole(idle):
    script = "import sys; sys.stdout.write(('\\r' + '#' * 99) * 200_000)"
    job = idle.client().submit(JobRequest(command=["python", "-c", script]))
    assert list(map(len, job.logs(follow=True))) == [20_000_000]
    assert list(map(len, job.logs())) == [20_000_000]


def test_the_teams_stores_are_closed_to_other_users(idle):
    stores = idle.layout.stores
    assert stat.S_IMODE(stores.stat().st_mode) == 0o700
    stores.chmod(0o755)
    idle.batchyard("jobs", "--team", TEAM_A).ok()
    assert stat.S_IMODE(stores.stat().st_mode) == 0o700


def test_a_report_spares_the_teams_prices(idle):
    prices = write_prices(idle.layout.stores / TEAM_B / "data" / "prices" / "spared.csv")
    try:
        before = files_in(prices.parent)
        outcome = idle.batchyard("risk", "run", "--team", TEAM_B, "--report", prices)
        outcome.refused("would overwrite the input")
        assert files_in(prices.parent) == before
        assert idle.client(TEAM_B).jobs() == []
    finally:
        prices.unlink()
