"""Storing a large, clean CSV file: `load_table` against `polars.read_csv` and `write_delta`.

    python -m benchmarks.csv_load [--scale 1] [--runs 3] [--growth 5]

The file is TPC-H `lineitem`, 750 MB at scale 1. Each run is a fresh process, the two take turns,
and imports are not timed. `--growth` also loads a file that many times larger, for its memory.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

DATA = Path(__file__).with_name("data")


def lineitem(scale: float) -> Path:
    path = DATA / f"tpch-csv-{scale:g}" / "lineitem.csv"
    if not path.exists():
        program = shutil.which("tpchgen-cli") or sys.exit("Install the `bench` dependency group.")
        options = [f"--scale-factor={scale}", "--tables=lineitem", f"--output-dir={path.parent}"]
        subprocess.run([program, "csv", *options], check=True)
    return path


def store(contender: str, path: str, folder: str) -> dict[str, float]:
    """One run, in this process."""
    import polars as pl

    if contender == "injectlab":
        import injectlab

        project = injectlab.Realm(folder).project("bench", create=True)
    else:
        import deltalake  # noqa: F401
    started, used = time.perf_counter(), time.process_time()
    if contender == "injectlab":
        project.load_table("lineitem", path)
    else:
        pl.read_csv(path).write_delta(folder)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "seconds": time.perf_counter() - started,
        "CPU seconds": time.process_time() - used,
        "peak MB": peak / (1e6 if sys.platform == "darwin" else 1e3),
    }


def run(contender: str, path: Path) -> dict[str, float]:
    with TemporaryDirectory(dir=DATA) as folder:
        command = [sys.executable, __file__, "--once", contender, str(path), f"{folder}/out"]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def show(title: str, runs: list[dict[str, float]]) -> dict[str, float]:
    medians = {figure: median(each[figure] for each in runs) for figure in runs[0]}
    print(f"{title:32}", *(f"{value:8.2f} {figure}" for figure, value in medians.items()))
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--growth", type=float, default=5, help="0 to leave it out")
    parser.add_argument("--once", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.once:
        print(json.dumps(store(*arguments.once)))
        return
    path = lineitem(arguments.scale)
    turns = [(run("injectlab", path), run("delta", path)) for _ in range(arguments.runs)]
    ours = show("load_table", [turn[0] for turn in turns])
    theirs = show("read_csv and write_delta", [turn[1] for turn in turns])
    show("ratio", [{figure: ours[figure] / theirs[figure] for figure in ours}])
    if arguments.growth:
        larger = lineitem(arguments.scale * arguments.growth)
        show(f"load_table, {arguments.growth:g} times the rows", [run("injectlab", larger)])


if __name__ == "__main__":
    main()
