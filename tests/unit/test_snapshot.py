"""What goes into a job's code, and the options that are refused before anything is sent."""

import os
import random
import subprocess
import tarfile

import pytest

from batchyard import InputError, JobRequest
from batchyard.jobs.submitting import workdir
from batchyard.jobs.submitting.snapshot import snapshot_of
from batchyard.reporting.progress import SILENT
from support.wheels import write_files


def packed(folder, requirements=None, command=("true",)):
    with snapshot_of(folder, requirements, command, SILENT) as it, tarfile.open(it.archive) as tar:
        return it, {member.name: member.linkname for member in tar if not member.isdir()}


@pytest.mark.parametrize("seed", range(12))
def test_it_leaves_out_what_git_does(tmp_path, seed):
    draw = random.Random(seed)
    patterns = [
        "*.log",
        "!b.log",
        "data/",
        "/a.py",
        "x/**/b.log",
        "!data",
        "x/a.py",
        "# a",
        "[ab].py ",
        "!a.py",
    ]
    folders = ["code", "code/x", "code/data", "code/x/data"]
    write_files(tmp_path, {f"{at}/{name}": "" for at in folders for name in ("a.py", "b.log", "c")})
    for at in draw.sample([".", *folders], 3):
        ending = draw.choice(["\n", "\r\n"])
        write_files(tmp_path, {f"{at}/.gitignore": ending.join(draw.sample(patterns, 3))})
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    listing = ["git", "ls-files", "--others", "--exclude-standard"]
    wanted = subprocess.check_output(listing, cwd=tmp_path / "code", text=True).split()
    assert sorted(packed(tmp_path / "code")[1]) == sorted(wanted)


def test_it_leaves_out_secrets_environments_and_links_out(tmp_path, monkeypatch):
    names = [
        ".git/config",
        "sub/.env",
        ".env.local",
        "any name/pyvenv.cfg",
        "conda/conda-meta/a",
        "home/key",
    ]
    code = write_files(tmp_path / "code", dict.fromkeys([*names, "sub/a.py"], ""))
    write_files(tmp_path, {".git/HEAD": "", ".gitignore": "code/\n", "outside": ""})
    monkeypatch.setenv("BATCHYARD_HOME", str(code / "home"))
    for name, target in {"in": code / "sub/a.py", "out": "../outside", "via": "out"}.items():
        (code / name).symlink_to(target)
    os.mkfifo(code / "pipe")
    assert packed(code)[1] == {"sub/a.py": "", "in": "sub/a.py"}


def test_only_content_decides_its_name(tmp_path):
    one, other = (write_files(tmp_path / it, {"a": "1", "b/c": "2"}) for it in "xy")
    os.utime(other / "a", (0, 0))
    assert packed(one)[0].key == packed(other)[0].key
    (other / "a").write_text("3")
    assert packed(one)[0].key != packed(other)[0].key


def test_a_folder_past_a_limit_is_refused(tmp_path, monkeypatch):
    with (tmp_path / "model.bin").open("wb") as file:
        file.truncate(2**40)
    with pytest.raises(InputError, match=r"With model.bin, .* larger than 256 MiB"):
        packed(tmp_path)
    write_files(tmp_path, {".gitignore": "model.bin\ntrain.py", "train.py": "", "a": ""})
    with pytest.raises(InputError, match=r"train.py is left out"):
        packed(tmp_path, command=["python3", "train.py"])
    monkeypatch.setattr(workdir, "MOST_FILES", 1)
    with pytest.raises(InputError, match="more than 1 files"):
        packed(tmp_path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"time_limit": "90"}, "not a time limit"),
        ({"time_limit": "0s"}, "not a time limit"),
        ({"time_limit": "2 hours"}, "not a time limit"),
        ({"workdir": "/no/such"}, "not a folder"),
        ({"set_env": {"a b": 1}}, "cannot name a variable"),
        ({"set_env": {"BATCHYARD_OUTPUT": 1}}, "itself sets"),
        ({"set_env": {"a": 1}, "grid": {"a": [1]}}, "given twice"),
        ({"grid": {"a": [1, ""]}}, "empty value"),
        ({"grid": {"a": "1,2"}}, "take a list"),
        ({"grid": dict.fromkeys("abc", range(100))}, "1,000,000 points"),
        ({"nodes": 2, "completions": 2}, "do not go together"),
        ({"nodes": 2, "schedule": "@daily"}, "do not go together"),
        ({"nodes": 2, "name": "1st"}, "several nodes"),
        ({"time_zone": "Asia/Tokyo"}, "needs"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        JobRequest(command=["true"], **options)


def test_time_limits():
    limits = {"90s": 90, "30m": 1800, "1.5h": 5400, "1h30m": 5400, "3d": 259200}
    assert {
        it: JobRequest(command=["true"], time_limit=it).time_limit_seconds for it in limits
    } == limits


def test_a_request_file_is_read_from_where_it_lies(tmp_path):
    lines = [
        "\ufeffcommand = \"python a.py 'b c'\"",
        'workdir = "."',
        'time-limit = "2h"',
        "cpu = 0.5",
    ]
    text = "\r\n".join(lines)
    file = write_files(tmp_path, {"job.toml": text}) / "job.toml"
    request = JobRequest.from_file(file, time_limit="1m")
    assert (request.command, request.workdir, request.cpu) == (
        ["python", "a.py", "b c"],
        tmp_path,
        "0.5",
    )
    assert request.time_limit_seconds == 60
    for text, cause in {
        "node = 2": "unknown key",
        'command = "a\u00a0b"': "no-break space",
        'nodes = "2"': "wrong type",
        "": "no command",
    }.items():
        file.write_text(text)
        with pytest.raises(InputError, match=cause):
            JobRequest.from_file(file)
