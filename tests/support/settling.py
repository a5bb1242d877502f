"""A seeded search for preemption loops and broken guarantees, on a real control plane.

A case gives three teams random quotas, and then submits and ends random jobs in waves. After each
wave Kueue must come to rest, with no job waiting that its team's own quota has room for.
"""

import random
import time
from collections import Counter
from dataclasses import dataclass

import yaml

from batchyard.kube.api import KUEUE_VERSION, condition_of, has_condition, path_of
from support.commands import eventually
from support.local_platform import container, job_body, namespace_of

TEAMS = ("red", "green", "blue")
_QUOTA = """{
    on-demand = { cpu = 4, memory = "16Gi" }
    spot      = { cpu = 4, memory = "16Gi" }
    t4        = { "nvidia.com/gpu" = 4 }
    l4        = { "nvidia.com/gpu" = 4 }
  }"""
_TFVARS = f"""
namespace_ids = {{ {", ".join(f'{team} = "{team}@example.com"' for team in TEAMS)} }}
quotas = {{ {", ".join(f"{team} = {_QUOTA}" for team in TEAMS)} }}
"""
GPU, SPOT, KIND = "nvidia.com/gpu", "cloud.google.com/gke-spot", "cloud.google.com/gke-accelerator"
# What a job may ask for: its nodeSelector, and the flavors that then suit it.
_WISHES = [
    *[({}, ["on-demand"])] * 4,
    *[({SPOT: "true"}, ["spot"])] * 2,
    ({KIND: "nvidia-tesla-t4"}, ["t4"]),
    ({KIND: "nvidia-tesla-t4", SPOT: "true"}, ["t4-spot"]),
    ({KIND: "nvidia-l4"}, ["l4"]),
    ({}, ["t4", "l4"]),
]
_FAIR_PREEMPTION = {
    "reclaimWithinCohort": "Any",
    "withinClusterQueue": "LowerPriority",
    "borrowWithinCohort": {"policy": "Never"},
}
_PRIORITIES = {"low": -100, "normal": 0, "high": 100}
_WAVES, _JOBS_IN_A_WAVE = 3, 10
# Kueue looks at waiting jobs again a second after quota is freed.
_REST_SECONDS = 2
_MOST_EVICTIONS_IN_A_WAVE = 12
_WAVE_SECONDS = 90
_WORKLOADS = path_of(KUEUE_VERSION, "workloads")


class SettlingError(Exception):
    pass


class LoopError(SettlingError):
    pass


class GuaranteeError(SettlingError):
    pass


@dataclass(frozen=True)
class Wish:
    name: str
    team: str
    priority: str
    selector: dict
    flavors: list
    pods: int
    cpu: int
    gibibytes: int
    gpus: int

    @property
    def needs(self):
        each = {GPU: self.gpus} if self.gpus else {"cpu": self.cpu, "memory": self.gibibytes}
        return Counter({resource: self.pods * amount for resource, amount in each.items()})

    @property
    def body(self):
        """Its pods are made and never scheduled, so only Kueue decides when it ends."""
        limits = {"cpu": self.cpu, "memory": f"{self.gibibytes}Gi"}
        main = container(
            "true", resources={"limits": limits | ({GPU: self.gpus} if self.gpus else {})}
        )
        return job_body(
            self.name,
            labels={
                "kueue.x-k8s.io/queue-name": f"lq-{self.team}",
                "kueue.x-k8s.io/priority-class": self.priority,
            },
            spec={"parallelism": self.pods, "completions": self.pods},
            containers=[main],
            nodeSelector=self.selector,
            tolerations=[{"key": SPOT, "operator": "Exists"}] if SPOT in self.selector else [],
            schedulingGates=[{"name": "held"}],
        )


def bring_up_for_search(platform, *, fair_gates=None):
    """With `fair_gates`, Kueue has fair sharing and these feature gates."""
    platform.blueprint.tfvars.write_text(_TFVARS)
    if fair_gates:
        file = platform.blueprint.folder / "3-fleetscope/modules/kueue/configuration.yaml"
        configuration = yaml.safe_load(file.read_text())
        strategies = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
        configuration["fairSharing"] = {"preemptionStrategies": strategies}
        configuration["featureGates"] |= fair_gates
        file.write_text(yaml.safe_dump(configuration))
    platform.batchyard("local", "up").ok()


class Case:
    def __init__(self, platform, seed, *, is_fair=False):
        """With `is_fair`, the queues get weights, and the preemption that goes with them."""
        self._api = platform.api
        self._random = random.Random(seed)
        self._is_fair = is_fair
        self._quotas = {}
        self._wishes = {}
        self._live = set()
        self.evictions = 0

    def run(self):
        """Raises a SettlingError if it finds one."""
        try:
            self._set_quotas()
            for _ in range(_WAVES):
                self._end_some()
                for _ in range(_JOBS_IN_A_WAVE):
                    self._submit(self._wish())
                self._check(self._at_rest())
        finally:
            for name in list(self._live):
                self._end(name)
            eventually(lambda: not self._api.items(_WORKLOADS), "the case's jobs are gone")

    def _set_quotas(self):
        draw = self._random
        for team in TEAMS:
            queue = self._api.get(path_of(KUEUE_VERSION, "clusterqueues", name=f"cq-{team}"))
            groups = queue["spec"]["resourceGroups"]
            for flavor in groups[0]["flavors"]:
                cores = draw.choice([0, 2, 4, 4, 6, 8, 12])
                quota = {"cpu": cores, "memory": cores * draw.choice([2, 4]), "pods": 100}
                if "4" in flavor["name"]:
                    quota = {GPU: draw.choice([0, 1, 2, 4])}
                self._quotas[team, flavor["name"]] = Counter(quota)
                for it in flavor["resources"]:
                    it.pop("borrowingLimit", None)
                    if it["name"] in quota:
                        unit = "Gi" if it["name"] == "memory" else ""
                        it["nominalQuota"] = f"{quota[it['name']]}{unit}"
                        if it["name"] in ("cpu", GPU) and draw.random() < 0.2:
                            it["borrowingLimit"] = str(draw.randint(0, 4))
            spec = {"resourceGroups": groups}
            if self._is_fair:
                spec |= {"preemption": _FAIR_PREEMPTION}
                spec |= {"fairSharing": {"weight": str(draw.randint(1, 3))}}
            metadata = {"name": queue["metadata"]["name"]}
            self._api.apply({**queue, "metadata": metadata, "spec": spec, "status": None})

    def _wish(self):
        draw = self._random
        selector, flavors = draw.choice(_WISHES)
        cpu = draw.choice([1, 1, 2, 3, 4, 6, 9])
        return Wish(
            name=f"job-{len(self._wishes)}",
            team=draw.choice(TEAMS),
            priority=draw.choice(["low", "normal", "normal", "high"]),
            selector=selector,
            flavors=flavors,
            pods=draw.choice([1, 1, 1, 2, 3]) if cpu < 4 else 1,
            cpu=cpu,
            gibibytes=cpu * draw.choice([1, 2, 6]),
            gpus=draw.choice([1, 1, 2, 4]) if "4" in flavors[0] else 0,
        )

    def _path(self, wish, name=""):
        return path_of("batch/v1", "jobs", namespace_of(wish.team), name)

    def _submit(self, wish):
        self._api.create(self._path(wish), wish.body)
        self._wishes[wish.name] = wish
        self._live.add(wish.name)
        # Some arrive together, and some once Kueue has dealt with the last.
        time.sleep(self._random.choice([0, 0, 0.1]))

    def _end_some(self):
        for name in self._random.sample(sorted(self._live), len(self._live) // 5):
            self._end(name)

    def _end(self, name):
        self._api.delete(self._path(self._wishes[name], name), propagationPolicy="Background")
        self._live.remove(name)

    def _workloads(self):
        return {
            it["metadata"]["ownerReferences"][0]["name"]: it for it in self._api.items(_WORKLOADS)
        }

    def _at_rest(self):
        started = changed = time.monotonic()
        before = {name: _evictions(it) for name, it in self._workloads().items()}
        last = None
        while True:
            workloads = self._workloads()
            for name, workload in workloads.items():
                self._check_preemption(name, workload)
                if (
                    count := _evictions(workload) - before.get(name, 0)
                ) > _MOST_EVICTIONS_IN_A_WAVE:
                    raise LoopError(
                        f"{self._wishes[name]} was evicted {count} times, with no new work"
                    )
            versions = {name: it["metadata"]["resourceVersion"] for name, it in workloads.items()}
            if versions != last or set(workloads) != self._live:
                last, changed = versions, time.monotonic()
            if time.monotonic() - changed > _REST_SECONDS:
                self.evictions += sum(
                    _evictions(it) - before.get(n, 0) for n, it in workloads.items()
                )
                return workloads
            if time.monotonic() - started > _WAVE_SECONDS:
                raise LoopError(f"Kueue is not at rest after {_WAVE_SECONDS} s")
            time.sleep(0.25)

    def _check_preemption(self, name, workload):
        """Another team may preempt only a team that has asked for more than its quota."""
        preemption, wish = condition_of(workload, "Preempted"), self._wishes[name]
        if preemption.get("status") != "True" or preemption["reason"] == "InClusterQueue":
            return
        for flavor in wish.flavors:
            rivals = [it for it in self._wishes.values() if it.team == wish.team]
            asked = sum((it.needs for it in rivals if flavor in it.flavors), Counter())
            if not asked <= self._quotas[wish.team, flavor]:
                return
        raise GuaranteeError(f"{wish} was preempted inside its team's quota")

    def _check(self, workloads):
        flavors = {name: _flavor(it) for name, it in workloads.items()}
        for name, flavor in flavors.items():
            wish = self._wishes[name]
            if flavor and flavor not in wish.flavors:
                raise GuaranteeError(f"{wish} is counted against {flavor}")
            for wanted in [] if flavor else wish.flavors:
                ahead = [
                    self._wishes[other].needs
                    for other, held in flavors.items()
                    if held == wanted
                    and self._wishes[other].team == wish.team
                    and self._rank(other, workloads) <= self._rank(name, workloads)
                ]
                if sum(ahead, wish.needs) <= self._quotas[wish.team, wanted]:
                    message = condition_of(workloads[name], "QuotaReserved").get("message")
                    raise GuaranteeError(f"{wish} waits inside its quota of {wanted}: {message}")

    def _rank(self, name, workloads):
        created = workloads[name]["metadata"]["creationTimestamp"]
        return -_PRIORITIES[self._wishes[name].priority], created


def _evictions(workload):
    stats = workload.get("status", {}).get("schedulingStats", {})
    return sum(it["count"] for it in stats.get("evictions", []))


def _flavor(workload):
    if not has_condition(workload, "QuotaReserved"):
        return None
    [flavor] = set(workload["status"]["admission"]["podSetAssignments"][0]["flavors"].values())
    return flavor
