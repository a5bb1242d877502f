"""Two analyses, kernel by kernel."""

import re

from batchyard.accelerators.profiles.analysis import FORMAT_VERSION, HEADLINE, Figures

# What one release of the profiler or another puts after a kernel's name.
_SUFFIX = re.compile(r"( \[clone \.kd\]| \(\.kd\)|\.kd)$")


def bare_name(kernel: Figures) -> str:
    return _SUFFIX.sub("", kernel["name"])


def compare(a: Figures, b: Figures) -> Figures:
    in_a, in_b = _by_name(a), _by_name(b)
    kernels = [_pair(name, in_a.get(name), in_b.get(name)) for name in in_a | in_b]
    warnings = [f"{side}: {text}" for side, run in (("A", a), ("B", b)) for text in run["warnings"]]
    if not in_a.keys() & in_b.keys():
        warnings.append("The two runs have no kernel in common.")
    return {
        "format_version": FORMAT_VERSION,
        "a": _about(a),
        "b": _about(b),
        "headline": HEADLINE,
        "speedup": _ratio(a["total_ns"], b["total_ns"]),
        "kernels": kernels,
        "warnings": warnings,
    }


def _by_name(run: Figures) -> dict[str, Figures]:
    found: dict[str, Figures] = {}
    for kernel in sorted(run["kernels"], key=lambda it: it["name"] != bare_name(it)):
        found[kernel["name"] if bare_name(kernel) in found else bare_name(kernel)] = kernel
    return dict(sorted(found.items(), key=lambda item: -(item[1]["total_ns"] or 0)))


def _about(run: Figures) -> Figures:
    return {key: run[key] for key in ("location", "workload", "command", "device", "total_ns")}


def _pair(name: str, a: Figures | None, b: Figures | None) -> Figures:
    changes = {}
    for key, before in (a or {}).items():
        if b and isinstance(before, int | float) and b.get(key) is not None:
            changes[key] = 100 * (b[key] / before - 1) if before else None
    speedup = _ratio(a["mean_ns"], b["mean_ns"]) if a and b else None
    return {"name": name, "a": a, "b": b, "speedup": speedup, "change_percent": changes}


def _ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above and below else None
