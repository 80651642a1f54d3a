"""Random histories of a source and a consumer, against a model made of dicts and lists."""

import tempfile
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import count

import polars as pl
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import injectlab
from injectlab import InjectlabError

NAMES = "abc"
PICK = st.integers(0, 11)
KEYS = st.sampled_from([0, 1])
ROW = st.tuples(st.integers(0, 3), st.integers(100, 103), st.integers(1000, 1001), st.none())
ROWS = st.lists(ROW, max_size=3, unique_by=(lambda row: row[0], lambda row: row[1]))
FORMULAS = {
    "v + 1": lambda rows: [row[2] + 1 for row in rows],
    "k + count(*) OVER ()": lambda rows: [row[0] + len(rows) for row in rows],
}


@dataclass(frozen=True)
class Table:
    """Its columns are k, `second` and v, then n if it has `evolved`, and s if it has a `factor`.

    `owners` has the batch that added each row.
    """

    id: int
    rows: tuple = ()
    key: int = 0
    second: str = "j"
    factor: int | None = None
    evolved: bool = False
    owners: tuple = field(default=(), compare=False)
    batches: frozenset = field(default=frozenset(), compare=False)

    @property
    def columns(self):
        return ["k", self.second, "v", *["n"] * self.evolved, *["s"] * bool(self.factor)]

    @property
    def values(self):
        rows = [row[: 3 + self.evolved] for row in self.rows]
        return [(*row, row[1] * self.factor) if self.factor else row for row in rows]

    def frame(self, rows, has_n=False):
        """Its types are as narrow as the rows allow, so that large values widen the table's."""
        frame = pl.DataFrame(
            rows, dict.fromkeys(["k", self.second, "v", "n"], pl.Int64), orient="row"
        )
        is_small = all(row[2] < 2**20 for row in rows)
        return frame.cast({"v": pl.Int32 if is_small else pl.Int64})[:, : 3 + has_n]

    def without(self, is_gone):
        kept = [pair for pair in zip(self.rows, self.owners, strict=True) if not is_gone(*pair)]
        return replace(self, rows=tuple(r for r, _ in kept), owners=tuple(o for _, o in kept))

    def loaded(self, rows, mode, key, batch=None, has_n=False):
        """The table after a load, or None if that would repeat a key."""
        start = Table(self.id) if mode == "replace" else self
        old = start.rows
        n = {} if has_n else {row[key]: row[3] for row in old}
        rows = [(*row[:3], n.get(row[key], row[3])) for row in rows]
        by_key = {row[key]: row for row in (*old, *rows)}
        keys = [row[key] for row in (*old, *(rows if mode == "append" else ()))]
        if len(set(keys)) < len(keys):
            return None
        return replace(
            self,
            rows=tuple(by_key.values()),
            key=key,
            evolved=start.evolved or has_n,
            owners=(*start.owners, *[batch] * (len(by_key) - len(old))),
            batches=start.batches | {batch} - {None},
        )


@dataclass
class Version:
    number: int
    build: int
    tables: dict
    yanked: bool = False
    collected: bool = False


def pick(choices, number):
    return list(choices)[number % len(choices)]


def unused(name, taken):
    return next(n for n in (name, *(f"{name}_{i}" for i in range(2, 9))) if n not in taken)


def contents(holder, names):
    return {name: holder[name].collect() for name in names}


def assert_holds(holder, names, tables):
    found = {name: (rows.columns, rows.rows()) for name, rows in contents(holder, names).items()}
    assert found == {name: (table.columns, table.values) for name, table in tables.items()}


class Sharing(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.realm = injectlab.Realm(self.folder.name)
        self.source = self.realm.project("source", create=True)
        self.consumer = self.realm.project("consumer", create=True)
        self.ids, self.build = count(), 0
        self.tables = {}
        self.names = {}  # Of every table that there ever was, by id. A rebuild keeps them.
        self.dropped, self.freed = set(), set()
        self.versions = []
        self.pin = None
        self.injected = {}  # The package's name for each of the consumer's tables.
        self.detached = set()
        self.formulas = {}
        self.left = {}  # The rows that stayed of injected tables.

    def teardown(self):
        self.folder.cleanup()

    def expect(self, succeeds, action):
        if succeeds:
            action()
        else:
            with pytest.raises(InjectlabError):
                action()
        return succeeds

    @property
    def latest(self):
        return next((v for v in reversed(self.versions) if not (v.yanked or v.collected)), None)

    def is_valid(self, version):
        ids = {table.id for table in version.tables.values()}
        return version.build == self.build and ids.isdisjoint(self.dropped)

    def assert_whole(self, version):
        tables = {name: t for name, t in version.tables.items() if t.id not in self.dropped}
        assert_holds(self.realm.package(f"p@{version.number}"), tables, tables)

    def held(self, name):
        return self.pin.tables[self.injected[name]]

    def derived(self, name):
        return FORMULAS[self.formulas[name]](self.held(name).rows)

    def put(self, name, table):
        self.tables[name], self.names[table.id] = table, name

    def take_out(self, name):
        if name in self.formulas:
            table = self.held(name)
            keys = (row[table.key] for row in table.rows)
            self.left[name] = list(zip(keys, self.derived(name), strict=True))
            del self.formulas[name]
        del self.injected[name]

    @initialize(a=ROWS, b=ROWS)
    def start(self, a, b):
        self.load("a", a, "replace", 0, None)
        self.load("b", b, "replace", 0, None)
        self.package()
        self.inject()

    @rule(
        name=st.sampled_from(NAMES[:2]),
        rows=ROWS,
        mode=st.sampled_from(["replace", "append", "upsert"]),
        key=KEYS,
        batch=st.sampled_from([None, "x", "y"]),
    )
    def load(self, name, rows, mode, key, batch):
        old = self.tables.get(name) or Table(next(self.ids))
        is_known = mode != "replace" and batch in old.batches
        new = old if is_known else old.loaded(rows, mode, key, batch)
        self.expect_load(
            name, new, old.frame(rows), mode, old.columns[key], batch=batch, if_changed="skip"
        )

    def expect_load(self, name, new, *arguments, **options):
        if self.expect(new, lambda: self.source.load_table(name, *arguments, **options)):
            self.put(name, new)

    @precondition(lambda self: self.tables)
    @rule(which=PICK, row=ROW, batch=st.sampled_from("xy"), how=st.sampled_from([None, "replace"]))
    def correct_a_batch(self, which, row, batch, how):
        old = self.tables[name := pick(self.tables, which)]
        rows = [(*row[:2], 2000 + next(self.ids), None)]
        new = old.without(lambda _, owner: owner == batch).loaded(rows, "append", old.key, batch)
        new = new if how or batch not in old.batches else None
        self.expect_load(name, new, old.frame(rows), "append", batch=batch, if_changed=how)

    @precondition(lambda self: self.tables)
    @rule(
        which=PICK,
        rows=ROWS,
        mode=st.sampled_from(["append", "upsert"]),
        v=st.sampled_from([5, 2**40]),
    )
    def evolve(self, which, rows, mode, v):
        old = self.tables[name := pick(self.tables, which)]
        rows = [(*row[:2], v, row[0]) for row in rows]
        new = old.loaded(rows, mode, old.key, has_n=True)
        self.expect_load(name, new, old.frame(rows, has_n=True), mode)

    @precondition(lambda self: self.tables)
    @rule(which=PICK, rows=ROWS, low=st.integers(0, 3))
    def replace_where(self, which, rows, low):
        old = self.tables[name := pick(self.tables, which)]
        rows = [row for row in rows if row[0] >= low]
        new = old.without(lambda row, _: row[0] >= low).loaded(rows, "append", old.key)
        new = old if [row for row in old.rows if row[0] >= low] == rows else new
        self.expect_load(name, new, old.frame(rows), replace_where=f"k >= {low}")

    @precondition(lambda self: self.tables)
    @rule(which=PICK, k=st.integers(0, 3))
    def delete_rows(self, which, k):
        old = self.tables[name := pick(self.tables, which)]
        self.source.delete_rows(name, f"k = {k}")
        self.put(name, old.without(lambda row, _: row[0] == k))

    @precondition(lambda self: self.tables)
    @rule(which=PICK, low=st.integers(0, 3))
    def update_rows(self, which, low):
        old = self.tables[name := pick(self.tables, which)]
        self.source.update_rows(name, f"k >= {low}", v="k")
        rows = tuple((k, j, k if k >= low else v, n) for k, j, v, n in old.rows)
        self.put(name, replace(old, rows=rows))

    @precondition(lambda self: self.tables)
    @rule(which=PICK, rows=ROWS, change=PICK, publishes=st.booleans())
    def change_and_undo(self, which, rows, change, publishes):
        old = self.tables[name := pick(self.tables, which)]
        changes = [
            lambda: self.evolve(which, rows, "upsert", 2**40),
            lambda: self.replace_where(which, rows, 1),
            lambda: self.update_rows(which, 0),
            lambda: self.rename_column(which),
        ]
        pick(changes, change)()
        if self.tables[name] != old:
            if publishes:
                self.package()
            self.source.compact()
            self.source.undo(name)
            self.put(name, old)

    @rule(first=KEYS, second=KEYS)
    def run_all_with_a_corrected_key(self, first, second):
        for key in (first, second):
            self.load("a", [(0, 100, 1000, None), (1, 101, 1000, None)], "replace", 0, None)
            self.load("a", [(2, 100, 1001, None)], "upsert", key, None)
            self.load("a", [(3, 103, 1000, None)], "append", 0, None)
            before = len(self.versions)
            self.package()
        assert first != second or len(self.versions) == before

    @precondition(lambda self: self.tables)
    @rule(which=PICK, factor=st.sampled_from([2, 3]))
    def derive_in_the_source(self, which, factor):
        table = self.tables[name := pick(self.tables, which)]
        self.source.derive(name, s=f"{table.second} * {factor}")
        self.put(name, replace(table, factor=factor))

    @precondition(lambda self: 0 < len(self.tables) < len(NAMES))
    @rule(which=PICK, free=PICK)
    def rename_table(self, which, free):
        name, to = pick(self.tables, which), pick([n for n in NAMES if n not in self.tables], free)
        self.source.rename_table(name, to)
        self.tables[to] = self.tables.pop(name)
        self.names = {id_: to if was == name else was for id_, was in self.names.items()}

    @precondition(lambda self: self.tables)
    @rule(which=PICK)
    def rename_column(self, which):
        table = self.tables[name := pick(self.tables, which)]
        to = "i" if table.second == "j" else "j"
        self.source.rename_column(name, table.second, to)
        self.put(name, replace(table, second=to))

    @rule(version=PICK, which=PICK)
    def restore(self, version, which):
        version = pick(self.versions, version)
        then = version.tables[name := pick(version.tables, which)]
        ref = f"p@{version.number}"
        if then.id in self.freed:  # Its files are left only if another table has them too.
            return
        if self.expect(not version.collected, lambda: self.source.restore_table(name, ref)):
            now = self.tables.get(name) or Table(next(self.ids))
            self.put(name, replace(then, id=now.id))

    @rule()
    def rebuild(self):
        self.source.rebuild(force=True)
        self.tables, self.build = {}, self.build + 1

    @precondition(lambda self: self.tables)
    @rule(which=PICK, force=st.booleans())
    def drop(self, which, force):
        name = pick(self.tables, which)
        builds = {id_ for id_, was in self.names.items() if was == name}
        losers = [own for own in self.injected if self.held(own).id in builds]
        if self.expect(force or not losers, lambda: self.source.drop_table(name, force)):
            del self.tables[name]
            self.dropped |= builds
            for own in losers:
                self.take_out(own)

    @precondition(lambda self: self.tables)
    @rule()
    def package(self):
        try:
            number = self.source.create_package("p", tables="*").version
        except injectlab.RefusedError:
            assert any(v.yanked and v.tables == self.tables for v in self.versions)
            return
        if number > len(self.versions):
            self.versions.append(Version(number, self.build, dict(self.tables)))
        assert self.latest.tables == self.tables
        assert self.source.create_package("p").version == self.latest.number

    @rule(which=PICK)
    def yank_or_unyank(self, which):
        version = self.versions[-1] if which % 2 else pick(self.versions, which // 2)
        ref = f"p@{version.number}"
        self.realm.unyank(ref) if version.yanked else self.realm.yank(ref, "wrong")
        version.yanked = not version.yanked

    @rule()
    def gc(self):
        """Any version but the latest and the pinned one may go. Those that stay are whole."""
        self.realm.gc(timedelta(0))
        self.freed |= self.dropped
        kept = [self.latest, self.pin if self.injected else None]
        for version, gone in zip(self.versions, self.realm.versions("p")["collected"], strict=True):
            version.collected |= gone and version not in kept
            if not version.collected:
                self.assert_whole(version)

    @precondition(lambda self: self.pin is None)
    @rule()
    def inject(self):
        latest = self.latest
        fits = latest and self.is_valid(latest) and self.left.keys().isdisjoint(latest.tables)
        if self.expect(fits, lambda: self.consumer.inject("p")):
            self.pin, self.detached = latest, set()
            self.injected = {name: name for name in latest.tables}

    @precondition(lambda self: self.injected)
    @rule(which=PICK, formula=st.sampled_from(list(FORMULAS)))
    def derive(self, which, formula):
        self.consumer.derive(name := pick(self.injected, which), d=formula)
        self.formulas[name] = formula

    @precondition(lambda self: self.pin and self.latest not in (None, self.pin))
    @rule()
    def refresh(self):
        """Tables are matched by id, and the rest by name. They keep the consumer's names."""
        latest = self.latest
        now = {table.id: name for name, table in latest.tables.items()}
        renamed = {name: now[t.id] for name, t in self.pin.tables.items() if t.id in now}
        detached = {renamed.get(name, name) for name in self.detached}
        kept = {own: renamed[name] for own, name in self.injected.items() if name in renamed}
        free = [name for name in latest.tables if name not in {*kept.values(), *detached}]
        kept |= {own: n for own, n in self.injected.items() if own not in kept and n in free}
        added = {unused(name, self.injected): name for name in free if name not in kept.values()}
        fits = self.is_valid(latest) and kept.keys() >= self.formulas.keys()
        fits = fits and added.keys().isdisjoint(self.left)
        if self.expect(fits, lambda: self.consumer.refresh("p", force=True)):
            self.pin, self.injected = latest, kept | added
            self.detached = detached - set(kept.values())

    @precondition(lambda self: self.injected)
    @rule(which=PICK)
    def detach(self, which):
        self.consumer.detach_table(name := pick(self.injected, which))
        self.detached.add(self.injected[name])
        self.take_out(name)
        self.pin = self.pin if self.injected else None

    @precondition(lambda self: self.left)
    @rule()
    def drop_what_stayed(self):
        self.consumer.drop_table(self.left.popitem()[0])

    @invariant()
    def the_consumer_has_its_pinned_version(self):
        expected = {name: self.held(name).values for name in self.injected}
        for name in self.formulas:
            pairs = zip(expected[name], self.derived(name), strict=True)
            expected[name] = [(*row, value) for row, value in pairs]
        consumer = injectlab.Realm(self.folder.name).project("consumer")
        found = {name: rows.rows() for name, rows in contents(consumer, consumer).items()}
        assert found == expected | self.left
        pins = [self.pin.number] if self.injected else []
        assert self.realm.consumers("p")["version"].to_list() == pins

    @invariant()
    def the_source_has_its_tables(self):
        assert_holds(self.source, self.source, self.tables)

    @invariant()
    def the_latest_version_is_whole_and_its_status_true(self):
        listed = self.realm.versions("p").select("collected", "latest").rows()
        assert listed == [(v.collected, v is self.latest) for v in self.versions]
        if latest := self.latest:
            status = self.realm.package("p").status
            assert (status != "invalid") == self.is_valid(latest)
            assert status != "online" or latest.tables.items() <= self.tables.items()
            self.assert_whole(latest)


TestSharing = Sharing.TestCase
TestSharing.settings = settings(max_examples=20, stateful_step_count=30)
