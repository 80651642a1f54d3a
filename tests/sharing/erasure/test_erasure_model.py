"""Erasures among other changes, along a chain of three realms. DuckDB gives the right answers."""

import tempfile
from pathlib import Path

import duckdb
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from injectlab import Realm
from tests.support.traces import traces

TWICE, BEFORE = "amount * 2", "lag(name) OVER (ORDER BY id)"
RUNNING = "sum(amount) OVER (ORDER BY id)"
SLICE = "SELECT id, name FROM t WHERE amount > 3"
TOTALS = "SELECT amount % 2 AS odd, count(*) AS n, max(name) AS last FROM t GROUP BY 1"

STEPS = ["append", "update", "delete", "publish", "publish", "pass_on", "gc", "erase", "erase"]


def answer(rows, query):
    t = pl.DataFrame(rows, {"id": pl.Int64, "name": pl.String, "amount": pl.Int64}, orient="row")  # noqa: F841
    return sorted(duckdb.sql(query).fetchall())


def read(frame):
    return sorted(frame.collect().rows())


class Chain:
    """`source` publishes to `middle`, which adds to the table and publishes to `end`."""

    def __init__(self, folder):
        self.folder = folder
        self.realms = [Realm(folder / name, folder / "hub") for name in ("a", "b", "c")]
        self.source, self.middle, self.end = (r.project("p", create=True) for r in self.realms)
        self.rows, self.next_id, self.versions, self.passed_on = [], 0, {}, {}
        self.append(9)
        self.source.derive("t", twice=TWICE, before=BEFORE)
        self.source.derive_table("part", SLICE)
        self.publish(0)
        self.middle.inject("core", tables="t")
        self.middle.derive("t", running=RUNNING, loud="upper(name)")
        self.middle.derive_table("totals", TOTALS)
        self.pass_on(0)
        self.end.derive("t", echo="loud || note", more="running + 1")

    def append(self, pick):
        new = [(id_, f"who{id_}x", id_ % 7) for id_ in range(self.next_id, self.next_id + 1 + pick)]
        frame = pl.DataFrame(new, ["id", "name", "amount"], orient="row")
        self.source.load_table("t", frame, "append", key="id")
        self.rows, self.next_id = self.rows + new, new[-1][0] + 1

    def update(self, pick):
        self.source.update_rows("t", f"id % 10 = {pick}", amount="amount + 1")
        self.rows = [(i, name, amount + (i % 10 == pick)) for i, name, amount in self.rows]

    def delete(self, pick):
        self.source.delete_rows("t", f"id = {pick}")
        self.rows = [row for row in self.rows if row[0] != pick]

    def publish(self, _):
        self.versions[self.source.create_package("core", tables="*").version] = self.rows

    def pass_on(self, _):
        self.middle.refresh("core", force=True)
        notes = self.middle["t"].select("id", note=pl.col("name") + "!").collect()
        self.middle.add_columns("t", notes, on="id")
        self.pinned = self.middle.create_package("plus", tables="*").version
        self.passed_on[self.pinned] = max(self.versions)
        self.end.inject(f"plus@{self.pinned}")

    def gc(self, _):
        for realm in self.realms:
            realm.gc(grace="0s")

    def erase(self, pick):
        name = f"who{pick}x"
        self.source.erase("t", f"name = '{name}'")
        self.rows = [row for row in self.rows if row[1] != name]
        self.versions = {n: [r for r in rows if r[1] != name] for n, rows in self.versions.items()}
        if pick % 2:  # The end of the chain does not wait for the middle.
            self.check_end()
        self.middle.tables()
        self.check_end()
        assert not traces(name, self.folder) + traces(name.upper(), self.folder)

    def check_end(self):
        rows = self.versions[self.passed_on[self.pinned]]
        more = f", upper(name) || name || '!', {RUNNING} + 1"
        assert read(self.end["t"]) == answer(rows, self.middle_query(more))

    def middle_query(self, more=""):
        return f"SELECT *, {TWICE}, {BEFORE}, {RUNNING}, upper(name), name || '!'{more} FROM t"

    def check(self):
        realm, source_query = self.realms[2], f"SELECT *, {TWICE}, {BEFORE} FROM t"
        assert read(self.source["t"]) == answer(self.rows, source_query)
        kept = realm.versions("core").filter(~pl.col("collected"))["version"]
        for number in kept:
            package, rows = realm.package(f"core@{number}"), self.versions[number]
            assert read(package["t"]) == answer(rows, source_query)
            assert read(package["part"]) == answer(rows, SLICE)
            assert realm.verify_package(package, deep=True).ok
        for number in realm.versions("plus").filter(~pl.col("collected"))["version"]:
            package, rows = realm.package(f"plus@{number}"), self.versions[self.passed_on[number]]
            assert read(package["t"]) == answer(rows, self.middle_query())
            assert read(package["totals"]) == answer(rows, TOTALS)
        self.check_end()
        assert self.middle.create_package("plus").version == self.pinned
        assert all(realm.doctor().ok for realm in self.realms)


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 9)), min_size=3, max_size=9))
def test_every_version_equals_its_model_without_the_erased_rows(small_files, steps):
    with tempfile.TemporaryDirectory() as folder:
        chain = Chain(Path(folder))
        for step, pick in steps:
            getattr(chain, step)(pick)
        chain.check()
