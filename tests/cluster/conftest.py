import pytest

from support.local_platform import platform_in


@pytest.fixture(scope="session")
def platform(tmp_path_factory):
    """One platform for all tests that leave it as they found it."""
    with platform_in(tmp_path_factory.mktemp("platform")) as platform:
        platform.batchyard("local", "up").ok()
        yield platform
