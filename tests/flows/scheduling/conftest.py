import pytest

from tests.support.inbox import webhook


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


@pytest.fixture
def shop(realm, tmp_path, monkeypatch):
    """An empty project. The working folder has a name like a pattern, and `inbox/1.csv`."""
    (inbox := tmp_path / "work [1]" / "inbox").mkdir(parents=True)
    (inbox / "1.csv").write_text("id,amount\n1,5\n2,7\n")
    monkeypatch.chdir(inbox.parent)
    return realm.project("shop", create=True)
