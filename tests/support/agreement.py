"""Doing on the local platform what a rehearsal did, one step at a time, to compare the decisions.

A step is one submission or one end. The cases run side by side, each in a cohort of its own.
"""

import bisect
import copy
import threading
import time
from collections import defaultdict

from batchyard.jobs.status.kueue_workload import is_never_admitted
from batchyard.kube.api import KUEUE_VERSION, condition_of, has_condition, path_of
from batchyard.kube.outages import Outage
from batchyard.kube.waiting import wait_until
from batchyard.kube.watching import changes_of
from batchyard.usage.rehearsal.queues import with_defaults
from support.settling import REST_SECONDS

PREEMPTED = "preempted"


def steps_of(case, outcome):
    """Each as what to do, the job, and the engine's decisions after it. Until two fall together."""
    spans = outcome.spans.to_pylist()
    causes = [
        (wish.submitted, "refuse" if job in outcome.unplaced else "submit", job)
        for job, wish in enumerate(case.wishes)
    ]
    causes = sorted(causes + [(it["end"], "end", it["job"]) for it in spans if not it["preempted"]])
    times = [at for at, *_ in causes]
    steps = [(action, case.wishes[job], []) for _, action, job in causes]
    decisions = [(it["start"], it["job"], it["flavor"]) for it in spans]
    decisions += [(it["end"], it["job"], PREEMPTED) for it in spans if it["preempted"]]
    for at, job, what in sorted(decisions):
        steps[bisect.bisect_right(times, at) - 1][2].append((case.wishes[job].name, what))
    close = (at for at in range(len(times) - 1) if times[at + 1] - times[at] < REST_SECONDS)
    return steps[: next(close, len(steps))]


class Decisions:
    """Every admission and preemption on the cluster, by case, in the order in which they came."""

    def __init__(self, api):
        self.by_case = defaultdict(list)
        # By namespace and job. Listing them would take a tenth of the API server's time.
        self.workloads = {}
        self.is_over = False
        changes = changes_of(api, path_of(KUEUE_VERSION, "workloads"), Outage())
        next(changes)
        threading.Thread(target=self._follow, args=[changes], daemon=True).start()

    def _follow(self, changes):
        last = {}
        while not self.is_over:
            change = next(changes)
            for workload in change.present:
                metadata, what = workload["metadata"], _decision_in(workload)
                if what and what != last.get(metadata["uid"]):
                    last[metadata["uid"]] = what
                    case = metadata["namespace"].partition("-of-")[2]
                    self.by_case[case].append((_job_of(workload)[1], what))
            present = {_job_of(it): it for it in change.present}
            gone = {*self.workloads} if change.is_listing else {*map(_job_of, change.deleted)}
            self.workloads.update(present)
            for job in gone - present.keys():
                self.workloads.pop(job, None)


def _job_of(workload):
    metadata = workload["metadata"]
    return metadata["namespace"], metadata["ownerReferences"][0]["name"]


def _decision_in(workload):
    if has_condition(workload, "Evicted"):
        return condition_of(workload, "Evicted")["reason"].lower()
    if has_condition(workload, "QuotaReserved"):
        return max(workload["status"]["admission"]["podSetAssignments"][0]["flavors"].values())
    return None


def make_queues(api, queues, suffix):
    """Stage 3's own, with `suffix` on their names, cohort and namespaces."""
    for cluster_queue, local_queue in zip(queues.cluster_queues, queues.local_queues, strict=True):
        team = cluster_queue["metadata"]["labels"]["batchyard/team"]
        name = f"{team}-of-{suffix}"
        spec = copy.deepcopy(cluster_queue["spec"]) | {"namespaceSelector": {}}
        spec["cohortName"] = f"cohort-of-{suffix}"
        api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        stored = api.apply(cluster_queue | {"metadata": {"name": name}, "spec": spec})
        # The server also respells amounts, as 0Gi to 0.
        assert stored["spec"] | {"resourceGroups": spec["resourceGroups"]} == with_defaults(spec)
        metadata = {"name": local_queue["metadata"]["name"], "namespace": name}
        api.apply(local_queue | {"metadata": metadata, "spec": {"clusterQueue": name}})


def first_difference(api, decisions, suffix, steps, pause):
    """None if the cluster decides as the engine did. Else the step, and what the cluster did."""
    seen = decisions.by_case[suffix]
    for number, (action, wish, expected) in enumerate(steps):
        before = len(seen)
        _do(api, decisions, action, wish, f"{wish.team}-of-{suffix}")
        goal = before + len(expected)
        wait_until(lambda goal=goal: len(seen) >= goal, seconds=30)
        time.sleep(pause)
        if _in_order(seen[before:]) != _in_order(expected):
            return number, seen[before:]
    return None


def _do(api, decisions, action, wish, namespace):
    """Returns once Kueue has seen it. A job that can never fit leaves, as in a rehearsal."""
    jobs = path_of("batch/v1", "jobs", namespace)

    def own():
        return decisions.workloads.get((namespace, wish.name), {})

    if action != "end":
        api.create(jobs, wish.body)
        wait_until(lambda: condition_of(own(), "QuotaReserved"), seconds=60)
    if action == "refuse":
        assert wait_until(lambda: is_never_admitted(own()), seconds=60), wish
    if action != "submit":
        api.delete(f"{jobs}/{wish.name}", propagationPolicy="Background")
        wait_until(lambda: not own(), seconds=60)


def _in_order(decisions):
    """Each job's own decisions keep their order. Kueue sends those of one cycle all at once."""
    return sorted(decisions, key=lambda it: it[0])


def is_tie(case, steps, number, actual):
    """Kueue preempts the job that was admitted last, and leaves jobs of one second to chance."""
    victims = [
        {name for name, what in it if what == PREEMPTED} for it in (steps[number][2], actual)
    ]
    admitted_in = {name: at for at, step in enumerate(steps[:number]) for name, _ in step[2]}
    priorities = {it.name: it.priority for it in case.wishes}
    ranks = [(admitted_in.get(name), priorities[name]) for name in victims[0] | victims[1]]
    return victims[0] != victims[1] and len(set(ranks)) < len(ranks)
