"""A demo that is cut short. tests/install/test_installed.py runs a whole one."""

import signal

from support.commands import finish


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
