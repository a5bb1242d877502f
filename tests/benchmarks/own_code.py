"""What `--workdir` adds to a submission, and how that grows with the folder."""

import os
import statistics
import time

from benchmarks.measuring import cost_of, heading, line, scratch_platform
from support.commands import BATCHYARD, finish
from support.local_platform import TEAM_A
from support.wheels import write_files

SUBMIT = ["submit", "--team", TEAM_A]
REPEATS = 5


def seconds_to_first_line(platform, *options):
    started = time.perf_counter()
    command = platform.start(*SUBMIT, *options, "--wait", "--", "echo", "hello")
    assert command.stdout.readline() == "hello\n"
    seconds = time.perf_counter() - started
    finish(command).ok()
    return seconds


def first_lines(platform, scratch):
    heading(f"From `submit --wait` to the first line of output; median of {REPEATS}, interleaved")
    cases = {"baseline: no folder": []}
    for count in (2_000, 20_000):
        files = {f"{n // 50}/{n}.py": os.urandom(4096) for n in range(count)}
        folder = write_files(scratch / str(count), files)
        cases[f"{count:,} files of 4 KiB, unchanged"] = options = ["--workdir", folder]
        line(
            f"{count:,} files, the first time (1 run)",
            f"{seconds_to_first_line(platform, *options):5.2f} s",
        )
    rounds = [
        [seconds_to_first_line(platform, *it) for it in cases.values()] for _ in range(REPEATS)
    ]
    for name, times in zip(cases, zip(*rounds, strict=True), strict=True):
        line(name, f"{statistics.median(times):5.2f} s")


def large_files(platform, scratch):
    heading("Peak memory with one file: `submit --workdir`, and `data put`")
    for mebibytes in (1, 250):
        folder = write_files(
            scratch / f"large-{mebibytes}", {"file": os.urandom(2**20) * mebibytes}
        )
        commands = (
            [*SUBMIT, "--workdir", folder, "--", "true"],
            ["data", "put", folder, "--team", TEAM_A],
        )
        costs = [cost_of(BATCHYARD, *it, env=platform.environment) for it in commands]
        name = f"{'baseline: ' if mebibytes == 1 else ''}{mebibytes} MiB"
        line(name, "  ".join(f"{it.megabytes:5.0f} MB" for it in costs))


if __name__ == "__main__":
    with scratch_platform() as platform:
        platform.batchyard("local", "up").ok()
        first_lines(platform, platform.layout.home.parent)
        large_files(platform, platform.layout.home.parent)
