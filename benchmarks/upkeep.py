"""Clean-up against Delta Lake's vacuum, and backup and doctor against a plain copy.

`gc` also reads pins and commits twice, which `vacuum` has no need to.
"""

import shutil
import subprocess
from datetime import timedelta
from functools import partial
from pathlib import Path

import polars as pl
from deltalake import DeltaTable

from benchmarks.harness import milliseconds, print_table, scratch, tpch
from injectlab import Realm

NONE = timedelta(0)


def clean_up(folder: Path, versions: int) -> list[object]:
    realm = Realm(folder / "realm")
    project = realm.project("source", create=True)
    for number in range(versions):
        frame = pl.DataFrame({"day": [number] * 100})
        project.load_table("t", frame)
        project.create_package("p")
        frame.write_delta(folder / "delta", mode="overwrite")

    def vacuum() -> object:
        return DeltaTable(folder / "delta").vacuum(0, False, enforce_retention_duration=False)

    def gc(grace: timedelta) -> object:
        return Realm(realm.path).gc(grace)

    works = [partial(gc, timedelta(days=7)), partial(gc, NONE), vacuum, partial(gc, NONE), vacuum]
    return [versions, *map(milliseconds, works)]


def copying(folder: Path, scale: float) -> list[object]:
    realm = Realm(folder / "realm")
    project = realm.project("source", create=True)
    project.load_table("lineitem", tpch(scale, "lineitem"))
    project.create_package("p")

    def plain_copy() -> None:
        copy = shutil.copytree(realm.path, folder / "copy")
        subprocess.run(["sync", *copy.rglob("*.parquet")], check=True)

    works = [partial(realm.backup, folder / "backup"), plain_copy, realm.doctor]
    return [round(realm.usage()["bytes"].sum() / 1e6), *map(milliseconds, works)]


def main() -> None:
    for title, head, measure, sizes in [
        (
            "Clean-up of a table that was replaced again and again (ms, one run)",
            ["versions", "gc, all in grace", "gc", "vacuum", "gc again", "vacuum again"],
            clean_up,
            (50, 500),
        ),
        (
            "Copying and checking a realm (ms, one run)",
            ["MB", "backup", "copy and flush", "doctor"],
            copying,
            (0.1, 1),
        ),
    ]:
        rows = []
        for size in sizes:
            with scratch() as folder:
                rows.append(measure(folder, size))
        print_table(title, head, rows)


if __name__ == "__main__":
    main()
