"""The search for preemption loops and broken guarantees, beside Kueue's fair sharing.

CASES sets how many seeds are tried, and the baselines get the first fifth of them. SETTINGS picks
from shipped, fair and fair-gated.
"""

import os
from collections import Counter

from benchmarks.measuring import heading, line, scratch_platform
from support.settling import Case, SettlingError, bring_up_for_search

CASES = int(os.environ.get("CASES", "100"))
GATE = "PrioritizePreemptorWorkloads"
SETTINGS = {
    "fair": ("baseline: fair sharing", {GATE: False}),
    "fair-gated": (f"fair sharing with {GATE}", {GATE: True}),
    "shipped": ("the shipped settings", None),
}


def search(title, gates):
    faults, evictions = Counter(), 0
    cases = max(CASES // 5, 1) if gates else CASES
    with scratch_platform() as platform:
        bring_up_for_search(platform, fair_gates=gates)
        for seed in range(cases):
            case = Case(platform, seed, is_fair=bool(gates))
            try:
                case.run()
            except SettlingError as fault:
                faults[type(fault).__name__] += 1
                print(f"    seed {seed}: {fault}", flush=True)
            evictions += case.evictions
    found = f"{faults['LoopError']} loops, {faults['GuaranteeError']} broken guarantees"
    line(title, f"{cases} cases: {found}, {evictions} other preemptions")
    return faults.total()


if __name__ == "__main__":
    heading("Seeded cases of 3 teams and 30 jobs")
    names = os.environ.get("SETTINGS", " ".join(SETTINGS)).split()
    found = {name: search(*SETTINGS[name]) for name in names}
    raise SystemExit(1 if found.get("shipped") else 0)
