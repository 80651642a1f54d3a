import pytest

from tests.metadata.changes import orders
from tests.support.postgres import postgres, postgres_server  # noqa: F401


@pytest.fixture
def project(realm):
    return realm.project("shop", create=True)


@pytest.fixture
def folder(tmp_path, project):
    """The folder of the source `erp`, whose tables `orders` and `shops` were transferred."""
    folder = tmp_path / "erp"
    folder.mkdir()
    orders().write_csv(folder / "orders.csv")
    (folder / "shops.csv").write_text("shop,staff\nnorth,4\nsouth,7\n")
    project.add_source("erp", folder)
    project.synchronize("erp").include("*").commit()
    project.transfer("erp")
    return folder
