import pytest

from tests.maintenance.helpers import publish


@pytest.fixture
def source(realm):
    """A project with three versions of the package `p`. Version n of table `t` is marked n."""
    project = realm.project("source", create=True)
    publish(project, 1, 2, 3)
    return project


@pytest.fixture
def user(realm):
    return realm.project("user", create=True)
