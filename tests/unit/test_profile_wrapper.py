"""What `submit --profile` runs. The profiler is a stand-in: there is no AMD GPU to profile."""

import json
import shutil
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
import requests

from batchyard import InputError
from batchyard.accelerators.profiles.analysis import analyze
from batchyard.accelerators.profiles.workload import open_saved, open_workload
from batchyard.jobs.submitting.wrapped_command import profiled
from batchyard_jobs.store import Store
from support.commands import batchyard, finish, run, start
from support.profiles import GEMM, long, stand_in_profiler, wide


@pytest.fixture
def pod(tmp_path):
    """Its variables. The image has sh and a Python that lacks batchyard, and no profiler yet."""
    (programs := tmp_path / "bin").mkdir()
    (programs / "python3").symlink_to(Path(sys.executable).resolve())
    for name in ("sh", "sleep"):
        (programs / name).symlink_to(shutil.which(name))
    return {
        "PATH": programs,
        "ROCM_PATH": tmp_path / "rocm",
        "BATCHYARD_JOB": "my-job",
        "JOB_COMPLETION_INDEX": 3,
        "BATCHYARD_RESULTS": tmp_path / "the results",
    }


def install(pod, workload, **release):
    shutil.rmtree(pod["ROCM_PATH"], ignore_errors=True)
    stand_in_profiler(pod["ROCM_PATH"] / "bin", workload, **release)


def saved(pod):
    return analyze(open_saved(Store(pod["BATCHYARD_RESULTS"]), "my-job"))


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("rocprof-compute", "--output-directory"),
        ("rocprof-compute", "--path"),
        ("omniperf", "--path"),
    ],
)
def test_each_release_gets_its_flags_and_the_command_its_words(pod, tmp_path, name, flag):
    install(pod, long(tmp_path / "recorded"), name=name, flag=flag)
    words = ["two words", "", "it's", "$HOME", "--", "é\n"]
    script = (
        "import importlib.util, json, sys; "
        "print(json.dumps([sys.argv[1:], importlib.util.find_spec('batchyard_jobs')]))"
    )
    outcome = run(*profiled(["python3", "-I", "-c", script, *words]), env=pod)
    assert outcome.json == [words, None]
    assert f"Saved the profile in {pod['BATCHYARD_RESULTS']}/profiles/my-job/3\n" in outcome.err
    assert saved(pod)["kernels"] == analyze(open_workload(tmp_path / "recorded"))["kernels"]


def test_a_failure_keeps_its_status_and_is_not_mixed_with_an_earlier_run(pod, tmp_path):
    install(pod, long(tmp_path / "earlier"))
    run(*profiled(["sleep", "0"]), env=pod).ok()
    install(pod, wide(tmp_path / "later", [("later", 5, {})]))
    assert run(*profiled(["sh", "-c", "exit 7"]), env=pod).status == 7
    result = saved(pod)
    assert [kernel["name"] for kernel in result["kernels"]] == ["later"]
    assert "status 7" in result["warnings"][0]

    wide(pod["BATCHYARD_RESULTS"] / "profiles/my-job/3")
    with pytest.raises(InputError, match="has changed since the job saved it"):
        saved(pod)


def test_a_stopped_run_ends_its_command_and_leaves_nothing_to_read(pod, tmp_path):
    install(pod, wide(tmp_path / "recorded"))
    run(*profiled(["sleep", "0"]), env=pod).ok()
    wrapper = start(*profiled(["sh", "-c", "echo started; sleep 600"]), env=pod)
    assert wrapper.stdout.readline() == "started\n"
    wrapper.terminate()
    # The command holds the pipes open for as long as it lives.
    assert finish(wrapper).status == 143
    with pytest.raises(InputError, match="is not whole"):
        saved(pod)


def test_what_the_image_lacks_is_named(pod):
    command = profiled(["sleep", "0"])
    run(*command, env=pod).refused("has no profiler", "rocprofiler-compute")
    install(pod, None)
    run(*command, env=pod).refused("left no workload folder", status=1)
    (pod["PATH"] / "python3").unlink()
    run(*command, env=pod).refused("has no python3", "rocprofiler-compute")


def test_a_bucket_is_written_with_the_pods_token_and_read_back(pod, tmp_path, emulator):
    tokens = []

    class Google(BaseHTTPRequestHandler):
        """The metadata server, and a door to the emulator that is shut at the first try."""

        def do_GET(self):
            self.answer(200 if self.headers["Metadata-Flavor"] else 403, {"access_token": "t0"})

        def do_POST(self):
            tokens.append(self.headers["Authorization"])
            body = self.rfile.read(int(self.headers["Content-Length"]))
            is_open = len(tokens) > 1
            self.answer(
                requests.post(emulator.url + self.path, body).status_code if is_open else 503
            )

        def answer(self, status, document=None):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    install(pod, long(tmp_path / "recorded"))
    emulator.client.create_bucket("results")
    with HTTPServer(("127.0.0.1", 0), Google) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        cloud = {"GCE_METADATA_HOST": address, "STORAGE_EMULATOR_HOST": f"http://{address}"}
        variables = pod | emulator.environment | cloud | {"BATCHYARD_RESULTS": "gs://results"}
        outcome = run(*profiled(["sleep", "0"]), env=variables)
        server.shutdown()
    assert "Saved the profile in gs://results/profiles/my-job/3" in outcome.ok().err
    assert set(tokens) == {"Bearer t0"}
    place = "gs://results/profiles/my-job"
    result = batchyard("profile", "analyze", place, "--json", env=emulator.environment).json
    assert (result["kernels"][0]["name"], result["kernels"][0]["mean_ns"]) == (GEMM, 2000)
