"""Data products: an idle sync, a long history of loads, and a pipeline against bare Polars.

python -m benchmarks.products [idle] [history] [rows] [--entities 200] [--loads 10000]
"""

import argparse
import time
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import polars as pl

import injectlab

DATA = Path(__file__).with_name("data")
FIRST_DAY = date(2000, 1, 1)


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds on the clock, and of CPU."""
    started, used = time.perf_counter(), time.process_time()
    if getattr(result := work(), "ok", True) is False:
        raise SystemExit(str(result))
    return (time.perf_counter() - started) * 1000, (time.process_time() - used) * 1000


def report(what: str, times: list[tuple[float, float]]) -> None:
    clock, cpu = map(median, zip(*times, strict=True))
    print(f"{what:<64}{clock:>9.1f} ms{cpu:>9.1f} ms CPU", flush=True)


def rows(first: int, count: int) -> pl.DataFrame:
    ids = pl.int_range(first, first + count)
    return pl.select(
        id=ids, shop=(ids.hash() % 500).cast(pl.String), price=ids.hash(1) % 9999 / 100
    )


def idle(realm: injectlab.Realm, options: argparse.Namespace) -> None:
    """Every entity has five imported assets, a pipeline of its own and a staging table."""
    source, product = (realm.project(name, create=True) for name in ("source", "product"))
    names = [f"table_{number}" for number in range(options.entities)]
    for number in range(5):
        with source.transaction():
            for name in names:
                day = FIRST_DAY + timedelta(number)
                source.load_table(name, rows(number * 100, 100), "append", asset_date=day)
            source.create_package("feed")
    report(f"subscribe to {len(names)} entities", [timed(lambda: product.subscribe("feed"))])
    report("add a pipeline for each", [timed(partial(product.add_pipeline, n, n)) for n in names])
    report(f"first sync: {len(names)} runs", [timed(product.sync)])
    assert set(product.assets()["status"]) == {"imported"}
    report("sync with nothing new", [timed(product.sync) for _ in range(15)])

    def cold() -> object:
        return injectlab.Realm(realm.path).project("product").sync()

    report("the same, opening the realm and the project first", [timed(cold) for _ in range(15)])


def history(realm: injectlab.Realm, options: argparse.Namespace) -> None:
    """One table, a dated append of 100 rows at a time, and a version after every tenth."""
    source, times = realm.project("source", create=True), []

    def append() -> None:
        frame, day = rows(len(times) * 100, 100), FIRST_DAY + timedelta(len(times))
        times.append(timed(lambda: source.load_table("t", frame, "append", asset_date=day)))

    for loads in (options.loads // 100, options.loads // 10, options.loads):
        while len(times) < loads:
            append()
            if len(times) % 10 == 0:
                source.create_package("feed")
        report(f"append, at load {loads:,}", times[-50:])
        source.create_package("feed")
        product = realm.project(f"product_{loads}", create=True)
        report("  subscribe", [timed(partial(product.subscribe, "feed"))])
        product.add_pipeline("all", "t", sql="FROM stg_t", date_column="day")
        report("  import all", [timed(product.sync)])
        assert product["all"].collect().height == loads * 100
        syncs = []
        for _ in range(5):
            append()
            source.create_package("feed")
            syncs.append(timed(product.sync))
        report("  sync with one new asset", syncs)


def large(realm: injectlab.Realm, options: argparse.Namespace) -> None:
    """Six loads of a million rows, filtered into a warehouse table."""
    source = realm.project("source", create=True)
    for number in range(6):
        day = FIRST_DAY + timedelta(number)
        source.load_table("t", rows(number * 10**6, 10**6), "append", asset_date=day)
    table = source.create_package("feed")["t"]
    by_hand = table.filter(pl.col("price") > 10).with_columns(gross=pl.col("price") * 1.2)
    sql = "SELECT *, price * 1.2 AS gross FROM stg_t WHERE price > 10"
    staged, ours, bare = [], [], []
    for number in range(5):
        product = realm.project(f"product_{number}", create=True)
        product.subscribe("feed")
        product.add_pipeline("only_stage", "t")
        staged.append(timed(product.sync))
        product.add_pipeline("warehouse", "t", sql=sql)
        ours.append(timed(product.sync))
        bare.append(timed(lambda: by_hand.sink_parquet(realm.path / "bare", compression="lz4")))
    report("stage 6 million rows", staged)
    report("stage them and run SQL into a warehouse table", ours)
    report("the same query to Parquet in bare Polars, not made durable", bare)


def main() -> None:
    parts = {"idle": idle, "history": history, "rows": large}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--entities", type=int, default=200)
    parser.add_argument("--loads", type=int, default=10_000)
    options = parser.parse_args()
    DATA.mkdir(exist_ok=True)
    for name in options.parts:
        with TemporaryDirectory(dir=DATA) as folder:
            parts[name](injectlab.Realm(folder), options)


if __name__ == "__main__":
    main()
