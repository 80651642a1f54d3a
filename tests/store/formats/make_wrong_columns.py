"""Write wrong-columns.zip, a realm with the derived columns that injectlab 0.1 got wrong.

It must be run with that release: `PYTHONPATH=<its checkout> python make_wrong_columns.py`.
"""

import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import polars as pl

import injectlab

ROWS = pl.DataFrame(
    {
        "id": range(1, 9),
        "store": list("nsnsnsns"),
        "price": [10, 200, 30, 400, 50, 600, 70, 800],
        "hour": pl.Series([23, 5] * 4, dtype=pl.Int8),
    }
)
RUNNING = "sum(price) OVER (PARTITION BY store ORDER BY id)"


def fill(realm):
    shop = realm.project("shop", create=True)
    for name, key in ("keyed", "id"), ("plain", None), ("sound", "id"), ("drawn", None):
        shop.load_table(name, ROWS, key=key)
    shop.derive("keyed", run=RUNNING, twice="run * 2", minutes="hour * 60", coin="random()")
    shop.derive("plain", run=RUNNING)
    shop.derive("sound", third="price / 3.0", next_hour="hour + 1", coin="random()")
    shop.derive("drawn", pick="row_number() OVER (PARTITION BY store ORDER BY random())")
    shop.load_table("huge", pl.DataFrame({"n": [2**62]}))
    shop.derive("huge", more="n * 4")
    shop.create_package("core")
    shop.rename_column("sound", "id", "receipt")

    team = realm.project("team", create=True)
    team.inject("core", tables=["keyed", "plain", "drawn"])
    team.derive("plain", plus="run + 1")
    for old, new in ("id", "x"), ("price", "id"), ("x", "price"):  # They trade names.
        team.rename_column("keyed", old, new)
    team.create_package("onward", tables=["keyed", "plain"])

    source, late = (realm.project(name, create=True) for name in ("source", "late"))
    source.load_table("t", ROWS, key="id")
    source.create_package("gone")
    late.inject("gone")
    late.derive("t", cost="price + 0", run=RUNNING)
    source.drop_table("t", force=True)


if __name__ == "__main__":
    os.environ["JUPYTERHUB_USER"] = "analyst"
    target = Path(__file__).absolute().with_name("wrong-columns")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        fill(injectlab.Realm("realm"))
        shutil.make_archive(str(target), "zip", base_dir="realm")
