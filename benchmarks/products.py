"""Data products: an idle sync, a long history, nightly runs, and a pipeline against bare Polars.

python -m benchmarks.products [idle] [history] [nights] [rows] [--entities 200] [--loads 2000]
"""

import argparse
import time
from datetime import date, timedelta
from functools import partial
from statistics import median

import polars as pl

from benchmarks.harness import milliseconds, print_table, race, scratch, timed
from injectlab import Project, Realm


def deliver(source: Project, table: str, number: int, rows: int) -> float:
    """Append the rows of one day, and return how long that took."""
    ids = pl.int_range(number * rows, (number + 1) * rows)
    shop, price = (ids.hash() % 500).cast(pl.String), ids.hash(1) % 9999 / 100
    frame, day = pl.select(id=ids, shop=shop, price=price), date(2000, 1, 1) + timedelta(number)
    return milliseconds(lambda: source.load_table(table, frame, "append", asset_date=day))


def idle(realm: Realm, options: argparse.Namespace) -> None:
    """Every entity has five imported assets, a pipeline of its own and a staging table."""
    source, product = (realm.project(name, create=True) for name in ("source", "product"))
    names = [f"table_{number}" for number in range(options.entities)]
    for number in range(5):
        with source.transaction():
            for name in names:
                deliver(source, name, number, 100)
            source.create_package("feed")
    times = {"subscribe": milliseconds(lambda: product.subscribe("feed"))}
    for name in names:
        product.add_pipeline(name, name)
    times["first sync, which runs every pipeline"] = milliseconds(product.sync)
    assert set(product.assets()["status"]) == {"imported"}
    idlers = {
        "sync with nothing new": product.sync,
        "the same, opening the realm first": lambda: Realm(realm.path).project("product").sync(),
    }
    times |= race(idlers, 15)
    print_table(f"A product of {len(names)} entities", ["work", "ms"], list(times.items()))


def history(realm: Realm, options: argparse.Namespace) -> None:
    """One table, a dated append of 100 rows at a time, and a version after every tenth."""
    source, appends, lines = realm.project("source", create=True), [], []
    for loads in (options.loads // 100, options.loads // 10, options.loads):
        while len(appends) < loads:
            appends.append(deliver(source, "t", len(appends), 100))
            if len(appends) % 10 == 0 or len(appends) == loads:
                source.create_package("feed")
        product = realm.project(f"product_{loads}", create=True)
        line = [loads, median(appends[-100:]), milliseconds(partial(product.subscribe, "feed"))]
        product.add_pipeline("all", "t", sql="FROM stg_t", date_column="day")
        line.append(milliseconds(product.sync))
        syncs = []
        for _ in range(5):
            appends.append(deliver(source, "t", len(appends), 100))
            source.create_package("feed")
            syncs.append(milliseconds(product.sync))
        assert product["all"].collect().height == len(appends) * 100
        lines.append([*line, median(syncs), timed(product.sync, 5)])
    head = ["loads", "append", "subscribe", "import all", "sync one new", "sync nothing new"]
    print_table("A long history (ms)", head, lines)


def nights(realm: Realm, options: argparse.Namespace) -> None:
    """Each night upserts 20,000 new rows and 200 of the night before, and publishes them.

    The product mirrors them, keeps daily totals, and publishes both. A young and an old feed take
    turns for the timed nights, so that both see the same load on the machine.
    """
    size, timed_nights = 20_000, 9
    totals = "SELECT day, shop, sum(price) AS total FROM stg_t GROUP BY day, shop"
    queries = {"kept": "FROM stg_t", "totals": totals}

    def night(source: Project, product: Project, number: int) -> list[float]:
        ids = pl.int_range(number * size - 200, (number + 1) * size)
        frame = pl.select(
            id=ids, shop=(ids.hash() % 500).cast(pl.String), price=ids.hash(number) % 9999
        )

        def load() -> None:
            source.load_table(
                "t", frame, "upsert", "id", asset_date=date(2000, 1, 1) + timedelta(number)
            )
            source.create_package(source.name)

        def sync() -> None:
            assert product.sync().ok

        return [milliseconds(work, time.process_time) for work in (load, sync)]

    feeds = {}
    for age in (options.nights // 10, options.nights):
        source, product = (realm.project(f"{n}_{age}", create=True) for n in ("source", "product"))
        night(source, product, 0)
        product.subscribe(source.name)
        product.add_pipeline("p", "t", sql=queries, date_column="day", publish=product.name)
        for number in range(1, age - timed_nights // 2):
            night(source, product, number)
        feeds[age] = source, product
    times: dict[int, list[list[float]]] = {age: [] for age in feeds}
    for turn in range(timed_nights):
        for age, feed in feeds.items():
            times[age].append(night(*feed, age - timed_nights // 2 + turn))
    for source, product in feeds.values():
        assert product["totals"].collect()["total"].sum() == source["t"].collect()["price"].sum()
    young, old = ([median(column) for column in zip(*t, strict=True)] for t in times.values())
    names = ["load and publish", "sync and publish", "both"]
    lines = zip(names, [*young, sum(young)], [*old, sum(old)], strict=True)
    head = ["work", *(f"night {age}" for age in feeds), "ratio"]
    print_table("A night's run (CPU ms)", head, [(name, a, b, b / a) for name, a, b in lines])


def rows(realm: Realm, _options: argparse.Namespace) -> None:
    """Six loads of a million rows, filtered into a warehouse table."""
    source, runs = realm.project("source", create=True), 5
    for number in range(6):
        deliver(source, "t", number, 10**6)
    table = source.create_package("feed")["t"]
    by_hand = table.filter(pl.col("price") > 10).with_columns(gross=pl.col("price") * 1.2)

    def ready(name: str, sql: str | None) -> list[Project]:
        products = [realm.project(f"{name}_{run}", create=True) for run in range(runs)]
        for product in products:
            product.subscribe("feed")
            product.add_pipeline("p", "t", sql=sql)
        return products

    def sync(products: list[Project]) -> None:
        assert "imported 6 assets" in str(products.pop().sync())

    sql = "SELECT *, price * 1.2 AS gross FROM stg_t WHERE price > 10"
    contenders = {
        "a sync that only stages": partial(sync, ready("staging", None)),
        "a sync that runs SQL into a table": partial(sync, ready("warehouse", sql)),
        "that query to Parquet in bare Polars, neither synced nor hashed": partial(
            by_hand.sink_parquet, realm.path / "bare", compression="lz4"
        ),
    }
    print_table("6 million rows", ["work", "ms"], list(race(contenders, runs).items()))


def main() -> None:
    parts = {part.__name__: part for part in (idle, history, nights, rows)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--entities", type=int, default=200)
    parser.add_argument("--loads", type=int, default=2000)
    parser.add_argument("--nights", type=int, default=300)
    options = parser.parse_args()
    for name in options.parts:
        with scratch() as folder:
            parts[name](Realm(folder), options)


if __name__ == "__main__":
    main()
