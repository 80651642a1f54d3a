"""Storing a large, clean CSV file: `load_table` against `polars.read_csv` and `write_delta`.

    python -m benchmarks.csv_load [--scale 1] [--runs 3] [--growth 5]

The file is TPC-H `lineitem`, 750 MB at scale 1. Each run is a fresh process, so that its peak
memory is its own. `--growth` also loads a file that many times larger.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from benchmarks.harness import milliseconds, print_table, scratch, tpch

OURS, THEIRS = "load_table", "read_csv, write_delta"


def store(contender: str, path: Path, folder: Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak megabytes. Importing each library is not timed."""
    import polars as pl

    if contender == OURS:
        import injectlab

        project = injectlab.Realm(folder / "realm").project("bench", create=True)
    else:
        import deltalake  # noqa: F401

    def work() -> object:
        if contender == OURS:
            return project.load_table("lineitem", path)
        return pl.read_csv(path).write_delta(folder / "delta")

    used = time.process_time()
    seconds = milliseconds(work) / 1000
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return (
        seconds,
        time.process_time() - used,
        peak / (2**20 if sys.platform == "darwin" else 2**10),
    )


def run(contender: str, path: Path) -> tuple[float, float, float]:
    with scratch() as folder, ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(store, contender, path, folder).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--growth", type=float, default=5, help="0 leaves it out")
    arguments = parser.parse_args()
    path = tpch(arguments.scale, "lineitem", "csv")
    turns = [(run(OURS, path), run(THEIRS, path)) for _ in range(arguments.runs)]
    ours, theirs = ([*map(median, zip(*runs, strict=True))] for runs in zip(*turns, strict=True))
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    rows = [(OURS, *ours), (THEIRS, *theirs), ("ratio", *ratios)]
    if arguments.growth:
        larger = tpch(arguments.scale * arguments.growth, "lineitem", "csv")
        rows.append((f"{OURS}, {arguments.growth:g} times the rows", *run(OURS, larger)))
    print_table("Storing a CSV file", ["", "seconds", "CPU seconds", "peak MB"], rows)


if __name__ == "__main__":
    main()
