"""Make large-tables.zip. Run it with injectlab 0.1, which stored each load as one file.

The tables are large enough for later releases to cut the same rows into several files.
"""

import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import polars as pl

import injectlab

KEY = ["block", "place"]


def rows(start, end, value=0):
    number = pl.int_range(start, end)
    padding = {f"c{column}": pl.lit(column, pl.Int8) for column in range(30)}
    return pl.select(block=number // 256, place=number % 256, value=value, **padding)


def derived(project):
    project.load_table("t", rows(0, 170_000), key=KEY)
    project.derive("t", twice="place * 2", rest="max(place) OVER () - place")


def batches(project):
    for batch in range(2):
        project.load_table("t", rows(0, 170_000, batch), "append", batch=batch)


def dated(project):
    project.load_table("t", rows(0, 170_000), key=KEY, asset_date="2026-03-01")
    project.load_table("t", rows(169_000, 340_000, 1), "upsert", asset_date="2026-03-02")


def upserted(project):
    project.load_table("t", rows(0, 170_000), "upsert", key=KEY, asset_date="2026-03-01")


NOTEBOOKS = [derived, batches, dated, upserted]

if __name__ == "__main__":
    os.environ["JUPYTERHUB_USER"] = "analyst"
    target = Path(__file__).absolute().with_name("large-tables")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        realm = injectlab.Realm("realm")
        for notebook in NOTEBOOKS:
            notebook(project := realm.project(notebook.__name__, create=True))
            realm.project(f"{project.name}_user", create=True).inject(
                project.create_package(project.name)
            )
        shutil.make_archive(str(target), "zip", base_dir="realm")
