import polars as pl
import pytest

from injectlab import Realm
from injectlab.store.files import chunking

PERSON = "zygmunt"
WHERE = f"name = '{PERSON}'"


def members(*names, start=1):
    ids = range(start, start + len(names))
    return pl.DataFrame({"id": ids, "name": names, "amount": [10 * id_ for id_ in ids]})


def names(frame):
    return frame.collect()["name"].to_list()


def clean_up(realms):
    """Consumers go first, as their old versions pin their sources'."""
    for realm in reversed(realms):
        realm.gc(grace="0s")


@pytest.fixture
def small_files(monkeypatch):
    monkeypatch.setattr(chunking, "MIN_FILE_ROWS", 4)
    monkeypatch.setattr(chunking, "MAX_FILE_ROWS", 4)


@pytest.fixture
def apart(tmp_path):
    """Three realms on one hub, so that none can bring another's projects up to date."""
    return [Realm(tmp_path / name, tmp_path / "hub") for name in ("a", "b", "c")]


@pytest.fixture
def club(realm):
    """A source whose package `club` has the person in versions 1 and 2."""
    project = realm.project("club", create=True)
    project.load_table("members", members("ann", PERSON, "cy"), key="id")
    project.create_package("club")
    project.load_table("members", members("di", start=4), "append")
    project.create_package("club")
    return project
