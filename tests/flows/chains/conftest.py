import pytest


@pytest.fixture
def project(realm, tmp_path, monkeypatch):
    """An empty project, and an empty folder to work in."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return realm.project("lab", create=True)
