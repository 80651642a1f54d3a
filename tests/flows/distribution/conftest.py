import pytest

from tests.flows.distribution.stages import PostgresStage, ProjectStage, SqliteStage
from tests.support.accounts import _processes, accounts, lab_folder, people, public_python  # noqa: F401
from tests.support.cluster import dask_client  # noqa: F401
from tests.support.postgres import postgres, postgres_server  # noqa: F401


@pytest.fixture
def project_stage(realm):
    return ProjectStage(realm)


@pytest.fixture
def sqlite_stage(tmp_path):
    return SqliteStage(tmp_path / "stage.sqlite")


@pytest.fixture
def postgres_stage(request):
    return PostgresStage(request.getfixturevalue("postgres"))


@pytest.fixture(params=["project", "sqlite", "postgres"])
def stage(request):
    return request.getfixturevalue(f"{request.param}_stage")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(f"{request.param}_stage")
