"""A small lab at work, and a model of what each command must do to it."""

from typing import NamedTuple

import polars as pl
import pytest

import injectlab
from injectlab.store.files import chunking
from tests.maintenance.helpers import NONE, mark, rows

CYCLE = ("load", "edit", "package", "refresh", "detach", "inject", "switch", "gc")


def stock(edits):
    """Twenty rows. Each edit removes the first, sets the next to 0, and adds one."""
    return pl.DataFrame({"id": range(edits, edits + 20), "n": [0] + [1] * 19})


class Model(NamedTuple):
    """Which load each place shows. `journal` has a row for every load."""

    source: int = 1
    package: int = 1
    refresher: int = 1
    injector: int | None = 1
    live: int = 0
    edits: int = 0

    def after(self, command):
        changes = {
            "load": {"source": self.source + 1},
            "edit": {"edits": self.edits + 1},
            "package": {"package": self.source},
            "refresh": {"refresher": self.package},
            "detach": {"injector": None},
            "inject": {"injector": self.injector or self.package},
            "switch": {"live": 0 if self.live else self.package},
            "gc": {},
        }
        return self._replace(**changes[command])


class Lab:
    def __init__(self, path, size=500):
        self.realm, self.size = injectlab.Realm(path), size

    def set_up(self):
        for name in ("source", "standby", "refresher", "injector"):
            self.realm.project(name, create=True)
        self._load("standby", 0)
        self.realm.project("standby").create_package("standby")
        self._load("source", 1)
        self.realm.project("source").load_table("stock", stock(0), key="id")
        self.realm.project("source").derive("stock", twice="n * 2")
        self.realm.project("source").create_package("main", "*")
        self.realm.project("injector").inject("main")
        self.realm.project("refresher").inject("main")
        self.realm.project("refresher").derive("left", total="sum(mark) over ()")
        self.realm.switch("live", to="standby")
        return Model()

    def run(self, command, model):
        project = self.realm.project
        match command:
            case "load":
                self._load("source", model.source + 1)
            case "edit":
                self._edit(model.edits)
            case "package":
                project("source").create_package("main")
            case "refresh":
                project("refresher").refresh()
            case "detach":
                project("injector").detach_all_tables()
            case "inject":
                project("injector").inject("main")
            case "switch":
                self.realm.switch("live", to="standby" if model.live else "main")
            case "gc":
                self.realm.gc(NONE)

    def observe(self):
        """Read everything, check that each place is whole, and say which load it shows."""
        realm = self.realm
        for name in ("main", "live"):  # Whole even before anyone has closed a crash's gap.
            self._whole(realm.package(name))
        source, refresher, injector = map(realm.project, ("source", "refresher", "injector"))
        realm.project("live.container")
        seen = Model(
            self._whole(source),
            self._whole(realm.package("main")),
            self._whole(refresher),
            self._whole(injector) if injector.input_packages else None,
            self._whole(realm.package("live")),
            edits := source["stock"].select(pl.col("id").min()).collect().item(),
        )
        assert source["stock"].collect().equals(stock(edits).with_columns(twice=pl.col("n") * 2))
        totals = refresher["left"].select(pl.col("total").unique()).collect()
        assert totals.item() == seen.refresher * self.size
        pinned = set(realm.consumers("main")["project"]) - {"live (container)"}
        assert pinned == {"refresher", *(["injector"] if seen.injector else [])}
        return seen

    def _load(self, name, number):
        with self.realm.project(name).transaction() as project:
            project.load_table("left", rows(number, self.size))
            project.load_table("right", rows(number, self.size))
            project.load_table("journal", rows(number, 1), mode="append")

    def _edit(self, edits):
        """Go from one `stock` to the next, in one commit, by each kind of row change in turn."""
        new = stock(edits + 1)
        with (
            pytest.MonkeyPatch.context() as patch,
            self.realm.project("source").transaction() as project,
        ):
            patch.setattr(chunking, "MAX_FILE_ROWS", 8)
            if edits % 2:
                project.load_table("stock", new)
                return
            project.delete_rows("stock", f"id = {edits}")
            project.update_rows("stock", f"id = {edits + 1}", n="0")
            project.load_table("stock", new.tail(1), replace_where=f"id >= {new['id'][-1]}")

    def _whole(self, holder):
        number = mark(holder["left"])
        assert holder["right"].collect().equals(rows(number, self.size))
        journal = holder["journal"].collect()["mark"].to_list()
        assert journal == (list(range(1, number + 1)) or [0])
        return number
