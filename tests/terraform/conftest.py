import pytest

from support.cloud_plans import Plans, established_blueprint


@pytest.fixture(scope="session")
def established(tmp_path_factory):
    """The plans of a blueprint that brings its own projects, network and cluster."""
    blueprint = established_blueprint(tmp_path_factory.mktemp("established"))
    return Plans(blueprint, tmp_path_factory.mktemp("plans"))


@pytest.fixture(scope="session", params=["shipped", "established"])
def plans(request):
    return request.getfixturevalue(request.param)
