"""What sharing a realm costs beside a private one, and an S3 hub beside bare Polars."""

import os
from collections.abc import Callable
from itertools import count
from pathlib import Path

import polars as pl

import injectlab
from benchmarks.harness import milliseconds, print_table, race, scratch, timed, tpch
from tests.support.s3 import BUCKET, S3Server

PACKAGES = 1000
ROW = pl.DataFrame({"id": [1], "price": [1.5]})


def daily_work(realm: injectlab.Realm) -> dict[str, Callable[[], object]]:
    for number in range(PACKAGES):
        source = realm.project(f"source{number // 20}", create=True)
        source.load_table("t", ROW)
        source.create_package(f"p{number}")
    team, numbers = realm.project("team", create=True), count(1)
    team.inject("p0")
    team.load_table("own", ROW)
    return {
        "open a project": lambda: injectlab.Realm(realm.path).project("team"),
        "take an injected table": lambda: team["t"],
        "append a row": lambda: team.load_table("own", ROW, mode="append"),
        "inject": lambda: realm.project(f"c{next(numbers)}", create=True).inject("p1"),
        f"list {PACKAGES:,} packages": lambda: injectlab.Realm(realm.path).packages(),
    }


def shared_realm(folder: Path) -> None:
    private = daily_work(injectlab.Realm(folder / "private"))
    shared = daily_work(injectlab.Realm.init(folder / "shared", shared=True))
    rows = []
    for name in private:
        times = race({"private": private[name], "shared": shared[name]}, runs=15)
        rows.append((name, *times.values(), times["shared"] / times["private"]))
    print_table("A shared realm, ms", ["work", "private", "shared", "ratio"], rows)


def revenue(lineitem: pl.LazyFrame) -> pl.DataFrame:
    chosen = lineitem.filter(pl.col("l_quantity") < 24, pl.col("l_orderkey") < 1_000_000)
    return chosen.select((pl.col("l_extendedprice") * pl.col("l_discount")).sum()).collect()


def s3_hub(folder: Path, server: S3Server) -> None:
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(server.environment, INJECTLAB_CACHE=str(folder / "cache"))
    hub = f"s3://{BUCKET}/hub"
    source = injectlab.Realm(folder / "north", hub).project("source", create=True)
    source.load_table("t", pl.scan_parquet(tpch(1, "lineitem")))
    rows = [("publish lineitem", milliseconds(lambda: source.create_package("lineitem")))]
    rows += [("publish it again", milliseconds(lambda: source.create_package("again")))]
    teams = {}
    for name, cache in {"on the hub": 0, "cached": "1GB"}.items():
        realm = injectlab.Realm(folder / name, hub)
        realm.realm_settings(cache=cache)
        teams[name] = realm.project("team", create=True)
        teams[name].inject("lineitem")
        revenue(teams[name]["t"])
    keys = [entry["path"] for entry in server.store(hub).list("data").collect()]
    urls = [f"{hub}/{key}" for key in keys if key.endswith(".parquet")]
    options = {"endpoint": server.endpoint, "region": "us-east-1", "allow_http": "true"}
    queries = {
        "query, bare Polars on the same objects": lambda: revenue(
            pl.scan_parquet(urls, storage_options=options, credential_provider=None)
        ),
        "query, on the hub": lambda: revenue(teams["on the hub"]["t"]),
        "query, cached": lambda: revenue(teams["cached"]["t"]),
    }
    rows += race(queries, runs=7).items()
    rows += [("take the table", timed(lambda: teams["on the hub"]["t"], runs=15))]
    print_table("An S3 hub (SeaweedFS on loopback), ms", ["work", "time"], rows)


if __name__ == "__main__":
    with scratch() as place:
        shared_realm(place)
        with S3Server(place) as running:
            s3_hub(place, running)
