import pytest

from batchyard.cloud.workspace import workspace_for
from batchyard.reporting.progress import SILENT
from support.cloud_plans import established_blueprint, planned_once


@pytest.fixture(scope="session")
def established(_apart_from_the_user, tmp_path_factory):
    """The plans of a blueprint that brings its own projects, network and cluster."""
    return planned_once("established", established_blueprint, tmp_path_factory)


@pytest.fixture(scope="session", params=["shipped", "established"])
def plans(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def workspace(shipped):
    with workspace_for(shipped.blueprint, SILENT) as workspace:
        yield workspace
