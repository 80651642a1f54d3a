"""A commit stores what it changes, and every state still reads back whole."""

from datetime import timedelta

import msgspec
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import injectlab
from injectlab import StorageError
from injectlab.store.log import patches
from injectlab.store.log.history import History
from injectlab.store.log.state import State
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.records.base import DataFile, new_id, now
from injectlab.store.records.projects import Header
from injectlab.store.records.tables import Part, Table
from tests.support.snapshots import column, overwrite

PHRASES = st.lists(st.sampled_from(["a" * 70, "ab" * 40, 'é"\\😀' * 30, "x", "xy" * 9]) | st.text())


@given(PHRASES.map("".join), PHRASES.map("".join))
def test_the_pieces_make_the_new_text(old, new):
    pieces = patches.difference(old, new)
    assert "".join(p if isinstance(p, str) else old[slice(*p)] for p in pieces) == new


def started(folder):
    store = ProjectStore(f"{folder}/ann/p")
    store.start(Header(new_id(), "p", now()), "ann", after=0)
    return store


def commit(store, put=(), remove=()):
    state = State(store.head(), "p")
    for item in put:
        state.put(item)
    for name in remove:
        state.remove(Table, name)
    assert store.log.append(state.base.revision + 1, state.as_commit("ann"))


def grown(table, name, files):
    more = tuple(DataFile(new_id(), "0" * 24, 1, 1, 1, new_id()) for _ in range(files))
    if table is None:
        return Table(name, new_id(), (Part((), more, ""),))
    return msgspec.structs.replace(table, parts=(Part((), table.base.files + more, new_id()),))


def log_bytes(store):
    return sum(len(store.folder.read(f"log/{number}")) for number in store.log.numbers())


NAMES = st.sampled_from([letter * 90 for letter in "abcdé"])
STEPS = st.tuples(st.sampled_from(["grow"] * 5 + ["remove", "header", "clear"]), NAMES)


@settings(max_examples=25)
@given(st.lists(STEPS, min_size=20, max_size=50), st.randoms(use_true_random=True))
def test_every_state_in_grace_reads_as_a_plain_model_has_it(tmp_path_factory, steps, random):
    store, model = started(tmp_path_factory.mktemp("log")), {}
    states = {1: (now(), [])}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(patches, "MIN_BYTES", 100)
        for action, name in steps:
            if action == "clear":
                first = random.choice(list(states))
                History(store).empty_before(states[first][0], store.head())
                states = {number: state for number, state in states.items() if number >= first}
                continue
            if action == "grow":
                model[name] = grown(model.get(name), name, 1 if name in model else 9)
            commit(
                store,
                put=[model[name]] if action == "grow" else [],
                remove=[name] if action == "remove" and model.pop(name, None) else [],
            )
            states[store.head().revision] = now(), list(model.values())

    store = ProjectStore(store.folder.root)
    for number, (_, tables) in states.items():
        assert State(store.snapshot(number), "p").all(Table) == tables
    tables = [table for _, tables in states.values() for table in tables]
    history = History(store)
    past = history.since(now() - timedelta(days=1), store.head())
    assert past.files >= {file.id for table in tables for file in table.files}
    assert all(table in list(history.items(Table, store.head())) for table in model.values())


def test_a_small_append_to_a_large_table_makes_a_small_commit(tmp_path):
    store, table = started(tmp_path), grown(None, "t", 500)
    commit(store, [table])
    whole = log_bytes(store)
    for _ in range(100):
        commit(store, [table := grown(table, "t", 1)])
    assert log_bytes(store) - whole < 100 * whole / 40
    assert len(store.commits.needed_by(store.head().revision)) <= 8
    assert ProjectStore(store.folder.root).head().get(Table, "t") == table


def test_the_log_grows_in_step_with_the_number_of_items(tmp_path):
    store, sizes = started(tmp_path), {}
    for number in range(1, 601):
        commit(store, [grown(None, new_id(), 1)])
        if number in (100, 600):
            sizes[number] = log_bytes(store)
    assert sizes[600] < 8 * sizes[100]


@pytest.fixture
def patched(realm, monkeypatch):
    """A project whose table is stored as a patch on the commit `log/2`."""
    monkeypatch.setattr(patches, "MIN_BYTES", 0)
    project = realm.project("p", create=True)
    rows = pl.DataFrame({f"c{number}": [number] for number in range(60)})
    for mode in ("replace", "append", "append"):
        project.load_table("t", rows, mode)
    assert b'"t":[2,' in next(realm.path.glob("projects/*/p/log/4")).read_bytes()
    return project


def test_gc_and_a_backup_keep_what_a_patch_builds_on(realm, patched, tmp_path, monkeypatch):
    monkeypatch.setattr("injectlab.maintenance.gc.command.MIN_RECORD_AGE", timedelta(0))
    realm.gc(grace=timedelta(0))
    assert next(realm.path.glob("projects/*/p/log/3")).stat().st_size == 0
    realm.gc()
    realm.backup(tmp_path / "copy")
    for path in (realm.path, tmp_path / "copy"):
        assert column(injectlab.Realm(path).project("p")["t"], "c7") == [7, 7, 7]
    assert realm.doctor().ok


def test_a_lost_base_is_named_and_stops_gc(realm, patched):
    overwrite(base := next(realm.path.glob("projects/*/p/log/2")), b"")
    for attempt in (lambda: injectlab.Realm().project("p")["t"], injectlab.Realm().gc):
        with pytest.raises(StorageError, match=f"{base} is damaged"):
            attempt()
