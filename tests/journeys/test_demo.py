"""The demo, from a wheel, in a folder that has no blueprint."""

import json
import signal
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from batchyard.risk.rounding import figure_of
from support import REPOSITORY
from support.commands import batchyard, finish, run
from support.local_platform import TEAM_A

PREDICT = """
import sys, keras, numpy
digits = numpy.load(sys.argv[2])
guesses = keras.saving.load_model(sys.argv[1]).predict(digits["x_test"], verbose=0).argmax(axis=1)
print((guesses == digits["y_test"]).mean())
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(
        sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=REPOSITORY
    ).ok()
    [path] = folder.glob("*.whl")
    return zipfile.ZipFile(path)


def test_the_demo(wheel, fresh_platform, tmp_path):
    platform, installed, out = fresh_platform, tmp_path / "installed", tmp_path / "out"
    wheel.extractall(installed)
    from_wheel = {"env": {"PYTHONPATH": installed}, "cwd": tmp_path}
    demo = platform.batchyard("demo", "--out", out, **from_wheel).ok()

    assert platform.processes() == []
    assert str(installed) in platform.batchyard("local", "status", "--json").json["blueprint"]
    assert demo.err.count("admitted by Kueue") == 2
    assert "spoofed" in demo.out

    summary = json.loads((out / "demo.json").read_text())
    risk, training = summary["risk"], summary["training"]
    assert (risk["job"]["admitted"], training["job"]["admitted"]) == (True, True)
    assert (risk["paths"], risk["job"]["succeeded"]) == (1_000_000, 4)
    assert risk["measures"] == batchyard("risk", "run", "--json").json["measures"]
    for key in ("var", "es"):
        assert figure_of(risk["measures"][-1], key) in demo.out
    assert demo.out.endswith(f"{risk['report']}\n")
    assert Path(risk["report"]).is_relative_to(out)
    assert figure_of(risk["measures"][-1], "es") in Path(risk["report"]).read_text()
    assert training["model"] in demo.out
    assert Path(training["model"]).is_relative_to(out)

    digits_file = platform.layout.stores / TEAM_A / "data" / "mnist" / "mnist.npz"
    accuracy = float(run(sys.executable, "-c", PREDICT, training["model"], digits_file).ok().out)
    assert accuracy >= 0.95
    assert accuracy == pytest.approx(training["test_accuracy"], abs=0.002)
    with np.load(digits_file) as digits:
        seen = {image.tobytes() for image in digits["x_train"]}
        assert not any(image.tobytes() in seen for image in digits["x_test"])


def test_an_interrupted_demo_leaves_no_process_and_no_job_to_resume(fresh_platform):
    platform = fresh_platform
    demo = platform.start("demo")
    assert any("running" in line for line in demo.stderr)
    demo.send_signal(signal.SIGINT)
    outcome = finish(demo)
    assert outcome.status == 130
    assert "Traceback" not in outcome.err
    assert platform.processes() == []
    platform.batchyard("local", "up").ok()
    assert {job["state"] for job in platform.batchyard("jobs", "--json").json["jobs"]} <= {
        "succeeded"
    }
