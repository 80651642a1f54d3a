"""Linking TPC-H, and scanning it beside bare Polars on the same files. The option is the scale."""

import sys
import time
from datetime import date

import polars as pl

import injectlab
from benchmarks.harness import folder_bytes, milliseconds, print_table, race, scratch, tpch

TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]

QUERIES = {
    "sum of a column": lambda rows: rows.select(pl.col("l_extendedprice").sum()),
    "filter and group": lambda rows: (
        rows.filter(pl.col("l_shipdate") <= date(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(pl.col("l_quantity", "l_extendedprice").sum(), pl.len())
    ),
    "one order": lambda rows: rows.filter(l_orderkey=1_000_003),
    "five highest prices": lambda rows: rows.top_k(5, by="l_extendedprice"),
}


def main(scale: float = 5) -> None:
    paths = {name: tpch(scale, name) for name in TABLES}
    with scratch() as folder:
        realm = injectlab.Realm.init(folder / "realm")
        source, consumer = (realm.project(name, create=True) for name in ("source", "consumer"))

        def share() -> None:
            for name, path in paths.items():
                source.link_table(name, path)
            source.create_package("tpch")
            consumer.inject("tpch")

        started = time.process_time()
        taken = milliseconds(share)
        row = [taken, (time.process_time() - started) * 1000, folder_bytes(folder) / 1000]
        print_table("Link, package and inject, one run", ["ms", "CPU ms", "kB written"], [row])

        rows = []
        for name, query in QUERIES.items():
            contenders = {
                "linked": lambda query=query: query(consumer["lineitem"]).collect(),
                "bare": lambda query=query: query(pl.scan_parquet(paths["lineitem"])).collect(),
            }
            times = race(contenders, 9, clock=time.process_time)
            rows.append([name, times["linked"], times["bare"], times["linked"] / times["bare"]])
        print_table("Scans of lineitem, CPU ms", ["", "linked", "Polars", "ratio"], rows)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
