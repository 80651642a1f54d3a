"""Derived tables under random histories, against DuckDB."""

import tempfile
from datetime import timedelta
from itertools import count
from pathlib import Path

import duckdb
import polars as pl
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from injectlab import Realm
from injectlab.errors import RefusedError
from injectlab.store.access.permissions import readers
from injectlab.store.access.users import named
from tests.tables.derived_tables.helpers import computed_again

# `far` is injected, and `near` is local. The queries are in dependency order.
QUERIES = {
    "slice": "SELECT * FROM far WHERE g > 0",
    "sums": "SELECT g, sum(x) AS x, count(*) AS n FROM near GROUP BY g",
    "joined": "SELECT s.id, s.x + sums.x AS x FROM slice s JOIN sums ON s.g = sums.g",
    "total": "SELECT count(*) AS n, max(x) AS x FROM joined",
}
SHARED = ["joined", "total"]
SCHEMA = dict.fromkeys(["id", "g", "x"], pl.Int64)
ROWS = st.dictionaries(
    st.integers(0, 5),
    st.tuples(st.integers(0, 2), st.none() | st.integers(-9, 9)),
    min_size=1,
    max_size=4,
)


def frame(rows):
    return pl.DataFrame([(id_, *rest) for id_, rest in rows.items()], SCHEMA, orient="row")


def in_order(rows):
    return sorted(rows, key=repr)


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.numbers = tempfile.TemporaryDirectory(), count()
        self.database = duckdb.connect()
        self.realm = Realm.init(self.new_path(), shared=True)
        self.rows = {"near": {0: (1, 1)}, "far": {0: (1, 2)}}
        self.earlier, self.versions = None, {}
        self.names = {name: name for name in [*self.rows, *QUERIES]}
        self.waits, self.is_detached = False, False
        self.source = self.realm.project("source", create=True)
        self.source.load_table("far", frame(self.rows["far"]), key="id")
        self.source.create_package("feed", share_with=["nobody", "daemon"])
        self.project = self.realm.project("middle", create=True)
        self.project.inject("feed")
        self.project.load_table("near", frame(self.rows["near"]), key="id")
        for name, sql in QUERIES.items():
            self.project.derive_table(name, sql)
        self.publish()

    def teardown(self):
        self.folder.cleanup()

    def new_path(self):
        return Path(self.folder.name, f"n{next(self.numbers)}")

    def expected(self):
        for name, rows in self.rows.items():
            self.database.register(name, frame(rows).to_arrow())
        for name, sql in QUERIES.items():
            if name != "slice" or not self.is_detached:
                self.database.execute(f"CREATE OR REPLACE TABLE {name} AS {sql}")
        return {name: in_order(self.database.table(name).fetchall()) for name in QUERIES}

    def stale(self):
        listed = self.project.tables().filter(origin="derived (stale)")["name"]
        return [name for name in QUERIES if self.names[name] in listed]

    @rule(rows=ROWS, mode=st.sampled_from(["replace", "upsert"]))
    def load(self, rows, mode):
        self.project.load_table(self.names["near"], frame(rows), mode)
        before = self.rows["near"]
        self.rows["near"] = rows if mode == "replace" else before | rows
        if list(before.items()) != list(self.rows["near"].items()):
            self.earlier = before

    @precondition(lambda self: self.earlier is not None)
    @rule()
    def undo(self):
        self.project.undo(self.names["near"])
        self.rows["near"], self.earlier = self.earlier, self.rows["near"]

    @precondition(lambda self: not self.is_detached)
    @rule(rows=ROWS)
    def refresh(self, rows):
        self.source.load_table("far", frame(rows))
        self.source.create_package("feed")
        self.project.refresh(force=True)
        self.rows["far"] = rows

    @rule(name=st.sampled_from(["near", "far", "slice", "sums"]))
    def rename_table(self, name):
        if name != "far" or not self.is_detached:
            self.project.rename_table(self.names[name], new := f"t{next(self.numbers)}")
            self.names[name] = new

    @rule(name=st.sampled_from(["near", "far", "slice", "sums"]), place=st.integers(0, 2))
    def rename_column(self, name, place):
        if name != "far" or not self.is_detached:
            column = self.project.columns(self.names[name])["name"][place]
            self.project.rename_column(self.names[name], column, f"c{next(self.numbers)}")
            self.earlier = None if name == "near" else self.earlier

    @precondition(lambda self: not self.is_detached)
    @rule()
    def detach(self):
        self.project.detach_package("feed")
        self.is_detached = True

    @rule(wait=st.booleans())
    def set_waiting(self, wait):
        self.project.derive_table(self.names["sums"], QUERIES["sums"], wait=wait)
        self.waits = wait

    @rule()
    def publish(self):
        if self.stale():
            with pytest.raises(RefusedError, match="stale"):
                self.project.create_package("slices")
            self.project.refresh("total")
        expected = self.expected()
        number = self.project.create_package("slices", SHARED, share_with="nobody").version
        shared = {name: expected[name] for name in SHARED}
        if self.versions:
            assert (number == max(self.versions)) == (shared == self.versions[max(self.versions)])
        self.versions[number] = shared

    @rule()
    def keep(self):
        self.source.keep(f"slices@{max(self.versions)}")

    @rule()
    def gc(self):
        self.realm.gc(timedelta(0))
        self.earlier = None

    @rule()
    def backup_and_restore(self):
        self.realm.backup(backup := self.new_path())
        Realm.restore(backup, restored := self.new_path())
        self.realm = Realm(restored)
        self.source, self.project = map(self.realm.project, ["source", "middle"])
        self.earlier = None

    @invariant()
    def tables_are_right_or_marked_stale(self):
        stale = self.stale()
        assert self.waits or not stale
        for name, rows in self.expected().items():
            if name not in stale:
                assert in_order(self.project[self.names[name]].collect().rows()) == rows

    @invariant()
    def versions_can_be_computed_again_and_open_only_their_own_files(self):
        held = set()
        for number in self.realm.versions("slices").filter(~pl.col("collected"))["version"]:
            package = self.realm.package(f"slices@{number}")
            again = computed_again(self.project, str(package))
            for name, rows in self.versions[number].items():
                assert in_order(package[name].collect().rows()) == in_order(again[name]) == rows
            held |= {file.id for table in package.record.tables for file in table.files}
        files = self.realm.path.glob("projects/*/middle/data/*.parquet")
        assert {f.stem for f in files if named(["nobody"]) <= readers(str(f))} == held


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=4, stateful_step_count=20)
