import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from batchyard.folders import cache_folder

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


@pytest.fixture(scope="session", autouse=True)
def _apart_from_the_user(tmp_path_factory):
    """Tests share the user's cache of programs, and nothing else."""
    home = tmp_path_factory.mktemp("user")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BATCHYARD_CACHE", str(cache_folder()))
        for name in list(os.environ):
            if name.startswith(("KUBE", "TF_", "XDG_")):
                patch.delenv(name)
        patch.setenv("HOME", str(home))
        patch.setenv("BATCHYARD_HOME", str(home / "batchyard"))
        patch.setenv("CHECKPOINT_DISABLE", "1")
        yield
