"""Erasures and other commands at the same time."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pyarrow as pa
import pytest

from injectlab import Realm
from injectlab.errors import InjectlabError
from injectlab.sharing.erasure import command
from injectlab.store.files.datafiles import DataFolder
from injectlab.store.log import transactions
from tests.maintenance.helpers import before_call
from tests.sharing.erasure.conftest import PERSON, WHERE, members, names
from tests.support.traces import traces


def test_an_erasure_finishes_under_a_writer_that_is_always_first(realm, club, monkeypatch):
    other, amend = Realm(realm.path).project("club"), command.amend_project
    is_done_or_waiting, is_locked, loads = threading.Event(), transactions.is_worked_on, []

    def is_worked_on(*arguments):
        if is_held := is_locked(*arguments):
            is_done_or_waiting.set()
        return is_held

    def amend_after_a_load(*arguments):
        assert len(loads) < 2
        is_done_or_waiting.clear()
        rows = members(f"new{len(loads)}", start=10 + len(loads))
        loads.append(pool.submit(other.load_table, "members", rows, "append"))
        loads[-1].add_done_callback(lambda _: is_done_or_waiting.set())
        is_done_or_waiting.wait()
        return amend(*arguments)

    monkeypatch.setattr(transactions, "is_worked_on", is_worked_on)
    monkeypatch.setattr(command, "amend_project", amend_after_a_load)
    with ThreadPoolExecutor() as pool:
        club.erase("members", WHERE)

    assert [load.result().added for load in loads] == [1, 1]
    assert names(club["members"]) == ["ann", "cy", "di", "new0", "new1"]
    assert not traces(PERSON, realm.path)


COMMANDS = {
    "upsert": lambda project: project.load_table("members", members("al"), "upsert"),
    "update": lambda project: project.update_rows("members", "id = 1", name="'al'"),
    "derive": lambda project: project.derive_table("copy", "SELECT name FROM members"),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_write_starts_again_if_an_erasure_deletes_its_files(realm, club, monkeypatch, name):
    erase = partial(Realm(realm.path).project("club").erase, "members", WHERE)
    before_call(monkeypatch, DataFolder, "write", erase)

    assert COMMANDS[name](club).ok

    assert names(club["members"]) == ["ann" if name == "derive" else "al", "cy", "di"]
    assert not traces(PERSON, realm.path)


def test_so_does_that_of_a_consumer(apart, tmp_path, monkeypatch):
    source, team = (realm.project("p", create=True) for realm in apart[:2])
    source.load_table("members", members("ann", PERSON))
    source.create_package("core")
    team.inject("core")
    before_call(monkeypatch, DataFolder, "write", partial(source.erase, "members", WHERE))

    COMMANDS["derive"](team)

    assert names(team["copy"]) == ["ann"]
    assert not traces(PERSON, tmp_path)


def test_a_stream_is_not_read_a_second_time(realm, club, monkeypatch):
    erase = partial(Realm(realm.path).project("club").erase, "members", WHERE)
    before_call(monkeypatch, DataFolder, "write", erase)
    stream = pa.RecordBatchReader.from_stream(members("al"))

    with pytest.raises(InjectlabError, match="An erasure has just"):
        club.load_table("members", stream, "upsert")
