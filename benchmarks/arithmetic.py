"""What true arithmetic costs: the TPC-H queries in injectlab, and as they are in Polars' SQL.

Usage: arithmetic [SCALE] [RUNS]. Both read the same files. The figures are CPU time, and include
planning with an empty cache.
"""

import sys
import time
from functools import partial
from pathlib import Path

import polars as pl
import polars.selectors as cs
from polars.testing import assert_frame_equal

from benchmarks.harness import print_table, race, tpch
from benchmarks.workloads import TPCH_TABLES
from injectlab.tables import sql

QUERIES = Path(__file__).with_name("tpch.sql").read_text().split(";")[:-1]


def main(scale: float = 1, runs: float = 7) -> None:
    tables = {name: pl.scan_parquet(tpch(scale, name)) for name in TPCH_TABLES}

    def plain(query: str) -> pl.DataFrame:
        return pl.SQLContext(tables).execute(query, eager=False).collect()

    def checked(query: str) -> pl.DataFrame:
        sql.queries._rewrite_cached.cache_clear()
        return sql.run_query(query, tables).collect()

    rows = []
    for number, query in enumerate(QUERIES, 1):
        results = (run(query).cast({cs.numeric(): pl.Float64}) for run in (checked, plain))
        assert_frame_equal(*results)
        contenders = {"plain": partial(plain, query), "checked": partial(checked, query)}
        times = race(contenders, int(runs), clock=time.process_time)
        rows.append((f"Q{number}", times["plain"], times["checked"]))
    rows.append(("all", sum(row[1] for row in rows), sum(row[2] for row in rows)))
    print_table(
        f"TPC-H at scale {scale:g}, CPU ms",
        ["query", "Polars", "injectlab", "ratio"],
        [(name, old, new, new / old) for name, old, new in rows],
    )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
