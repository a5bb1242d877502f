"""Each reader refuses what is too large or too deep. Unrefused, most of these would never end."""

import gzip
import io
import json
import os
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from openpyxl import Workbook

from batchyard import InputError
from batchyard.accelerators.profiles.analysis import analyze
from batchyard.accelerators.profiles.workload import open_workload
from batchyard.accelerators.slurm.diagnosis import diagnose
from batchyard.datasets.mnist import stage_mnist
from batchyard.jobs.submitting.manifest_files import read_manifests
from batchyard.jobs.submitting.settings_file import read_settings
from batchyard.kube.api import Api
from batchyard.market.download.tickers import read_tickers
from batchyard.market.portfolios.reading import read_portfolio
from batchyard.market.prices.reading import read_prices
from batchyard.terraform.runner import Terraform
from batchyard.terraform.tfvars import Tfvars
from batchyard_jobs import limits, nesting
from batchyard_jobs.store import Store, bucket
from batchyard_jobs.store.credentials import google_credentials
from batchyard_jobs.training.checkpoint import Checkpoint
from batchyard_jobs.training.digits import digits_at
from support import REPOSITORY
from support.api_server import kubeconfig_of
from support.commands import batchyard
from support.digits import digits_file, idx_files, write_files
from support.profiles import wide

JOB = "kind: Job\nmetadata: {name: a}\nspec: {template: {spec: {}}}\n"
LIMITS = {name: it for name, it in vars(limits).items() if isinstance(it, limits.SizeLimit)}
DEEP = "nested more than 100 levels deep"
MIB = 2**20


def with_variable(name):
    def read(path):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(name, str(path))
            google_credentials()

    return read


def as_token_file(path):
    user = {"tokenFile": str(path)}
    path.with_name("config").write_text(json.dumps(kubeconfig_of("http://127.0.0.1:0", user)))
    Api(str(path.with_name("config")))


def in_profile(path):
    analyze(open_workload(path.parent))


# Each reader, by the name of a file that it reads.
READERS = {
    "job.yaml": read_manifests,
    "job.json": lambda path: read_manifests(path.parent),
    "settings.toml": read_settings,
    "kubeconfig": lambda path: Api(str(path)),
    "token": as_token_file,
    "key.json": with_variable("GOOGLE_CREDENTIALS"),
    "adc.json": with_variable("GOOGLE_APPLICATION_CREDENTIALS"),
    "terraform.tfvars": Tfvars,
    "my.auto.tfvars": lambda path: Terraform(Path("unused"), path.parent, environment={}).plan(
        path
    ),
    "slurm.conf": diagnose,
    "prices.csv": lambda path: read_prices([path.parent]),
    "book.csv": read_portfolio,
    "tickers.txt": read_tickers,
    "digits.npz": digits_at,
    "mnist.npz": lambda path: stage_mnist(Store(path.parent / "out"), source=str(path.parent)),
    "train-images-idx3-ubyte": lambda path: digits_at(path.parent),
    "checkpoint.npz": lambda path: Checkpoint.latest(Store(path.parent), {}),
    "pmc_perf.csv": in_profile,
    "sysinfo.csv": in_profile,
    "run.json": lambda path: Store(path.parent).read_document(path.name, format_version=1),
    "returns.npy": lambda path: Store(path.parent).read(path.name),
}


@pytest.fixture
def place(tmp_path):
    """Gives the path for a name, among the other files that its reader needs."""

    def place(name):
        if READERS[name] is in_profile:
            wide(tmp_path)
        elif "idx" in name:
            write_files(tmp_path, idx_files())
        (tmp_path / name).unlink(missing_ok=True)
        return tmp_path / name

    return place


@pytest.fixture
def read(place):
    def read(name, content):
        (path := place(name)).write_bytes(content.encode() if isinstance(content, str) else content)
        return READERS[name](path)

    return read


@pytest.fixture
def small_limits(monkeypatch):
    """So that what is past them is quick to make."""
    for name, limit in LIMITS.items():
        monkeypatch.setattr(limits, name, replace(limit, size=MIB))


def test_the_manual_states_each_limit():
    page = (REPOSITORY / "docs/reference/limits.md").read_text()
    rows = [row.lower() for row in page.splitlines()]
    for limit in LIMITS.values():
        assert any(row.startswith(f"| {limit.subject} | {limit} ".lower()) for row in rows), limit
    for number in (nesting.DEEPEST, nesting.MOST_VALUES, limits.LONGEST_LINE):
        assert f" {number:,} " in page


@pytest.mark.parametrize("name", READERS)
def test_a_file_of_a_terabyte_is_refused_unread(place, name):
    with place(name).open("wb") as file:
        file.truncate(2**40)
    with pytest.raises(InputError, match=r"is larger than \d+ [MG]iB, the limit for") as refusal:
        READERS[name](Path(file.name))
    assert refusal.value.hint


@pytest.mark.parametrize(
    "name",
    [
        *("job.yaml", "settings.toml", "kubeconfig", "token", "key.json", "terraform.tfvars"),
        *("book.csv", "tickers.txt", "digits.npz"),
    ],
)
def test_a_stream_with_no_end_is_refused(place, small_limits, name):
    (path := place(name)).symlink_to("/dev/zero")
    with pytest.raises(InputError, match="is larger than 1 MiB"):
        READERS[name](path)


@pytest.mark.parametrize("name", ["job.json", "prices.csv", "adc.json", "mnist.npz", "run.json"])
def test_a_pipe_that_nobody_named_is_not_waited_for(place, name):
    os.mkfifo(path := place(name))
    with pytest.raises(InputError, match="is a pipe or a device"):
        READERS[name](path)


def test_standard_input_is_read_up_to_the_limit(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(JOB.encode())))
    assert len(read_manifests("-")) == 1
    with Path("/dev/zero").open() as endless:
        monkeypatch.setattr(sys, "stdin", endless)
        with pytest.raises(InputError, match="Standard input is larger than 32 MiB"):
            read_manifests("-")


def test_the_command_line_takes_a_pipe_and_refuses_an_endless_one():
    prices = "Date,Close\n2024-01-02,10\n2024-01-03,11\n"
    [series] = batchyard("data", "inspect", "/dev/stdin", "--json", stdin=prices).json["series"]
    assert series["last_close"] == 11
    batchyard("jobs", "--kubeconfig=/dev/zero").refused("larger than 16 MiB")


@pytest.mark.parametrize("encoding", [None, "gzip"])
def test_an_object_is_downloaded_only_up_to_the_limit(
    emulator, monkeypatch, small_limits, encoding
):
    for name, value in emulator.environment.items():
        monkeypatch.setenv(name, value)
    bucket._client.cache_clear()
    emulator.client.create_bucket("ours")
    for name, size in [("fits", MIB), ("large", MIB + 1)]:
        blob = emulator.client.bucket("ours").blob(name)
        blob.content_encoding = encoding
        blob.upload_from_string(gzip.compress(bytes(size)) if encoding else bytes(size))
    assert Store("gs://ours").read("fits", limits.TABLE) == bytes(MIB)
    with pytest.raises(InputError, match="gs://ours/large is larger than 1 MiB"):
        read_prices([Path("gs://ours/large")])
    bucket._client.cache_clear()


def nested(levels, opening="[", closing="]"):
    return opening * levels + "1" + closing * levels


@pytest.mark.parametrize("levels", [101, 100_000])
@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("job.json", nested),
        ("job.json", lambda levels: nested(levels, '{"a":', "}")),
        ("job.yaml", lambda levels: f"{JOB}a: {nested(levels)}"),
        ("job.yaml", lambda levels: "- " * levels + "a"),
        ("settings.toml", lambda levels: f"a = {nested(levels)}"),
        ("settings.toml", lambda levels: f"a = {nested(levels, '{a=', '}')}"),
        ("settings.toml", lambda levels: "a." * levels + "a = 1"),
        ("settings.toml", lambda levels: "[" + "'a' . " * levels + '"a"]'),
        ("kubeconfig", lambda levels: f"users: {nested(levels)}"),
        ("key.json", nested),
        ("adc.json", nested),
        ("terraform.tfvars", lambda levels: f"a = {nested(levels)}"),
        ("my.auto.tfvars", lambda levels: f"a = {nested(levels, '(', ')')}"),
        ("run.json", nested),
    ],
)
def test_deep_nesting_is_refused(read, name, make, levels):
    with pytest.raises(InputError, match=DEEP):
        read(name, make(levels))


def test_what_only_looks_deep_is_read(read):
    assert read("job.yaml", f"{JOB}a: {nested(99)}")[0][1]["a"] == json.loads(nested(99))
    dots, brackets = "a." * 200, "[{(" * 200
    words = f'"""\n{dots}""",' + "1.5," * 200
    settings = f"[default] # {dots}\nimage_uri = '{dots}'\nargs = [{words}]"
    [container] = read("settings.toml", settings)["spec"]["template"]["spec"]["containers"]
    assert container["args"] == [dots, *["1.5"] * 200]
    tfvars = f'a = "{brackets}" # {brackets}\n/* {brackets} */\nb = <<-X\n{brackets}\n  X\n'
    assert read("terraform.tfvars", tfvars).keys() == ["a", "b"]
    with pytest.raises(InputError, match=DEEP):
        read("terraform.tfvars", f"{tfvars}c = {nested(101)}")


def multiplied(first, form, levels=9):
    """YAML in which each line holds the one before it ten times."""
    lines = (f"a{n + 1}: &a{n + 1} {form % ', '.join([f'*a{n}'] * 10)}" for n in range(levels))
    return "\n".join([f"a0: &a0 {first}", *lines])


@pytest.mark.parametrize("name", ["job.yaml", "kubeconfig"])
@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (multiplied("x", "[%s]"), "goes past 2,000,000 values"),
        (multiplied("[]", "[%s]"), "goes past 2,000,000 values"),
        (multiplied("{x: y}", "{<<: [%s]}"), "goes past 2,000,000 values"),
        (multiplied("x" * 100_000, "[%s]", levels=5), r"goes past \d+ MiB"),
        ("a: &a [*a]", DEEP),
        ("a: &a {<<: *a}", DEEP),
        ("a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(1500)), DEEP),
    ],
    ids=["words", "lists", "merges", "long text", "cycle", "merged cycle", "chain"],
)
def test_aliases_count_as_written_out(read, name, content, problem):
    with pytest.raises(InputError, match=problem):
        read(name, JOB + content)


def test_ordinary_anchors_work(read):
    text = JOB + "a: &base {cpu: &n 1, memory: 1Gi}\nb: {<<: *base, memory: 2Gi}\nc: [*base, *n]"
    [(_, job)] = read("job.yaml", text)
    assert (job["b"], job["c"]) == ({"cpu": 1, "memory": "2Gi"}, [job["a"], 1])


def test_the_files_of_one_submission_count_together(tmp_path):
    (tmp_path / "1.yaml").write_text(JOB + multiplied("x" * 20_000, "[%s]", levels=3))
    assert len(read_manifests(tmp_path)) == 1
    (tmp_path / "2.yaml").write_bytes((tmp_path / "1.yaml").read_bytes())
    with pytest.raises(InputError, match=r"2\.yaml goes past 32 MiB"):
        read_manifests(tmp_path)


def test_a_dictionary_has_the_same_limits():
    cyclic, shared = {"kind": "List"}, ["x" * 1000]
    cyclic["items"] = [cyclic]
    for _ in range(9):
        shared = (shared,) * 10
    for manifest, problem in [(cyclic, DEEP), ({"kind": "Job", "a": shared}, "goes past")]:
        with pytest.raises(InputError, match=f"Manifest 1 .*{problem}"):
            read_manifests([manifest])


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return file.getvalue()


def entries_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    "name",
    ["digits.npz", "checkpoint.npz", "train-images-idx3-ubyte", "pmc_perf.csv", "sysinfo.csv"],
)
def test_a_small_file_that_unpacks_past_the_limit_is_refused(read, small_limits, name):
    # A gzip file declares only the size of its last part.
    content = gzip.compress(bytes(MIB // 2)) * 3
    with pytest.raises(InputError, match="unpacks to more than 1 MiB"):
        read(name, zipped({"x_train.npy": bytes(MIB + 1)}) if name.endswith("npz") else content)


def test_an_npz_file_is_not_taken_at_its_word(read):
    header = {"descr": "|u1", "fortran_order": False, "shape": (2**50, 28, 28)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    with pytest.raises(InputError, match="Cannot train on"):
        read("digits.npz", zipped({"x_train.npy": file.getvalue()}))
    with pytest.raises(InputError, match="another method than Deflate"):
        read("digits.npz", zipped(entries_of(digits_file()), zipfile.ZIP_BZIP2))


def test_a_sheet_with_a_stray_cell_far_away_is_refused(read):
    book = Workbook()
    for row in [["ticker", "value"], *[["AAA", 1]] * 20_000]:
        book.active.append(row)
    book.active["XFD1048576"].number_format = "0%"
    book.save(file := io.BytesIO())
    assert read("book.csv", file.getvalue()).values == {"AAA": 20_000}
    book.active["XFD1048576"] = 1
    book.save(file := io.BytesIO())
    with pytest.raises(InputError, match="spans more than 30,000,000 cells"):
        read("book.csv", file.getvalue())


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("pmc_perf.csv", "," * 5_000_000, "a line has over 4,000,000 characters"),
        ("sysinfo.csv", "a\n" * 2000, "has over 1,000 rows"),
    ],
    ids=["line", "rows"],
)
def test_a_profiles_lines_are_limited(read, name, content, problem):
    with pytest.raises(InputError, match=problem):
        read(name, content)


@pytest.mark.parametrize(("files", "times"), [(2000, 1), (40, 2)])
def test_slurms_includes_are_limited(tmp_path, read, files, times):
    for number in range(files):
        (tmp_path / f"{number}.conf").write_text(f"Include {number + 1}.conf\n" * times)
    (tmp_path / f"{files}.conf").touch()
    with pytest.raises(InputError, match="includes over 10,000 files, or nests them"):
        read("slurm.conf", "Include 0.conf\n")


def test_slurms_ranges_are_limited(read):
    for names, problem in [
        ("[0-65535]" * 50_000, "65,536 names"),
        ("n" * MIB + "[0-65535]", "1,024"),
    ]:
        [finding] = read("slurm.conf", f"NodeName={names}\n").findings
        assert problem in finding.message
    with pytest.raises(InputError, match="goes past 8 MiB"):
        read("slurm.conf", "".join(f"NodeName={n:0100}n[0-65535]\n" for n in range(10_000)))
