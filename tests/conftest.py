import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from batchyard.files.folders import cache_folder
from batchyard.kube.waiting import wait_until
from batchyard_jobs.garbage import collect_less_often

collect_less_often()
pytest.register_assert_rewrite("support")
# In a shell's background job Ctrl-C is ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Workers take the groups in this order: the longest first, and the unit tests last, as they are
# short and fill the gaps. The mix keeps too many platforms from starting at once.
_ORDER = (
    "cluster",
    "install-test_installed",
    "docs-test_pages_on_a_platform",
    "terraform",
    "journeys-test_faults",
    "journeys-test_first_apply",
    "install",
    "journeys-test_ledger",
    "journeys-test_dashboard",
    "journeys-test_up_and_down",
    "journeys-test_repairs",
    "journeys-test_demo",
    "journeys",
    "rehearsal",
    "docs",
    "unit-test_training",
    "",
)


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips",
        action="store_true",
        help="A test that would skip fails, unless it skips as there is no ../shared.",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    from support.shared import NO_SHARED

    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        reason = report.longrepr[-1]
        if not reason.endswith(NO_SHARED):
            report.outcome, report.longrepr = "failed", reason
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that may share a platform go to one worker, and keep their order."""
    items.sort(key=_place_in_order)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group_of(item)))
        if not _is_quick(item):
            item.add_marker(pytest.mark.slow)
        if _is_journey(item):
            item.add_marker(pytest.mark.journey)


def _group_of(item):
    folder = item.path.parent.name
    return folder if folder == "cluster" else f"{folder}-{item.path.stem}"


def _place_in_order(item):
    return next(place for place, it in enumerate(_ORDER) if _group_of(item).startswith(it))


def _is_quick(item):
    is_unit = item.path.parent.name == "unit" or item.path.name == "test_manual.py"
    return is_unit and "emulator" not in item.fixturenames


def _is_journey(item):
    """`make test` keeps the two that a new user begins with."""
    if item.path.parent.name == "journeys":
        return item.path.stem not in ("test_demo", "test_init")
    return item.path.stem.startswith("test_pages_")


@pytest.fixture(scope="session", autouse=True)
def _no_process_is_left(tmp_path_factory):
    yield
    from support.commands import processes_in

    folder = tmp_path_factory.getbasetemp()
    wait_until(lambda: not processes_in(folder), seconds=10)
    assert [process.cmdline() for process in processes_in(folder)] == []


@pytest.fixture(scope="session", autouse=True)
def _apart_from_the_user(tmp_path_factory):
    """Tests share the user's cache of programs, and nothing else."""
    home = tmp_path_factory.mktemp("user")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BATCHYARD_CACHE", str(cache_folder()))
        for name in list(os.environ):
            if name.startswith(
                ("KUBE", "TF_", "XDG_", "UV_", "GOOGLE_", "GCE_", "CLOUDSDK_", "STORAGE_")
            ):
                patch.delenv(name)
        # Or each of the hundreds of commands would compile its modules anew.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.setenv("HOME", str(home))
        patch.setenv("BATCHYARD_HOME", str(home / "batchyard"))
        patch.setenv("CHECKPOINT_DISABLE", "1")
        # A bare `terraform` or `kubectl` then takes as little processor time as batchyard's own.
        patch.setenv("GOGC", "400")
        patch.setenv("TF_LOG_SDK", "off")
        # With no credentials at all, Google's clients would look for a metadata server.
        patch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(home / "no-credentials.json"))
        # So that a job's packages come from this folder, and from no index.
        patch.setenv("UV_OFFLINE", "1")
        patch.setenv("UV_FIND_LINKS", str(Path(sys.prefix, "wheels")))
        # Nothing can listen there, so a test that forgets its stand-in cannot reach Yahoo.
        patch.setenv("BATCHYARD_YAHOO_URL", "http://127.0.0.1:0")
        yield


@pytest.fixture(scope="session", autouse=True)
def _warm_commands(_apart_from_the_user, _no_process_is_left):
    from support.commands import warm_commands

    with warm_commands():
        yield


@pytest.fixture
def emulator():
    from support.emulator import running_emulator

    with running_emulator() as emulator:
        yield emulator


@pytest.fixture(scope="session")
def shipped(_apart_from_the_user, tmp_path_factory):
    """The offline plans of what `batchyard init` gives."""
    from support.cloud_plans import new_blueprint, planned_once

    return planned_once("shipped", new_blueprint, tmp_path_factory)
