"""What all benchmarks share: their data, and timing that gives every contender the same luck."""

import gc
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

DATA = Path(__file__).with_name("data")


def tpch(scale: float, table: str, form: str = "parquet") -> Path:
    """A TPC-H table as a Parquet or CSV file, generated on first use."""
    path = DATA / f"tpch-{form}-{scale:g}" / f"{table}.{form}"
    if not path.exists():
        program = shutil.which("tpchgen-cli") or sys.exit("Install the `bench` dependency group.")
        options = [f"--scale-factor={scale}", f"--tables={table}", f"--output-dir={path.parent}"]
        subprocess.run([program, form, *options], check=True)
    return path


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder on the same disk as the checkout, since /tmp may be in memory."""
    DATA.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=DATA) as folder:
        yield Path(folder)


def milliseconds(
    work: Callable[[], object], clock: Callable[[], float] = time.perf_counter
) -> float:
    started = clock()
    result = work()
    elapsed = clock() - started
    del result  # Freeing it is not the work.
    return elapsed * 1000


def race(
    contenders: Mapping[str, Callable[[], object]],
    runs: int,
    *,
    flush: bool = False,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """Median milliseconds. The contenders take turns, and a different one starts each round.

    `flush` empties the write cache before each turn. Else one that syncs pays for the others' data.
    """
    names = list(contenders)
    times: dict[str, list[float]] = {name: [] for name in names}
    gc.collect()
    for run in range(runs):
        for name in names[run % len(names) :] + names[: run % len(names)]:
            if flush:
                os.sync()
            times[name].append(milliseconds(contenders[name], clock))
    return {name: median(taken) for name, taken in times.items()}


def timed(work: Callable[[], object], runs: int) -> float:
    return race({"": work}, runs)[""]


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def print_table(title: str, head: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """In Markdown, as the docs have it."""

    def cell(value: object) -> str:
        if not isinstance(value, float):
            return "" if value is None else str(value)
        return (
            f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"
        )

    print(f"\n### {title}\n")
    for line in (head, ["---"] * len(head), *rows):
        print("|", " | ".join(map(cell, line)), "|", flush=True)
