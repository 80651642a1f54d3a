"""Erasures among other changes, along a chain of three realms. DuckDB gives the right answers."""

import random
import tempfile
from contextlib import suppress
from pathlib import Path

import duckdb
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from injectlab import InjectlabError, Realm
from tests.support.traces import traces

TWICE, BEFORE = "amount * 2", "lag(name) OVER (ORDER BY id)"
RUNNING = "sum(amount) OVER (ORDER BY id)"
SLICE = "SELECT id, name FROM t WHERE amount > 3"
TOTALS = "SELECT amount % 2 AS odd, count(*) AS n, max(name) AS last FROM t GROUP BY 1"

STEPS = ["append", "update", "delete", "publish", "publish", "pass_on", "gc", "erase", "erase"]
STEPS += ["erase_unseen"]


def answer(rows, query):
    t = pl.DataFrame(rows, {"id": pl.Int64, "name": pl.String, "amount": pl.Int64}, orient="row")  # noqa: F841
    return sorted(duckdb.sql(query).fetchall())


def read(frame):
    return sorted(frame.collect().rows())


class Chain:
    """`source` publishes to `middle`, which adds to the table and publishes to `end`."""

    def __init__(self, realms, *folders):
        self.realms, self.folders, self.erased = realms, folders, []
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

    def erase_unseen(self, pick):
        """The middle of the chain does not follow yet."""
        self.erased.append(name := f"who{pick}x")
        self.source.erase("t", f"name = '{name}'")
        self.rows = [row for row in self.rows if row[1] != name]
        self.versions = {n: [r for r in rows if r[1] != name] for n, rows in self.versions.items()}
        if pick % 2:  # The end of the chain does not wait for the middle.
            self.check_end()

    def erase(self, pick):
        self.erase_unseen(pick)
        self.follow()

    def follow(self):
        self.middle.tables()
        self.check_end()
        for name in self.erased:
            assert not traces(name, *self.folders) + traces(name.upper(), *self.folders)

    def check_end(self):
        rows = self.versions[self.passed_on[self.pinned]]
        more = f", upper(name) || name || '!', {RUNNING} + 1"
        assert read(self.end["t"]) == answer(rows, self.middle_query(more))

    def middle_query(self, more=""):
        return f"SELECT *, {TWICE}, {BEFORE}, {RUNNING}, upper(name), name || '!'{more} FROM t"

    def check(self):
        self.follow()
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


class GuardedChain(Chain):
    """A chain on a hub service, whose consumers leave the audience and are let in again."""

    def __init__(self, service):
        self.service, self.outside = service, set()
        realms = [service.realm(user, ["lab"]) for user in ("a", "b", "c")]
        super().__init__(realms, service.place, service.folder)
        realms[0].share_package("core", "@lab")
        self.end.derive_table("copy", "SELECT id, loud FROM t", key="id")
        self.end.derive_table("last", "SELECT max(last) AS last FROM totals")
        self.end.derive("totals", echo="last")
        self.end.add_columns("copy", pl.DataFrame({"id": range(10), "mark": range(10)}), on="id")
        self.end.add_columns("totals", pl.DataFrame({"odd": [0, 1], "mark": [0, 1]}), on="odd")

    def leave(self, pick):
        self.outside.add(user := "bc"[pick > 6])
        self.service.token(user, [])

    def come_back(self, _):
        while self.outside:
            self.service.token(self.outside.pop(), ["lab"])
        for project in (self.middle, self.end):
            project.tables()

    def pass_on(self, pick):
        self.come_back(pick)
        super().pass_on(pick)

    def check_end(self):
        """A table has the right rows. It may be refused instead, while a project is behind."""
        with suppress(InjectlabError if self.outside else ()):
            super().check_end()
        for name, expected in self.end_tables().items():
            if "c" in self.outside and name == "last":
                continue  # From outside, it cannot tell whether the middle has followed.
            with suppress(InjectlabError):
                assert read(self.end[name]) == expected

    def end_tables(self):
        rows = self.versions[self.passed_on[self.pinned]]
        return {
            "copy": answer(rows, "SELECT id, upper(name), if(id < 10, id, NULL) FROM t"),
            "last": answer(rows, "SELECT max(name) FROM t"),
            "totals": answer(rows, f"SELECT *, last, odd FROM ({TOTALS})"),
        }

    def check(self):
        self.come_back(0)
        super().check()
        assert {name: read(self.end[name]) for name in self.end_tables()} == self.end_tables()


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 9)), min_size=3, max_size=9))
def test_every_version_equals_its_model_without_the_erased_rows(small_files, steps):
    with tempfile.TemporaryDirectory() as folder:
        chain = Chain([Realm(f"{folder}/{name}", f"{folder}/hub") for name in "abc"], Path(folder))
        for step, pick in steps:
            getattr(chain, step)(pick)
        chain.check()


@pytest.mark.parametrize("seed", range(4))
def test_so_it_does_after_consumers_have_left_the_audience(small_files, service, seed):
    chance, chain = random.Random(seed), GuardedChain(service)
    steps = [*STEPS, "leave", "come_back"]
    for step in [*chance.choices(steps, k=2), "leave", "erase", *chance.choices(steps, k=4)]:
        getattr(chain, step)(chance.randrange(10))
    chain.check()
