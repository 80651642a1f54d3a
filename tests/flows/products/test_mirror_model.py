"""Whatever a provider does, each warehouse table equals its query over the provider's rows.

The provider is modelled by a list of rows with their dates, and DuckDB runs the queries.
"""

import random
from contextlib import suppress
from datetime import timedelta
from itertools import count

import duckdb
import polars as pl
import pytest

from injectlab.flows.products import import_assets
from injectlab.tables import row_ranges
from injectlab.tables.load import compact, load_log
from tests.flows.products.feed import day

QUERIES = {
    "large": "SELECT id, amount * 2 AS twice FROM stg_orders WHERE amount > 40",
    "daily": "SELECT day, shop, sum(amount) AS total FROM stg_orders GROUP BY day, shop",
    "by_shop": "SELECT shop, count(*) AS n, max(amount) AS most FROM stg_orders GROUP BY shop",
    "cities": "SELECT day, id, city FROM stg_orders JOIN shops USING (shop)",
}


class Provider:
    """Makes each change both to the project and to `rows`."""

    def __init__(self, project, chance, folder):
        self.project, self.chance, self.folder = project, chance, folder
        self.ids, self.rows, self.files, self.epoch = count(1), [], {}, 0
        self.amount, self.type, self.extra = "amount", pl.Int32, []

    def make(self, ids=()):
        when = day(self.chance.randint(1, 4))
        return when, [
            {"id": each, "shop": self.chance.choice("ab"), "amount": self.chance.randrange(100)}
            | dict.fromkeys(self.extra, each)
            | {"day": when}
            for each in [*ids, next(self.ids), next(self.ids)]
        ]

    def frame(self, rows):
        schema = {"id": pl.Int64, "shop": pl.String, "amount": self.type}
        return pl.DataFrame(rows, schema | dict.fromkeys(self.extra, pl.Int64) | {"day": pl.Date})

    def delivery(self, rows):
        return self.frame(rows).drop("day").rename({"amount": self.amount})

    def load(self, mode, when, rows, **options):
        self.project.load_table(
            "orders", self.delivery(rows), mode, key="id", asset_date=when, **options
        )

    def some_ids(self):
        return self.chance.sample([row["id"] for row in self.rows], min(2, len(self.rows)))

    def without(self, ids):
        return [row for row in self.rows if row["id"] not in ids]

    def forget_files(self):
        self.files, self.epoch = {}, self.epoch + 1

    def append(self):
        when, rows = self.make()
        self.load("append", when, rows)
        self.rows = self.rows + rows

    def upsert(self):
        when, rows = self.make(ids := self.some_ids())
        self.load("upsert", when, rows)
        self.rows = self.without(ids) + rows
        self.forget_files()

    def replace(self):
        when, self.rows = self.make(self.some_ids())
        self.load("replace", when, self.rows)
        self.forget_files()

    def replace_where(self):
        when, rows = self.make()
        rows = [row | {"shop": "a"} for row in rows]
        self.load("replace", when, rows, replace_where="shop = 'a'")
        self.rows = [row for row in self.rows if row["shop"] != "a"] + rows
        self.forget_files()

    def delete(self):
        ids = self.some_ids() or [0]
        self.project.delete_rows("orders", f"id IN ({str(ids)[1:-1]})")
        self.rows = self.without(ids)
        self.forget_files()

    def update(self):
        ids = self.some_ids() or [0]
        self.project.update_rows(
            "orders", f"id IN ({str(ids)[1:-1]})", **{self.amount: f"{self.amount} + 7"}
        )
        self.rows = [row | {"amount": row["amount"] + 7 * (row["id"] in ids)} for row in self.rows]
        self.forget_files()

    def rename(self):
        name = f"amount_{next(self.ids)}"
        self.project.rename_column("orders", self.amount, name)
        self.amount = name

    def deliver_file(self):
        """A new file or, if one's rows are still as it brought them, a corrected one."""
        name = self.chance.choice(["first.parquet", "second.parquet"])
        when, rows = self.make()
        if name in self.files:
            when, ids = self.files[name]
            self.rows, rows = self.without(ids), [row | {"day": when} for row in rows]
        path = self.folder / f"{self.epoch}_{name}"
        self.delivery(rows).write_parquet(path)
        self.project.load_table("orders", path, "append", asset_date=when, if_changed="replace")
        self.rows, self.files[name] = self.rows + rows, (when, [row["id"] for row in rows])

    def add_column(self):
        self.extra.append(f"extra_{next(self.ids)}")
        self.append()

    def omit_column(self):
        when, rows = self.make()
        frame = self.delivery(rows).drop(self.extra)
        self.project.load_table("orders", frame, "append", asset_date=when)
        self.rows = self.rows + [row | dict.fromkeys(self.extra) for row in rows]

    def widen(self):
        self.type = pl.Float64
        when, rows = self.make()
        rows = [row | {"amount": row["amount"] + 0.5} for row in rows]
        self.load("append", when, rows)
        self.rows = self.rows + rows

    def undo(self):
        """A published change is taken back."""
        self.append()
        rows = self.rows
        self.chance.choice([self.delete, self.update, self.upsert])()
        self.project.create_package("feed")
        self.project.undo("orders")
        self.rows = rows

    def compact(self):
        self.project.compact()


CHANGES = ["append", "upsert", "delete", "update", "deliver_file"] * 2 + [
    *(
        "replace",
        "replace_where",
        "rename",
        "compact",
        "undo",
        "add_column",
        "omit_column",
        "widen",
    ),
]


def crash(*_, **__):
    raise KeyboardInterrupt


def rows_of(frame):
    return sorted(frame.rows(), key=repr)


@pytest.mark.parametrize("seed", range(3))
def test_each_table_equals_its_query_over_the_current_rows(realm, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(load_log, "MAX_RECENT", 3)
    monkeypatch.setattr(load_log, "MIN_RECENT", 2)
    monkeypatch.setattr(compact, "MAX_SMALL_FILES", 2)
    monkeypatch.setattr(row_ranges, "BLOCK_ROWS", 2)
    chance, product = random.Random(seed), realm.project("mart", create=True)
    provider = Provider(realm.project("source", create=True), chance, tmp_path)
    provider.append()
    provider.project.create_package("feed")
    shops = pl.DataFrame({"shop": ["a", "b"], "city": ["Oslo", "Lima"]})
    product.load_table("shops", shops)
    product.subscribe("feed")
    product.add_pipeline("copy", "orders", target="copy", publish="onward")
    product.add_pipeline("queries", "orders", sql=QUERIES, date_column="day")
    assert product.sync().ok
    last = realm.project("last", create=True)
    last.subscribe("onward")
    last.add_pipeline("again", "copy", target="again", date_column="day")

    for _ in range(8):
        for change in chance.choices(CHANGES, k=chance.randint(1, 3)):
            getattr(provider, change)()
            if chance.random() < 0.4:
                provider.project.create_package("feed")
        provider.project.create_package("feed")
        match chance.randrange(8):
            case 0 | 1:  # All the work is done, and then lost before its commit.
                with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
                    patch.setattr(import_assets, "end_run", crash)
                    product.sync()
                continue
            case 2:
                shops = shops.with_columns(pl.col("city") + "!")
                product.load_table("shops", shops)
            case 3:
                realm.gc(grace=timedelta(0))
            case 4:
                assert product.backfill("queries").ok
        for outcome in (product.sync(), last.sync()):
            assert outcome.ok, outcome
        database = duckdb.connect()
        database.register("stg_orders", provider.frame(provider.rows))
        database.register("shops", shops)
        for table, query in QUERIES.items():
            assert rows_of(product[table].collect()) == rows_of(database.sql(query).pl()), table
        copy, expected = product["copy"].collect(), provider.delivery(provider.rows)
        assert (copy.schema, rows_of(copy)) == (expected.schema, rows_of(expected))
        assert rows_of(last["again"].collect()) == rows_of(provider.frame(provider.rows))
        assert "nothing is new" in str(product.sync())
