"""`accelerators spoof-slurm` on files alone. tests/journeys/test_slurm.py has the real Slurm."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from batchyard import InputError
from batchyard.accelerators.slurm.diagnosis import GpuNodes, diagnose
from batchyard.accelerators.slurm.hostlist import expand
from batchyard.accelerators.slurm.spoof import write_spoof
from support.commands import batchyard, files_in

SLURM_CONF = "GresTypes=gpu\nSelectType=select/cons_tres\nNodeName=n1 Gres=gpu:t4:2\n"
GRES_CONF = "Name=gpu Type=t4 File=/dev/null,/dev/zero\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "slurm.conf").write_text(SLURM_CONF)
    (tmp_path / "gres.conf").write_text(GRES_CONF)
    return tmp_path


def spoof(*options, **keywords):
    return batchyard("accelerators", "spoof-slurm", *options, **keywords)


def causes(place, **options):
    return [finding.code for finding in diagnose(place, **options).findings]


def test_the_bare_command_writes_files_that_pass_the_check(folder):
    assert "Restart both daemons" in spoof().ok().out
    written = folder / "slurm-gpus"
    assert [link.readlink() for link in (written / "dev").iterdir()] == [Path("/dev/null")] * 2
    shutil.copy(written / "gres.conf", folder)
    shutil.copy(written / "slurm-gpus.conf", folder / "slurm.conf")
    shown = spoof("--check", ".").ok().out
    assert "Gres=gpu:fake:2. A job that asks for a GPU gets CUDA_VISIBLE_DEVICES" in shown
    assert "Restart both daemons" in shown


def test_only_its_own_unedited_files_are_replaced(folder):
    write_spoof(folder / "out", gpu_type="t4", count=4)
    again = write_spoof(folder / "out", gpu_type="l4", count=1, nodes="a[1-2]")
    assert again.gres_conf.read_text().endswith(f"Type=l4 File={folder}/out/dev/gpu0\n")
    assert again.slurm_conf.read_text().endswith("\nNodeName=a[1-2] Gres=gpu:l4:1\n")
    assert (folder / "out/dev/gpu3").is_char_device()

    again.slurm_conf.write_text(again.slurm_conf.read_text() + "# mine\n")
    (folder / "other/dev").mkdir(parents=True)
    (folder / "other/dev/gpu1").write_text("mine")
    before = sorted(folder.rglob("*")), files_in(folder)
    for out in (".", "out", "other"):
        with pytest.raises(InputError, match="is there already"):
            write_spoof(folder / out, gpu_type="t4", count=8)
    assert (sorted(folder.rglob("*")), files_in(folder)) == before


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--type=t4:2"], "cannot be a GPU's type"),
        (["--count=0"], "--count 0 is out of range"),
        (["--node=n[3-1]"], "not a range"),
        (["--node=n1\nInclude x"], "not a list of different nodes"),
        (["--out=my gpus"], "no space"),
        (["--out=slurm.conf/gpus"], "Not a directory"),
        (["--live"], "--live needs --check"),
        (["--check=.", "--out=x"], "writes nothing"),
        (["--check=absent.conf"], "Cannot read absent.conf: No such file"),
        (["--check=gres.conf"], "add --gres-conf"),
        (["--check=.", "--node=n2"], "Its nodes are: n1."),
        (["--check=.", "--live"], "scontrol, which is not on PATH"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(folder, options, phrase):
    before = sorted(folder.rglob("*")), files_in(folder)
    assert spoof(*options, env={"PATH": folder}).refused(phrase).out == ""
    assert (sorted(folder.rglob("*")), files_in(folder)) == before


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("slurm.conf", "GresTypes", "#GresTypes", "no_gres_types"),
        ("slurm.conf", "t4:2", "t4:2\nGresTypes=nic", "no_gres_types"),
        ("slurm.conf", "SelectType", "#SelectType", "select_type"),
        ("slurm.conf", "cons_tres", "linear", "select_type"),
        ("slurm.conf", "cons_tres", "cons_res", None),
        ("slurm.conf", "NodeName", "#NodeName", "no_nodes"),
        ("slurm.conf", " Gres=", "\nNodeName=DEFAULT Gres=", "no_node_gres"),
        ("slurm.conf", "gpu:t4", "GPU:t4", "no_node_gres"),
        ("slurm.conf", "t4:2", "t4:3", "too_few_devices"),
        ("slurm.conf", "t4:2", "t4:1K", "too_few_devices"),
        ("slurm.conf", "t4:2", "t4", "extra_devices"),
        ("slurm.conf", "t4:2", "2", None),
        ("slurm.conf", "t4:2", "t4:1,gpu:1", "mixed_types"),
        ("slurm.conf", "t4:2", "t4:no_consume:2", "no_variable"),
        ("slurm.conf", " Gres=", "\nGres=", "refused_line"),
        ("slurm.conf", " Gres=", "\nNodeName=n[1-2] Gres=", "refused_line"),
        ("slurm.conf", "gpu\n", "gpu ", "refused_line"),
        ("slurm.conf", "gpu\n", "nic, gpu\n", "refused_line"),
        ("slurm.conf", "gpu\n", "gpu\nInclude absent.conf\n", "refused_line"),
        ("slurm.conf", "gpu\n", "gpu\nInclude slurm.conf\n", "refused_line"),
        ("gres.conf", "Name", "NodeName=n2 Name", "no_gres_line"),
        ("gres.conf", "=gpu", "=GPU", "name_case"),
        ("gres.conf", "t4", "l4", "type_mismatch"),
        ("gres.conf", "t4", "T4", "type_mismatch"),
        ("gres.conf", "Type=t4", "", "type_mismatch"),
        ("gres.conf", "File", "Count=2 #", "no_file"),
        ("gres.conf", "File", "Flags=CountOnly #", "count_only"),
        ("gres.conf", "File", "Count=3 File", "count_mismatch"),
        ("gres.conf", "File", "Flags=amd_gpu_env File", "no_variable"),
        ("gres.conf", "File", "Flags=nvidia_gpu_env File", None),
        ("gres.conf", "/dev/zero", "/dev/null", "duplicate_file"),
        ("gres.conf", "/dev/zero", "/dev/absent0", "missing_file"),
        ("gres.conf", "/dev/zero", "/bin/sh", "not_a_device"),
        ("gres.conf", "/dev/zero", "zero", "relative_file"),
        ("gres.conf", "/dev/zero", "/dev/tty[3-0]", "refused_line"),
        ("gres.conf", "File", "Device", "refused_line"),
        ("gres.conf", "File", "NodeName=n1 File", "refused_line"),
        ("gres.conf", "Name", "\ufeffName", "refused_line"),
    ],
)
def test_one_change_has_one_cause(folder, file, old, new, cause):
    text = (folder / file).read_text()
    assert old in text
    (folder / file).write_text(text.replace(old, new))
    assert causes(folder) == ([cause] if cause else [])


def test_gres_conf_is_beside_slurm_conf_unless_it_is_named(folder):
    (folder / "gres.conf").rename(folder / "node.conf")
    assert causes(folder) == ["no_gres_conf"]
    assert causes(folder, gres_path=folder / "node.conf") == []


@pytest.mark.parametrize(
    ("content", "phrase"),
    [(SLURM_CONF.encode("utf-16"), "not plain text"), (b"# lab\rGresTypes=gpu\r", "one long line")],
)
def test_a_file_that_is_not_unix_text_is_refused(folder, content, phrase):
    (folder / "slurm.conf").write_bytes(content)
    with pytest.raises(InputError, match=phrase):
        diagnose(folder)


def test_a_request_must_fit_one_node(folder):
    assert causes(folder, count=2, gpu_type="t4") == []
    assert causes(folder, count=3) == causes(folder, gpu_type="l4") == ["request_too_large"]


def test_constraining_dev_null_is_a_warning(folder):
    (folder / "cgroup.conf").write_text("ConstrainDevices=yes\n")
    assert causes(folder) == []
    (folder / "slurm.conf").write_text(SLURM_CONF + "TaskPlugin=task/affinity,task/cgroup\n")
    assert causes(folder) == ["constrained_devices"]
    assert diagnose(folder).ok


def test_a_cluster_is_read_as_slurm_reads_it(folder):
    (folder / "slurm.conf").write_bytes(
        b"# Z\xfcrich\r\nclustername=Lab\r\n  GRESTYPES = nic,gpu # both\r\n"
        b'SelectType="select/cons_tres"\r\ninclude nodes-%c.conf'
    )
    (folder / "nodes-lab.conf").write_text(
        "NodeName=login Feature=a\\#b\n"
        "NodeName=DEFAULT \\ # goes on\n  Gres=gpu:t4:1,nic:1\n"
        "NodeName=default CPUs=4\n"
        "NodeName=g[08-11]\n"
        'NodeName=big Gres=gpu:l4:2 Reason="not here yet"\n'
    )
    (folder / "gres.conf").write_text(
        "AutoDetect=nvml\nName=nic Count=1\n"
        "nodename=g[08,11] name=gpu type=t4 \\\n file=/dev/null Flags=nvidia_gpu_env\n"
        "NodeName=big Name=gpu Type=l4 File=/dev/null\nNodeName=big Name=gpu Type=l4 File=/dev/null"
    )
    before = files_in(folder)
    outcome = spoof("--check=slurm.conf", "--json")
    assert outcome.status == 1
    assert [
        (it["code"], it["where"], it["nodes"]) for it in json.loads(outcome.out)["findings"]
    ] == [
        ("no_gres_line", "gres.conf", ["g09", "g10"]),
        ("duplicate_file", "gres.conf:6", ["big"]),
    ]
    assert files_in(folder) == before
    working = diagnose(folder, nodes="g08,g11")
    assert working.findings == []
    assert working.gpus == [GpuNodes(["g08", "g11"], "gpu:t4:1", ["CUDA_VISIBLE_DEVICES"])]


def test_host_lists():
    assert expand("r[1-2]n[09-10,7],x") == [
        *("r1n09", "r1n10", "r1n7", "r2n09", "r2n10", "r2n7", "x")
    ]
    for text in ("n[1-2", "n[]", "n[a]", "n[1-999999999999]", "n[1-999][1-999]"):
        with pytest.raises(ValueError, match=r"^has "):
            expand(text)


PIECES = ["NodeName=", "Name=gpu", "Gres=gpu", "File=", "Count=", "Type=", "Include ", "n1", "2"]
SCRAPS = st.lists(st.sampled_from([*PIECES, *' \n\r\\#"[]-:,/=²']), max_size=12).map("".join)


@given(slurm=SCRAPS, gres=SCRAPS)
def test_any_text_gets_a_diagnosis_with_fixes(tmp_path, slurm, gres):
    (tmp_path / "slurm.conf").write_text(SLURM_CONF + slurm)
    (tmp_path / "gres.conf").write_text(gres + "\n")
    findings = diagnose(tmp_path).findings
    assert findings
    assert all(finding.where and finding.fix for finding in findings)
