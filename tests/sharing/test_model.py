"""Random histories of a source and a consumer, against a model made of dicts and lists."""

import tempfile

import polars as pl
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import injectlab
from injectlab import InjectlabError

NAMES = st.sampled_from(["a", "b"])
ROWS = st.dictionaries(st.integers(0, 5), st.integers(0, 2), max_size=3)
SCHEMA = {"k": pl.Int64, "v": pl.Int64}
FORMULAS = {
    "v + 1": lambda rows: [v + 1 for v in rows.values()],
    "k + count(*) OVER ()": lambda rows: [k + len(rows) for k in rows],
}


class Sharing(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.realm = injectlab.Realm(self.folder.name)
        self.source = self.realm.project("source", create=True)
        self.consumer = self.realm.project("consumer", create=True)
        self.tables = {}  # name: (identity, {key: value})
        self.versions = []
        self.pin = None
        self.injected = {}
        self.detached = set()
        self.formulas = {}
        self.left = {}  # What stayed of injected tables: name: rows

    def teardown(self):
        self.folder.cleanup()

    def expect(self, succeeds, action):
        if succeeds:
            action()
        else:
            with pytest.raises(InjectlabError):
                action()
        return succeeds

    def is_alive(self, table):
        return any(identity is table[0] for identity, _ in self.tables.values())

    def derived(self, name):
        rows = self.injected[name][1]
        return list(zip(rows, FORMULAS[self.formulas[name]](rows), strict=True))

    def take_out(self, name):
        if name in self.formulas:
            self.left[name] = self.derived(name)
            del self.formulas[name]
        del self.injected[name]

    @initialize(a=ROWS, b=ROWS)
    def start(self, a, b):
        self.load("a", a, "replace")
        self.load("b", b, "replace")
        self.package()
        self.inject()

    @rule(name=NAMES, rows=ROWS, mode=st.sampled_from(["replace", "append", "upsert"]))
    def load(self, name, rows, mode):
        identity, old = self.tables.get(name, (object(), {}))
        frame = pl.DataFrame(list(rows.items()), SCHEMA, orient="row")
        fits = mode != "append" or old.keys().isdisjoint(rows)
        if self.expect(fits, lambda: self.source.load_table(name, frame, mode, key="k")):
            self.tables[name] = identity, rows if mode == "replace" else old | rows

    @precondition(lambda self: self.tables)
    @rule()
    def package(self):
        if self.source.create_package("p", tables="*").version > len(self.versions):
            self.versions.append(dict(self.tables))
        assert self.versions[-1] == self.tables
        assert self.source.create_package("p").version == len(self.versions)

    @precondition(lambda self: self.pin is None)
    @rule()
    def inject(self):
        latest = self.versions[-1]
        fits = all(map(self.is_alive, latest.values())) and self.left.keys().isdisjoint(latest)
        if self.expect(fits, lambda: self.consumer.inject("p")):
            self.pin, self.injected, self.detached = len(self.versions), dict(latest), set()

    @rule(name=NAMES, formula=st.sampled_from(list(FORMULAS)))
    def derive(self, name, formula):
        if name not in self.left:
            self.expect(name in self.injected, lambda: self.consumer.derive(name, d=formula))
        if name in self.injected:
            self.formulas[name] = formula

    @precondition(lambda self: self.pin not in (None, len(self.versions)))
    @rule()
    def refresh(self):
        latest = self.versions[-1]
        wanted = {name: table for name, table in latest.items() if name not in self.detached}
        fits = all(map(self.is_alive, latest.values())) and self.left.keys().isdisjoint(wanted)
        if self.expect(fits, lambda: self.consumer.refresh("p")):
            self.pin, self.injected = len(self.versions), wanted
            self.detached &= latest.keys()

    @rule(name=NAMES)
    def detach(self, name):
        if self.expect(name in self.injected, lambda: self.consumer.detach_table(name)):
            self.take_out(name)
            self.detached.add(name)
            self.pin = self.pin if self.injected else None

    @rule(name=NAMES, force=st.booleans())
    def drop(self, name, force):
        allowed = name in self.tables and (force or name not in self.injected)
        if self.expect(allowed, lambda: self.source.drop_table(name, force)):
            del self.tables[name]
            if name in self.injected:
                self.take_out(name)

    @precondition(lambda self: self.left)
    @rule()
    def drop_what_stayed(self):
        self.consumer.drop_table(self.left.popitem()[0])

    @invariant()
    def agrees_with_the_model(self):
        def read(project):
            return {name: project[name].collect().rows() for name in project}

        expected = {name: list(rows.items()) for name, (_, rows) in self.injected.items()}
        for name in self.formulas:
            pairs = zip(expected[name], self.derived(name), strict=True)
            expected[name] = [(k, v, d) for (k, v), (_, d) in pairs]
        assert read(injectlab.Realm(self.folder.name).project("consumer")) == expected | self.left
        assert read(self.source) == {n: list(rows.items()) for n, (_, rows) in self.tables.items()}
        assert self.realm.consumers("p")["version"].to_list() == [self.pin] * bool(self.injected)
        is_whole = all(map(self.is_alive, self.versions[-1].values()))
        assert (self.realm.package("p").status != "invalid") == is_whole


TestSharing = Sharing.TestCase
TestSharing.settings = settings(max_examples=30, stateful_step_count=30)
