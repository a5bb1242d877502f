import pytest

from support.local_platform import add_quotas, platform_in

MORE_ACCELERATORS = """
    b200    = { "nvidia.com/gpu" = 16 }
    tpu-v6e = { "google.com/tpu" = 4 }
    spyre   = { "ibm.com/spyre_pf" = 8 }
    mi300x  = { "amd.com/gpu" = 2 }
"""


@pytest.fixture(scope="package")
def platform(tmp_path_factory):
    """One platform for all tests that leave it as they found it."""
    with platform_in(tmp_path_factory.mktemp("platform")) as platform:
        add_quotas(platform.blueprint, MORE_ACCELERATORS)
        platform.batchyard("local", "up").ok()
        yield platform


@pytest.fixture
def idle(platform):
    """The platform, with no job before the test or after it."""
    platform.remove_jobs()
    yield platform
    platform.remove_jobs()
