"""injectlab beside deltalake, pyiceberg, pins and bare Polars, on the same work in one run."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import count
from statistics import geometric_mean

import polars as pl
import psutil
from polars.testing import assert_frame_equal

from benchmarks.harness import DATA, folder_bytes, print_table, race, scratch
from benchmarks.stores import PEERS, STORES, Injectlab, Mapped, Store
from benchmarks.workloads import Query, Workload, flights_workload, tpch_workload
from injectlab.store.files import arrow_cache

Row = tuple[str, dict[str, float]]

KERNELS = 8
HOLDER = """
import sys, polars as pl
from pathlib import Path
from benchmarks.stores import STORES
store = STORES[sys.argv[1]](Path(sys.argv[2]))
store.open([sys.argv[4]])[0].collect()  # A tiny table, to load the libraries.
print(flush=True)
sys.stdin.readline()
held = store.open([sys.argv[3]])[0].collect()
for column in held.get_columns():  # Touch every page.
    for start in range(0, held.height, 2**16):
        column.slice(start, 2**16).hash().max()
print(flush=True)
sys.stdin.read()
"""


def compare(workload: Workload, runs: int, everything: bool) -> Iterator[Row]:
    """Each row is some work, and each store's milliseconds or megabytes for it."""
    names = list(workload.tables)
    large = workload.tables[names[0]]
    yield f"store {large.height:,} rows", _storing(large, max(3, runs // 2))
    with scratch() as folder:
        stores = [kind(folder) for kind in STORES.values()]
        for store in stores:
            for name, frame in workload.tables.items():
                store.write(name, frame)
            store.publish()
        yield "disk, MB", {store.name: folder_bytes(store.folder) / 1e6 for store in stores}
        yield f"open {len(names)} tables", _race(stores, partial(_schemas, names), runs * 5)
        for title, query in workload.queries.items():
            yield title, _querying(stores, names[0], query, query(large.lazy()).collect(), runs)
        _querying(stores, names[0], _checksum, _checksum(large.lazy()).collect(), runs=1)
        whole = _race(stores, lambda store: _open(names[:1], store)[0].collect(), runs)
        yield "whole table to a DataFrame", whole
        if everything and psutil.LINUX:
            arrow_cache.mapped.cache_clear()  # This process must not take a share of the pages.
            held = {store.name: _memory(store, names[0], names[-1]) for store in stores}
            yield f"{KERNELS} kernels each hold it, MB", {n: both[1] for n, both in held.items()}
            yield (
                "the same, less idle kernels, MB",
                {n: both[1] - both[0] for n, both in held.items()},
            )
    if everything:
        yield from _small_work(large, runs)


def _race(stores: Sequence[Store], work: Callable[[Store], object], runs: int) -> dict[str, float]:
    return race({store.name: partial(work, store) for store in stores}, runs)


def _storing(frame: pl.DataFrame, runs: int) -> dict[str, float]:
    numbers = count()
    with scratch() as folder:
        stores = [kind(folder) for kind in STORES.values() if kind is not Mapped]
        for store in stores:
            store.write("warm", frame.head(10))
        writes = {s.name: lambda s=s: s.write(f"t{next(numbers)}", frame) for s in stores}
        return race(writes, runs, flush=True)


def _open(tables: Sequence[str], store: Store) -> list[pl.LazyFrame]:
    """As in a new kernel, which has nothing mapped."""
    arrow_cache.mapped.cache_clear()
    return store.open(tables)


def _schemas(tables: Sequence[str], store: Store) -> object:
    """`scan_delta` reads nothing until it is asked, so a table is open once its schema is known."""
    return [frame.collect_schema() for frame in _open(tables, store)]


def _querying(
    stores: Sequence[Store], table: str, query: Query, expected: pl.DataFrame, runs: int
) -> dict[str, float]:
    def answer(store: Store) -> pl.DataFrame:
        return query(store.open([table])[0]).collect()

    for store in stores:
        assert_frame_equal(answer(store), expected, check_exact=True)
    return _race(stores, answer, runs)


def _checksum(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Equal for the same rows in any order, which Delta and Iceberg do not keep."""
    return frame.select(pl.len(), hash=(pl.struct(pl.all()).hash() // 2**32).sum())


def _small_work(large: pl.DataFrame, runs: int) -> Iterator[Row]:
    with scratch() as folder:
        stores, names = [kind(folder) for kind in STORES.values()], [f"t{n}" for n in range(200)]
        for store in stores:
            for number, name in enumerate(names):
                store.write(name, large.slice(number * 100, 100))
            store.publish()
        yield "open 200 tables", _race(stores, partial(_schemas, names), runs)

        stores = [store for store in stores if store.appends and not isinstance(store, Mapped)]
        starts = {store.name: count(100, 100) for store in stores}

        def append(store: Store) -> None:
            store.append("t0", large.slice(next(starts[store.name]), 100))

        yield "append 100 rows", _race(stores, append, 200)
        for store in stores:
            store.publish()
        _querying(stores, "t0", _checksum, _checksum(large.head(20_100).lazy()).collect(), runs=1)
        yield "read after 200 appends", _race(stores, lambda s: s.open(["t0"])[0].collect(), runs)


def _memory(store: Store, table: str, tiny: str) -> tuple[float, float]:
    """Idle and then holding the table: the sum of the kernels' proportional set sizes."""
    command = [sys.executable, "-c", HOLDER, store.name, str(store.folder.parent), table, tiny]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with ExitStack() as stack:
        kernels = [stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(KERNELS)]

        def total() -> float:
            return sum(psutil.Process(k.pid).memory_full_info().pss for k in kernels) / 1e6

        assert all(kernel.stdout.readline() for kernel in kernels)
        idle = total()
        for kernel in kernels:
            kernel.stdin.write(b"\n")
            assert kernel.stdout.readline()
        return idle, total()


def _advantage(figures: dict[str, float], ours: type[Store]) -> float | None:
    best = min(figures[peer.name] for peer in PEERS if peer.name in figures)
    return best / figures[ours.name] if ours.name in figures else None


def report(workload: Workload, rows: Sequence[Row]) -> None:
    lines = [
        [
            title,
            *map(figures.get, STORES),
            _advantage(figures, Injectlab),
            _advantage(figures, Mapped),
        ]
        for title, figures in rows
    ]
    scans = [line for line in lines if line[0] in workload.queries]
    reads = scans + [line for line in lines if str(line[0]).startswith("whole")]
    blanks = [None] * len(STORES)
    lines += [
        [
            "geometric mean: scans",
            *blanks,
            *(geometric_mean(s[i] for s in scans) for i in (-2, -1)),
        ],
        ["and the whole table", *blanks, geometric_mean(line[-2] for line in reads), None],
    ]
    head = ["ms, unless MB", *STORES, "best peer ÷ injectlab", "÷ mapped"]
    print_table(workload.title, head, lines)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=["1", "5", "flights"], help="scales, or flights")
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args(argv)
    for data in arguments.data:
        workload = flights_workload() if data == "flights" else tpch_workload(float(data))
        # Eight copies of a larger table would not fit, and small tables are the same at any scale.
        rows = list(compare(workload, arguments.runs, everything=data == "1"))
        report(workload, rows)
        (DATA / f"peers-{data}.json").write_text(json.dumps(dict(rows)))
        del workload


if __name__ == "__main__":
    main()
