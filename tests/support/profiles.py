"""Made-up workload folders, in the profiler's formats, and a stand-in for the profiler."""

import csv
import gzip
import io
import sys

from support.shared import shared_data

# Peaks: 12,800 VALU GFLOP/s, 204,800 for 16-bit MFMA, and 2,048 GB/s.
SYSINFO = {
    "workload_name": "solver",
    "command": "./solver",
    "gpu_model": "MI300X_A1",
    "gpu_arch": "gfx942",
    "cu_per_gpu": 100,
    "max_sclk": 1000,
    "hbm_bw": 2048,
    "num_xcd": 2,
}
GEMM, COPY = "gemm<float, 2>(float*, int)", "copy(double*, double*)"
_COUNTERS = [
    *(
        f"SQ_INSTS_VALU_{operation}_{kind}"
        for operation in ("ADD", "MUL", "TRANS", "FMA")
        for kind in ("F16", "F32", "F64")
    ),
    *(f"SQ_INSTS_VALU_MFMA_MOPS_{kind}" for kind in ("F8", "F16", "BF16", "F32", "F64")),
    *("SQ_ACTIVE_INST_VALU", "GRBM_GUI_ACTIVE", "SQ_INSTS", "SQ_BUSY_CU_CYCLES"),
    *("TCC_HIT_sum", "TCC_MISS_sum", "TCC_HIT[0]", "TCC_BUBBLE_sum"),
    *(f"TCC_EA0_{name}_sum" for name in ("RDREQ", "RDREQ_32B", "WRREQ", "WRREQ_64B")),
]
_GEMM_COUNTS = {
    # 64 * (10,000 + 2 * 20,000 + 6,000 + 4,000) = 3,840,000 FLOPs
    "SQ_INSTS_VALU_ADD_F16": 10_000,
    "SQ_INSTS_VALU_FMA_F32": 20_000,
    "SQ_INSTS_VALU_MUL_F64": 6_000,
    "SQ_INSTS_VALU_TRANS_F32": 4_000,
    # 512 * 200,000 = 102,400,000 FLOPs
    "SQ_INSTS_VALU_MFMA_MOPS_BF16": 200_000,
    "SQ_ACTIVE_INST_VALU": 25_000,
    "GRBM_GUI_ACTIVE": 2_000,
    "SQ_INSTS": 300,
    "SQ_BUSY_CU_CYCLES": 200,
    "TCC_HIT_sum": 75,
    "TCC_MISS_sum": 25,
    # 128 * 500 + 64 * 300 + 32 * 200 = 89,600 bytes
    "TCC_EA0_RDREQ_sum": 1_000,
    "TCC_BUBBLE_sum": 500,
    "TCC_EA0_RDREQ_32B_sum": 200,
    # 64 * 300 + 32 * 100 = 22,400 bytes
    "TCC_EA0_WRREQ_sum": 400,
    "TCC_EA0_WRREQ_64B_sum": 300,
}
# A kernel, its nanoseconds and its counters that are not zero.
DISPATCHES = [
    (GEMM, 1000, _GEMM_COUNTS),
    (COPY, 1000, {"TCC_EA0_RDREQ_sum": 16_000, "TCC_MISS_sum": 10}),
    (GEMM, 3000, _GEMM_COUNTS),
]
# Too large for a float to hold to the nanosecond.
_CLOCK = 1_700_000_000_000_000_001


def write_table(path, rows):
    writer = csv.DictWriter(text := io.StringIO(), rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    content = text.getvalue().encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def _identity(number, name, ns, clock=_CLOCK):
    start = clock + number * 10**6
    times = {"Start_Timestamp": start, "End_Timestamp": start + ns}
    return {"Dispatch_ID": number, "Kernel_Name": name, **times}


def wide(folder, dispatches=DISPATCHES, *, suffix=".csv", **sysinfo):
    rows = [
        _identity(number, name, ns) | {key: counts.get(key, 0) for key in _COUNTERS}
        for number, (name, ns, counts) in enumerate(dispatches)
    ]
    write_table(folder / f"pmc_perf{suffix}", rows)
    write_table(folder / "sysinfo.csv", [SYSINFO | sysinfo])
    return folder


def long(folder, *, suffix=".csv.gz", merged=False):
    """Three passes, each with its own clock and speed. Their mean durations are the wide file's."""
    files = {}
    for turn, slower in enumerate((-100, -50, 150)):
        # The second pass runs the copy first, as a program with two streams may.
        order = (1, 0, 2) if turn == 1 and not merged else (0, 1, 2)
        files.setdefault("pmc_perf" if merged else f"results_pmc_perf_{turn}", []).extend(
            _identity(number, name, ns + slower, _CLOCK + turn * 10**10)
            | {"Counter_Name": key, "Counter_Value": float(counts.get(key, 0))}
            for number, (name, ns, counts) in enumerate((DISPATCHES[it] for it in order), 1)
            for key in [*_COUNTERS[turn::3], "GRBM_GUI_ACTIVE"]
        )
    for name, rows in files.items():
        write_table(folder / f"{name}{suffix}", rows)
    kept = {key: value for key, value in SYSINFO.items() if key not in ("workload_name", "hbm_bw")}
    path = {"workload_path": "/app/workloads/solver/MI300X_A1"}
    memory = {"max_mclk": 2000, "num_memory_channels": 32}
    write_table(folder / "sysinfo.csv", [path | kept | memory])
    return folder


def sample(name):
    return shared_data(f"omniperf/{name}")


_STAND_IN = """\
import argparse, shlex, shutil, subprocess, sys
parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("mode", choices=["profile"])
parser.add_argument("-n", required=True)
parser.add_argument(FLAG, dest="out", required=True)
end = sys.argv.index("--") if "--" in sys.argv else None
out = parser.parse_args(sys.argv[1:end]).out
status = subprocess.call(shlex.split(" ".join(sys.argv[end + 1:])))
if WORKLOAD:
    shutil.copytree(WORKLOAD, out)
sys.exit(status)
"""


def stand_in_profiler(folder, workload, *, name="rocprof-compute", flag="--output-directory"):
    """It measures nothing. Like AMD's, it joins the command's words and splits them again."""
    settings = f"FLAG, WORKLOAD = {flag!r}, {str(workload or '')!r}\n"
    folder.mkdir(parents=True)
    (folder / name).write_text(f"#!{sys.executable}\n{settings}{_STAND_IN}")
    (folder / name).chmod(0o755)
    return folder
