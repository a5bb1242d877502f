"""`batchyard queues`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from batchyard.cli.common.options import AsJson, Context, Env, Kubeconfig, TeamFilter, connected
from batchyard.cli.common.output import show, show_json, show_table, tell

if TYPE_CHECKING:
    from batchyard import QueueStatus


def queues(
    team: TeamFilter = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Show each team's quota, usage, borrowing and pending jobs."""
    statuses = connected(team, kubeconfig, context, env).queues()
    if as_json:
        show_json({"queues": [asdict(status) for status in statuses]})
        return
    teams = [(it.team, it.local_queue, str(it.admitted), str(it.pending)) for it in statuses]
    show_table([("TEAM", "QUEUE", "ADMITTED", "WAITING"), *teams], right=(2, 3))
    show()
    headings = ("TEAM", "FLAVOR", "RESOURCE", "QUOTA", "USED", "BORROWED", "BORROWING LIMIT")
    show_table([headings, *(row for it in statuses for row in _uses(it))], right=range(3, 7))
    for status in statuses:
        if not status.active:
            tell(f"Warning: the queue of {status.team} admits nothing. {status.message}")


def _uses(status: "QueueStatus") -> Iterator[tuple[str, ...]]:
    from batchyard.teams.quotas import spelled

    for use in status.resources:
        # Every team has disk quota for Autopilot's sake, and few jobs ask for it.
        if use.resource != "ephemeral-storage" or use.used:
            amounts = (use.quota, use.used, use.borrowed, use.borrowing_limit)
            cells = ["none" if it is None else spelled(use.resource, it) for it in amounts]
            yield status.team, use.flavor, use.resource, *cells
