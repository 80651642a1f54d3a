"""Distributing TPC-H `lineitem` to many workspaces, against one Delta table for each client.

    python -m benchmarks.distribution [--scale 1] [--clients 200] [--runs 3] [--growth 10]

All read the same Parquet files, and each run is a fresh process that writes into an empty folder.
Delta partitions once and then writes each table, one by one and in threads; the quicker counts.
Only injectlab checks the key, hashes and syncs. `--growth` also serves that many times the clients.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import polars as pl

import injectlab
from benchmarks.harness import print_table, scratch, tpch

CLIENT = "x__client_id"
DELTAS = {"deltalake, one by one": 1, "deltalake, in threads": os.cpu_count()}
FIGURES = ("seconds", "CPU seconds", "peak MB")


def prepare(folder: Path, scale: float, clients: int) -> None:
    """A realm with the stage, and workspaces that have no rows yet."""
    rows = pl.scan_parquet(tpch(scale, "lineitem"))
    client = pl.format("client_{}", pl.col("l_orderkey").hash() % clients)
    realm = injectlab.Realm(folder)
    realm.project("stage", create=True).load_table(
        "lineitem", rows.with_columns(client.alias(CLIENT))
    )
    for number in range(clients):
        workspace = realm.project(f"client_{number}", create=True)
        workspace.define_dataset("lineitem", rows.collect_schema(), ["l_orderkey", "l_linenumber"])
        workspace.set_output_stage("stage", workspace.name)


def contend(contender: str, folder: Path) -> dict[str, float]:
    """One run, in this process. Afterwards a client's rows are compared with the stage's."""
    import deltalake

    realm, out = injectlab.Realm(folder), folder / "out"
    stage = realm.project("stage")["lineitem"]
    read: Callable[[], pl.LazyFrame]
    started, used = time.perf_counter(), time.process_time()
    if contender == "injectlab":
        assert realm.distribute().ok
        read = lambda: realm.project("client_1")["lineitem"]  # noqa: E731
    elif contender in DELTAS:
        parts = stage.collect().partition_by(CLIENT, as_dict=True, include_key=False)
        with ThreadPoolExecutor(DELTAS[contender]) as pool:
            list(pool.map(lambda key: deltalake.write_deltalake(out / key[0], parts[key]), parts))
        read = lambda: pl.scan_delta(out / "client_1")  # noqa: E731
    else:
        stage.sink_parquet(pl.PartitionBy(out, key=CLIENT, include_key=False), compression="lz4")
        read = lambda: pl.scan_parquet(out / f"{CLIENT}=client_1" / "*.parquet")  # noqa: E731
    seconds, cpu = time.perf_counter() - started, time.process_time() - used
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    wanted = stage.filter(pl.col(CLIENT) == "client_1").drop(CLIENT)
    key = ["l_orderkey", "l_linenumber"]
    assert read().sort(key).collect().equals(wanted.sort(key).collect())
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    return dict(zip(FIGURES, (seconds, cpu, megabytes), strict=True))


def measure(contenders: list[str], scale: float, clients: int, runs: int) -> dict[str, list[float]]:
    """Each contender's median figures. They take turns."""
    results: dict[str, list[dict[str, float]]] = {name: [] for name in contenders}
    with scratch() as folder:
        _in_process("prepare", folder / "empty", scale, clients)
        for name in contenders * runs:
            shutil.copytree(folder / "empty", folder / "run")
            os.sync()
            results[name].append(_in_process("contend", name, folder / "run"))
            shutil.rmtree(folder / "run")
    return {n: [median(run[f] for run in done) for f in FIGURES] for n, done in results.items()}


def _in_process(*call: object) -> dict[str, float]:
    """A child starts with its parent's peak memory, so the parent does nothing itself."""
    command = [sys.executable, "-m", "benchmarks.distribution", "--call", *map(str, call)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--growth", type=int, default=10)
    parser.add_argument("--call", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    match options.call:
        case ["prepare", folder, scale, clients]:
            return print(json.dumps(prepare(Path(folder), float(scale), int(clients))))
        case ["contend", name, folder]:
            return print(json.dumps(contend(name, Path(folder))))

    contenders = ["injectlab", *DELTAS, "bare Polars, PartitionBy"]
    figures = measure(contenders, options.scale, options.clients, options.runs)
    if options.growth > 1:
        more = options.clients * options.growth
        grown = measure(["injectlab"], options.scale, more, 1)
        figures[f"injectlab, {more:,} clients"] = grown["injectlab"]
    delta = min(figures[name][0] for name in DELTAS)
    print_table(
        f"lineitem at scale {options.scale:g} to {options.clients:,} clients",
        ["", *FIGURES, "quickest Delta / this"],
        [[name, *values, delta / values[0]] for name, values in figures.items()],
    )
    return None


if __name__ == "__main__":
    main()
