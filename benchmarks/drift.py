"""Synchronizing a large source after several kinds of change, and drawing its panel.

Run: python -m benchmarks.drift [--tables 2000] [--columns 50]
"""

import argparse
import random
import shutil

import numpy as np
import polars as pl

import injectlab
from benchmarks.harness import milliseconds, print_table, scratch, timed
from tests.lab import chromium, jupyter_server, lab_page

_WORDS = """
    account amount balance batch branch carrier channel charge city client code contract cost
    country credit date discount district event fee group invoice item level limit line margin
    market name number order owner partner period price product rate region route score shift
    site stage status stock store supplier tax team total unit value vendor volume weight zone
"""
WORDS = _WORDS.split()
NAMES = [f"{one}_{other}" for one in WORDS for other in WORDS]
ROWS = 30

# From a table's name and its columns' names to the new ones, and a seed for its values.
CHANGES = {
    "nothing": lambda table, columns: (table, columns, 0),
    "every value": lambda table, columns: (table, columns, 1),
    "the case of every name": lambda table, columns: (table.upper(), map(str.upper, columns), 0),
    "every table's name, and a column's in each": lambda table, columns: (
        f"dw_{table}",
        ["renamed", *columns[1:]],
        0,
    ),
}


def write_source(folder, tables, width, change):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for n in range(tables):
        pick = random.Random(n)
        name, columns, seed = change(f"{pick.choice(NAMES)}_{n}", pick.sample(NAMES, width))
        numbers = np.random.default_rng([n, seed]).integers(10_000, size=(width, ROWS))
        kinds = [numbers, numbers / 100, np.array(WORDS)[numbers % len(WORDS)].tolist()]
        rows = pl.DataFrame({column: kinds[at % 3][at] for at, column in enumerate(columns)})
        rows.write_parquet(folder / f"{name}.parquet")


def time_panel(folder):
    """From running the cell until its rows show. That includes a synchronize."""
    with jupyter_server(folder) as server, chromium() as browser, lab_page(browser, server) as lab:
        lab.new_notebook()
        lab.run("%load_ext injectlab\n%project bench")

        def draw():
            output = lab.run("%metadata_manager source").element_handle()
            # This looks at every frame. A locator would look only twice a second.
            lab.page.wait_for_function("o => o.querySelector('.ilm-body .ilm-row')", arg=output)

        return [["first in its kernel", milliseconds(draw)], ["later", timed(draw, 3)]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=2000)
    parser.add_argument("--columns", type=int, default=50)
    options = parser.parse_args()
    size = f"{options.tables:,} tables of {options.columns} columns"
    rows = []
    with scratch() as folder:
        project = injectlab.Realm(folder / "realm").project("bench", create=True)
        for label, change in CHANGES.items():
            write_source(folder / "source", options.tables, options.columns, change)
            imported = milliseconds(lambda: project.add_source("source", folder / "source"))
            if not rows:
                project.commit_metadata("source", include="*")
                print_table(f"The panel, {size}", ["drawn", "ms"], time_panel(folder))
            taken = timed(lambda: project.synchronize("source").changes, 3)
            rows.append([label, imported, taken, project.synchronize("source").summary()])
    print_table(size, ["what changed", "import, ms", "synchronize, ms", "review"], rows)


if __name__ == "__main__":
    main()
