import pytest

from support.local_platform import platform_in


@pytest.fixture
def fresh_platform(tmp_path):
    with platform_in(tmp_path) as platform:
        yield platform


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    """Up, and a module's own, as these tests change it."""
    with platform_in(tmp_path_factory.mktemp("journey")) as platform:
        platform.batchyard("local", "up").ok()
        yield platform
