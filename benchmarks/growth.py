"""What it costs when there is a lot: rows, packages, versions, tables and tiers."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import polars as pl

import injectlab
from benchmarks.harness import folder_bytes, milliseconds, print_table, race, scratch, timed, tpch
from injectlab.notices import listening
from injectlab.store.files.chunking import MAX_FILE_ROWS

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


def tenfold(folder: Path) -> Iterator[Row]:
    """The totals after some work, and after ten times as much. Linear growth gives 10x."""

    def append(project: injectlab.Project, number: int) -> None:
        project.load_table("t", row(number), "append", batch=f"batch-{number:06}")

    def publish(project: injectlab.Project, number: int) -> None:
        project.load_table(f"t{number}", row(number))
        project.create_package(f"p{number}", tables=f"t{number}")

    def append_rows(project: injectlab.Project, number: int) -> None:
        rows = pl.int_range(100 * number, 100 * (number + 1), eager=True)
        project.load_table("t", pl.DataFrame({"id": rows, "value": rows.hash()}), "append")

    for title, step, few, kept_in in (
        ("appends with batch ids", append, 300, "log"),
        ("tables, each with a package", publish, 200, "log"),
        ("appends of 100 rows", append_rows, 200, "data"),
    ):
        project = injectlab.Realm(root := folder / step.__name__).project("p", create=True)
        started, sizes, times = time.process_time(), [], []
        for numbers in (range(few), range(few, 10 * few)):
            for number in numbers:
                step(project, number)
            times.append((time.process_time() - started) * 1000)
            sizes.append(folder_bytes(next(root.glob(f"projects/*/p/{kept_in}"))) / 1000)
        yield f"{few} and {10 * few:,} {title}: kB of {kept_in}", sizes[0], sizes[1], "about 10x"
        yield "the same, CPU", times[0], times[1], "about 10x"

    realm, diffs = injectlab.Realm(folder / "wide"), {}
    for columns in (300, 3000):
        project = realm.project(name := f"p{columns}", create=True)
        rows = pl.DataFrame({f"c{number}": [1, 2, 3] for number in range(columns)})
        for version in (rows, rows.with_columns(pl.col("c3") + 1)):
            project.load_table("t", version, key="c0")
            project.create_package(name)
        diffs[name] = partial(realm.diff, f"{name}@1", f"{name}@2")
    narrow, wide = race(diffs, 5, clock=time.process_time).values()
    yield "diff of 300 and 3,000 columns, CPU", narrow, wide, "about 10x"


def large_table(folder: Path) -> Iterator[Row]:
    """What a commit takes for a small append, in a table of 30 files and in one of 300."""
    sizes = []
    for files in (30, 300):
        project = injectlab.Realm(root := folder / str(files)).project("p", create=True)
        zeros = pl.select(zero=pl.repeat(0, MAX_FILE_ROWS, dtype=pl.Int8))
        project.load_table("t", pl.concat([zeros.lazy()] * files))
        before = folder_bytes(log := next(root.glob("projects/*/p/log")))
        for _ in range(100):
            project.load_table("t", zeros.head(100), "append")
        sizes.append((folder_bytes(log) - before) / 100 / 1000)
    yield "an append to 30 files, to 300: kB of log", sizes[0], sizes[1], "2x"


def importing(_: Path) -> Iterator[Row]:
    command = [sys.executable, "-c", IMPORTING]
    taken = median(float(subprocess.check_output(command)) for _ in range(9))
    yield "import injectlab, after Polars", None, taken, "100 ms"


def main() -> None:
    rows: list[Row] = []
    for part in (sharing, history, many, tenfold, large_table, importing):
        if len(sys.argv) == 1 or part.__name__ in sys.argv:
            with scratch() as folder, listening(lambda _: None):
                rows += part(folder)
    lines = [(*row[:3], row[2] / row[1] if row[1] else None, row[3]) for row in rows]
    print_table("Growth", ["ms, unless kB", "small", "large", "ratio", "target"], lines)


if __name__ == "__main__":
    main()
