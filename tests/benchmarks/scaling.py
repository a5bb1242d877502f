"""How the commands' cost grows with teams and with jobs."""

import statistics
import sys
from concurrent.futures import ThreadPoolExecutor

from batchyard.kube.api import KUEUE_VERSION, path_of
from batchyard.kube.waiting import wait_until
from benchmarks.measuring import cost_of, heading, line, scratch_platform
from support.commands import BATCHYARD
from support.local_platform import TEAM_B, job_body, namespace_of


def starting_up():
    heading("Starting a command; median of 15")
    for name, command in [
        ("baseline: python -c pass", [sys.executable, "-c", "pass"]),
        ("batchyard --help", [BATCHYARD, "--help"]),
    ]:
        line(name, f"{statistics.median(cost_of(*command).seconds for _ in range(15)):5.2f} s")


def many_teams():
    heading("batchyard local up: with an empty home, and then with nothing to change")
    for count in (2, 50):
        teams = [f"team-{number}" for number in range(count)]
        groups = ", ".join(f'{team} = "{team}@example.com"' for team in teams)
        quotas = ", ".join(
            f'{it} = {{ on-demand = {{ cpu = 1, memory = "1Gi" }} }}' for it in teams
        )
        with scratch_platform() as platform:
            blueprint = platform.blueprint
            blueprint.tfvars.write_text(f"namespace_ids = {{{groups}}}\nquotas = {{{quotas}}}\n")
            first, again = (
                cost_of(BATCHYARD, "local", "up", env=platform.environment, cwd=blueprint.folder)
                for _ in range(2)
            )
        name = f"{'baseline: ' if count == 2 else ''}{count} teams"
        line(name, f"{first.seconds:5.1f} s  {again.seconds:5.1f} s")


def add_waiting_jobs(platform, numbers):
    """Each is too large to be admitted. Returns once Kueue has said so of all."""
    jobs = path_of("batch/v1", "jobs", namespace_of(TEAM_B))
    bodies = (job_body(f"job-{n}", team=TEAM_B, spec={"parallelism": 99}) for n in numbers)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda body: platform.api.create(jobs, body), bodies))
    workloads = path_of(KUEUE_VERSION, "workloads")

    def are_all_judged():
        conditions = (
            it.get("status", {}).get("conditions", []) for it in platform.api.items(workloads)
        )
        judged = sum(any(it["type"] == "QuotaReserved" for it in each) for each in conditions)
        return judged == numbers.stop

    assert wait_until(are_all_judged, seconds=1800, interval=10)


def long_listings():
    heading("Listing waiting jobs: time and peak memory; median of 3")
    with scratch_platform() as platform:
        platform.batchyard("local", "up").ok()
        kubectl = [
            platform.layout.user_programs / "kubectl",
            f"--kubeconfig={platform.layout.team_kubeconfig(TEAM_B)}",
        ]
        for numbers in (range(500), range(500, 5000)):
            add_waiting_jobs(platform, numbers)
            for name, command in [
                (
                    "baseline: kubectl get jobs,workloads -o json",
                    [*kubectl, "get", "jobs,workloads", "-ojson"],
                ),
                ("batchyard jobs", [BATCHYARD, "jobs"]),
            ]:
                costs = [cost_of(*command, env=platform.environment) for _ in range(3)]
                seconds = statistics.median(cost.seconds for cost in costs)
                megabytes = statistics.median(cost.megabytes for cost in costs)
                line(f"{name}, {numbers.stop:,} Jobs", f"{seconds:5.1f} s  {megabytes:5.0f} MB")


if __name__ == "__main__":
    starting_up()
    many_teams()
    long_listings()
