"""What it costs when there is a lot: rows, packages, versions, tables and tiers."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from statistics import median

import polars as pl

import injectlab
from benchmarks.harness import folder_bytes, milliseconds, print_table, race, scratch, timed, tpch
from injectlab.notices import listening

Row = tuple[str, float | None, float, str]

IMPORTING = """
import time, polars
started = time.perf_counter()
import injectlab
print((time.perf_counter() - started) * 1000)
"""


def row(number: int) -> pl.DataFrame:
    return pl.DataFrame({"id": [number], "price": [1.5], "name": ["a"]})


def sharing(folder: Path) -> Iterator[Row]:
    """Packaging and injecting, and a derived column, on a thousand rows and on six million."""
    realm, lineitem = injectlab.Realm(folder), pl.scan_parquet(tpch(1, "lineitem"))
    sources = {size: realm.project(size, create=True) for size in ("small", "large")}
    sources["small"].load_table("t", lineitem.head(1000))
    sources["large"].load_table("t", lineitem)
    times: dict[str, list[float]] = {size: [] for size in sources}
    written = {}
    for number in range(15):
        for size, source in sources.items():
            consumer = realm.project(f"{size}{number}", create=True)
            before = folder_bytes(folder)
            taken = milliseconds(lambda: consumer.inject(source.create_package(consumer.name)))  # noqa: B023
            times[size].append(taken)
            written[size] = (folder_bytes(folder) - before) / 1000
    yield "package and inject: 1,000 rows, 6 million", *map(median, times.values()), "50 ms"
    yield "the same, kB written", *written.values(), "100 kB"

    plain = realm.project("large0")
    kinds = {
        "a row-wise": "l_quantity * l_tax",
        "a stored": "sum(l_tax) OVER (PARTITION BY l_orderkey)",
    }
    for number, (kind, formula) in enumerate(kinds.items(), 1):
        derived = realm.project(f"large{number}")
        derived.derive("t", x=formula)
        looks = {
            p.name: lambda p=p: p["t"].filter(l_orderkey=3_000_001).collect()
            for p in (plain, derived)
        }
        yield f"one key: without, with {kind} derived column", *race(looks, 41).values(), "2x"


def history(folder: Path) -> Iterator[Row]:
    """A new project beside one with 10,000 versions, and one with 1,000 tables."""
    realm, numbers = injectlab.Realm(folder), count()
    new, old, wide = (realm.project(name, create=True) for name in ("new", "old", "wide"))
    for project in (new, old, wide):
        project.load_table("t", row(0))
    for number in range(999):
        wide.load_table(f"t{number}", row(number))
    for number in range(10_000):
        old.load_table("t", row(number))
        old.create_package("old")
    new.create_package("new")
    wide.create_package("wide", tables="t")

    works: dict[str, Callable[[injectlab.Project], object]] = {
        "open": lambda project: injectlab.Realm(folder).project(project.name),
        "open and take a table": lambda project: injectlab.Realm(folder).project(project.name)["t"],
        "commit": lambda project: project.load_table("t", row(next(numbers))),
    }
    for title, work in works.items():
        taken = race({p.name: lambda p=p, work=work: work(p) for p in (new, old, wide)}, 101)
        yield f"{title}: new, after 10,000 versions", taken["new"], taken["old"], "2x"
        yield f"{title}: new, with 1,000 tables", taken["new"], taken["wide"], "2x"


def many(folder: Path) -> Iterator[Row]:
    """A thousand packages, each with a consumer, and a chain of fifty."""
    realm = injectlab.Realm(folder / "packages")
    for owner in range(50):
        source, consumer = (realm.project(f"{role}{owner}", create=True) for role in "sc")
        for number in range(20):
            source.load_table(f"t{number}", row(number))
            consumer.inject(source.create_package(f"p{owner}_{number}", tables=f"t{number}"))
    listed = timed(lambda: injectlab.Realm(realm.path).packages(), 7)
    yield "status of 1,000 packages", None, listed, "300 ms"

    tiers = injectlab.Realm(folder / "tiers")
    tiers.project("tier0", create=True).load_table("t", row(0))
    for tier in range(50):
        package = tiers.project(f"tier{tier}").create_package(f"p{tier}")
        tiers.project(f"tier{tier + 1}", create=True).inject(package)
    tree = timed(lambda: injectlab.Realm(tiers.path).project("tier50").deps(), 7)
    yield "open and deps through 50 tiers", None, tree, "100 ms"


def importing(_: Path) -> Iterator[Row]:
    command = [sys.executable, "-c", IMPORTING]
    taken = median(float(subprocess.check_output(command)) for _ in range(9))
    yield "import injectlab, after Polars", None, taken, "100 ms"


def main() -> None:
    rows: list[Row] = []
    for part in (sharing, history, many, importing):
        if len(sys.argv) == 1 or part.__name__ in sys.argv:
            with scratch() as folder, listening(lambda _: None):
                rows += part(folder)
    print_table("Growth", ["ms, unless kB", "small", "large", "target"], rows)


if __name__ == "__main__":
    main()
