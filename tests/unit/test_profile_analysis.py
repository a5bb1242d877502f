"""`profile analyze` and `profile compare`."""

import shutil
from xml.etree import ElementTree

import pytest

from batchyard import InputError
from batchyard.accelerators.profiles.analysis import analyze
from batchyard.accelerators.profiles.roofline import write_roofline
from batchyard.accelerators.profiles.workload import open_workload
from support.commands import batchyard
from support.local_platform import replace_in
from support.profiles import COPY, DISPATCHES, GEMM, long, sample, wide, write_table


def analysis(folder):
    return analyze(open_workload(folder))


@pytest.mark.parametrize(
    ("name", "mean_ns", "of_sums", "average"),
    [
        ("vcopy", 17440, [4.19, 0.17, 35.09, 481.05, 383.19], [4.31, 0.18, 35.09, 488.09, 380.82]),
        ("no_roof", 15280, [0.1, 0.05, 33.36, 549.97, 548.99], [0.1, 0.06, 33.36, 553.07, 552.09]),
    ],
)
def test_amds_own_recordings_of_a_copy(name, mean_ns, of_sums, average):
    [kernel] = analysis(sample(name))["kernels"]
    keys = ["valu_utilization_percent", "ipc", "l2_hit_percent", "read_gbps", "write_gbps"]
    assert (kernel["dispatches"], kernel["mean_ns"], kernel["gflops"]) == (3, mean_ns, 0)
    assert [round(kernel[key], 2) for key in keys] == of_sums
    assert [round(kernel["average_of_ratios"][key], 2) for key in keys] == average
    # It copies 2**20 doubles.
    assert kernel["read_gbps"] * mean_ns == pytest.approx(8 * 2**20, rel=0.002)


@pytest.mark.parametrize(
    "make",
    [
        wide,
        lambda folder: wide(folder, suffix=".csv.gz"),
        long,
        lambda folder: long(long(folder), suffix=".csv"),
        lambda folder: long(folder, suffix=".csv", merged=True),
    ],
    ids=["wide", "wide gzipped", "long gzipped", "long, unpacked in place", "long merged"],
)
def test_every_format_gives_the_figures_worked_out_by_hand(tmp_path, make):
    make(tmp_path / "solver" / "MI300X_A1")
    result = analysis(tmp_path)
    gemm, copy = result["kernels"]
    expected = {
        "name": GEMM,
        "dispatches": 2,
        "mean_ns": 2000,
        "time_percent": 80,
        "valu_gflops": 1920,
        "mfma_bf16_gflops": 51_200,
        "mfma_f32_gflops": 0,
        "valu_utilization_percent": 25,
        "ipc": 1.5,
        "l2_hit_percent": 75,
        "read_gbps": 44.8,
        "write_gbps": 11.2,
        "flops_per_byte": 106_240_000 / 112_000,
        "nearer_roof": "compute",
    }
    assert {key: gemm[key] for key in expected} == pytest.approx(expected)
    assert gemm["average_of_ratios"]["valu_gflops"] == pytest.approx((3840 + 1280) / 2)
    assert gemm["percent_of_peak"]["gflops"] == pytest.approx(15 + 25)
    assert (copy["name"], copy["read_gbps"], copy["nearer_roof"]) == (COPY, 1024, "memory")
    assert (copy["percent_of_peak"]["read_gbps"], copy["ipc"]) == (50, None)
    assert (result["workload"], result["warnings"]) == ("solver", [])


@pytest.mark.parametrize(
    ("arch", "counts", "read", "f64_peak"),
    [
        ("gfx90a", {"TCC_EA_RDREQ_sum": 30, "TCC_EA_RDREQ_32B_sum": 10}, 16, 25_600),
        ("gfx950", {f"TCC_EA0_RDREQ_{size}B_sum": 25 for size in (32, 64, 128)}, 56, 12_800),
        ("gfx1100", {"TCC_EA_RDREQ_sum": 30, "TCC_EA_RDREQ_32B_sum": 10}, None, None),
    ],
)
def test_each_architecture_has_its_own_formulas(tmp_path, arch, counts, read, f64_peak):
    times = {"Start_Timestamp": "5.5", "End_Timestamp": "105.5"}
    row = {"Dispatch_ID": 0, "Kernel_Name": "k", "TCC_BUBBLE_sum": 5, **times, **counts}
    write_table(wide(tmp_path, gpu_arch=arch) / "pmc_perf.csv", [row])
    result = analysis(tmp_path)
    assert (result["kernels"][0]["mean_ns"], result["kernels"][0]["read_gbps"]) == (100, read)
    assert result["device"]["peaks"].get("mfma_f64_gflops") == f64_peak
    assert ("no FLOP or bandwidth formulas" in result["warnings"][0]) == (read is None)


def test_what_is_missing_is_unknown_and_not_zero(tmp_path):
    (long(tmp_path / "pass") / "results_pmc_perf_1.csv.gz").unlink()
    result = analysis(tmp_path / "pass")
    assert result["kernels"][0]["gflops"] is None
    assert "lacks the counters for valu_gflops" in result["warnings"][0]

    counters = wide(tmp_path / "rounded") / "pmc_perf.csv"
    replace_in(counters, "1700000000002000001,1700000000002003001", "1.7E+18,1.70001E+18")
    replace_in(counters, ",16000,", ",,")
    result = analysis(counters.parent)
    assert [(it["mean_ns"], it["read_gbps"]) for it in result["kernels"]] == [
        (1000, None),
        (1000, 89.6),
    ]
    untimed, partial = result["warnings"]
    assert untimed.startswith("1 of 3 dispatches have no duration")
    assert partial.startswith("1 of 3 dispatches are missing from a counter pass")


@pytest.mark.parametrize(
    ("name", "change", "problem"),
    [
        ("pmc_perf.csv", lambda it: it.replace(b",16000,", b",lots,"), "Row #3.*'lots'"),
        ("pmc_perf.csv", lambda it: it.replace(b",16000,", b",-1,"), "of dispatch 1 is -1"),
        ("pmc_perf.csv", lambda it: it.replace(b"Kernel_N", b"KernelN"), "no column Kernel_Name"),
        ("pmc_perf.csv", lambda it: it[:-20], "Row #4: Expected"),
        ("pmc_perf.csv", lambda it: it.splitlines(True)[0], "has no dispatches"),
        ("pmc_perf.csv.gz", lambda it: it[:-20], "pmc_perf.csv.gz is damaged"),
        ("sysinfo.csv", lambda it: it.replace(b"2048", b"fast"), "hbm_bw is 'fast'"),
        ("sysinfo.csv", lambda it: b"", "gives no gpu_model"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, name, change, problem):
    path = wide(tmp_path, suffix=".csv.gz" if name.endswith("gz") else ".csv") / name
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=problem):
        analysis(tmp_path)


def test_spaces_round_a_name_and_an_id_used_twice_change_nothing(tmp_path):
    before = analysis(wide(tmp_path))
    replace_in(tmp_path / "pmc_perf.csv", f'2,"{GEMM}"', f'0," {GEMM}\u00a0"')
    assert analysis(tmp_path) == before


def test_a_folder_must_hold_one_workload(tmp_path):
    with pytest.raises(InputError, match="no workload in"):
        analysis(tmp_path)
    shutil.copytree(wide(tmp_path / "a"), tmp_path / "b")
    batchyard("profile", "analyze", tmp_path).refused("holds 2 workloads: a, b")


def test_the_table_and_the_picture(tmp_path):
    folder = wide(tmp_path / "run", [*DISPATCHES, ("$x_$ <b>\x1b[2J", 10, {})])
    write_table(folder / "roofline.csv", [{"HBMBw": bw, "FP32Flops": 9000} for bw in (1500, 1700)])
    picture = tmp_path / "roofline.svg"
    out = batchyard("profile", "analyze", folder, "--roofline", picture).ok().out
    [row] = [line for line in out.splitlines() if line.endswith(GEMM)]
    figures = "2 2,000 79.84 1,920.00 51,200.00 40.00 75.00 44.80 11.20 2.73"
    assert " ".join(row.split()) == f"{figures} {GEMM}"
    assert "SUM(A)/SUM(B)" in out
    assert "\x1b" not in out
    drawing = ElementTree.parse(picture).getroot()
    texts = {text.strip() for text in drawing.itertext()}
    assert {"Peak: 2,048 GB/s", "Measured by the profiler: 1,600 GB/s", "3 $x_$ <b>?[2J"} <= texts
    assert [it.get("id") for it in drawing.iter() if "kernel" in it.get("id", "")] == ["kernel-1"]
    with pytest.raises(InputError, match="no known format"):
        write_roofline(analysis(folder), folder / "pmc_perf.csv")


def test_two_runs_side_by_side(tmp_path):
    faster = [(f"{GEMM} [clone .kd]", 500, DISPATCHES[0][2]), ("fused", 1500, {})]
    runs = long(tmp_path / "a"), wide(tmp_path / "b", faster)
    result = batchyard("profile", "compare", *runs, "--json").json
    gemm, copy, fused = result["kernels"]
    assert (gemm["name"], gemm["speedup"], result["speedup"]) == (GEMM, 4, 2.5)
    assert gemm["change_percent"]["read_gbps"] == pytest.approx(300)
    assert (copy["b"], fused["a"]) == (None, None)
    out = " ".join(batchyard("profile", "compare", *runs).ok().out.split())
    assert "mean_ns 2,000 500 -75.0%" in out
    assert "fused (only in B)" in out
