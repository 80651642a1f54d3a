"""Loading other formats than clean CSV: `load_table` against Polars' reader and `write_parquet`.

    python -m benchmarks.formats [--rows 1000000] [--runs 3] [--only xlsx]

Polars is told the separator and the decimal mark, and parses dates where its reader can.
"""

import argparse
import time
from collections.abc import Callable
from datetime import date
from pathlib import Path

import polars as pl

import injectlab
from benchmarks.harness import print_table, scratch

Case = tuple[Path, Callable[[], pl.DataFrame]]


def sales(rows: int) -> pl.DataFrame:
    number = pl.int_range(rows)
    return pl.select(
        id=number,
        day=pl.lit(date(2020, 1, 1)) + pl.duration(days=number % 1500),
        shop=pl.format("shop {}", number % 97),
        items=number * 7 % 50,
        amount=(number * 7919 % 10**6 / 100).round(2),
        share=number * 31 % 997 / 997,
    )


def json_lines(folder: Path, rows: int) -> Case:
    sales(rows).write_ndjson(path := folder / "sales.jsonl")
    return path, lambda: pl.read_ndjson(path)


def xlsx(folder: Path, rows: int) -> Case:
    sales(rows // 20).write_excel(path := folder / "sales.xlsx")
    return path, lambda: pl.read_excel(path)


def german_csv(folder: Path, rows: int) -> Case:
    path = folder / "sales.csv"
    sales(rows).write_csv(path, separator=";", decimal_comma=True, date_format="%d.%m.%Y")
    return path, lambda: pl.read_csv(path, separator=";", decimal_comma=True, try_parse_dates=True)


def small_files(folder: Path, rows: int) -> Case:
    (path := folder / "days").mkdir()
    for number, part in enumerate(sales(rows // 10).iter_slices(100)):
        part.write_csv(path / f"{number}.csv")
    return path, lambda: pl.read_csv(path / "*.csv", try_parse_dates=True)


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(make: Callable[[Path, int], Case], rows: int, runs: int) -> tuple[float, float]:
    """The least CPU time of each contender."""
    with scratch() as folder:
        path, read = make(folder, rows)
        project = injectlab.Realm(folder / "realm").project("bench", create=True)
        names = (f"sales_{run}" for run in range(runs))
        ours = [cpu_seconds(lambda: project.load_table(next(names), path)) for _ in range(runs)]
        bare = [cpu_seconds(lambda: read().write_parquet(folder / "bare")) for _ in range(runs)]
    return min(ours), min(bare)


def main() -> None:
    cases = {make.__name__: make for make in (json_lines, xlsx, german_csv, small_files)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=cases, default=list(cases))
    arguments = parser.parse_args()
    rows = []
    for name in arguments.only:
        ours, bare = measure(cases[name], arguments.rows, arguments.runs)
        rows.append((name, ours, bare, ours / bare))
    print_table("CPU seconds to load", ["", "load_table", "Polars", "ratio"], rows)


if __name__ == "__main__":
    main()
