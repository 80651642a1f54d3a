"""What a derived table costs, beside its bare query and a write of the result by Polars.

Usage: derived_tables [SCALE] [RUNS] [wall|cpu]. Both read the same files, write LZ4 and sync.
"Again" is what the derived table adds to an update of one row of its input.
"""

import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.harness import print_table, race, scratch, tpch
from injectlab import Project, Realm

Timer = Callable[[Mapping[str, Callable[[], object]]], dict[str, float]]

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
_LINE = "l_orderkey = 1 AND l_linenumber = 4"  # Every query reads it.
QUERIES = {
    "a slice: 1 row in 7, 5 columns": """
        SELECT l_orderkey, l_linenumber, l_quantity, l_extendedprice, l_shipdate
        FROM lineitem WHERE l_shipmode = 'AIR'""",
    "a slice: half the rows, all columns": "SELECT * FROM lineitem WHERE l_returnflag = 'N'",
    "4 groups": """
        SELECT l_returnflag, l_linestatus, sum(l_quantity) AS quantity,
            sum(l_extendedprice * (1 - l_discount)) AS revenue, count(*) AS lines
        FROM lineitem GROUP BY l_returnflag, l_linestatus""",
    "a group for each order": """
        SELECT l_orderkey, sum(l_quantity) AS quantity, count(*) AS lines
        FROM lineitem GROUP BY l_orderkey""",
    "a join with orders": """
        SELECT l_orderkey, l_linenumber, l_quantity, o_custkey, o_orderdate
        FROM lineitem JOIN orders ON l_orderkey = o_orderkey""",
    "the top 10 by a sum of floats": """
        SELECT l_suppkey, sum(CAST(l_quantity AS DOUBLE)) AS quantity
        FROM lineitem GROUP BY l_suppkey ORDER BY quantity DESC LIMIT 10""",
}


def main(scale: str = "1", runs: str = "5", clock: str = "wall") -> None:
    timer = partial(race, runs=int(runs), flush=True, clock=CLOCKS[clock])
    with scratch() as folder:
        project = Realm.init(folder / "realm").project("bench", create=True)
        for name in ("lineitem", "orders"):
            project.load_table(name, tpch(float(scale), name))
        rows = [(title, *_measure(project, folder, sql, timer)) for title, sql in QUERIES.items()]
    head = ["query", "bare query and write", "derive_table", "ratio", "again", "ratio"]
    print_table(f"TPC-H at scale {scale}, {clock} ms", head, rows)


def _measure(project: Project, folder: Path, sql: str, timer: Timer) -> list[float]:
    numbers = count()

    def bare() -> None:
        path = folder / f"{next(numbers)}.parquet"
        project.query(sql).sink_parquet(path, compression="lz4", sync_on_close="all")

    def derive() -> None:
        project.derive_table(f"d{next(numbers)}", sql)

    def update() -> None:
        project.update_rows("lineitem", _LINE, l_quantity="l_quantity + 1")

    bare()
    plain, first = timer({"bare": bare, "derive": derive}).values()
    *others, kept = project.tables().filter(origin="derived")["name"]
    for name in others:
        project.drop_table(name)
    with_table = timer({"update": update})["update"]
    project.drop_table(kept)
    again = with_table - timer({"update": update})["update"]
    return [plain, first, first / plain, again, again / plain]


if __name__ == "__main__":
    main(*sys.argv[1:])
