"""Synchronizing a large source, and drawing its panel in JupyterLab.

Run: python -m benchmarks.drift [--tables 2000] [--columns 50] [--browser]
"""

import argparse
import random
import sqlite3
import statistics
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import injectlab

_WORDS = """
    account amount balance batch branch carrier channel charge city client code contract cost
    country credit date discount district event fee group invoice item level limit line margin
    market name number order owner partner period price product rate region route score shift
    site stage status stock store supplier tax team total unit value vendor volume weight zone
"""
WORDS = _WORDS.split()
ROWS = 30

# Each takes a table's number and name, its column names and a seed for its values.
CHANGES = {
    "nothing": lambda n, table, columns: (table, columns, n),
    "all values": lambda n, table, columns: (table, columns, -n - 1),
    "a column in 1 table of 10": lambda n, table, columns: (
        table,
        columns if n % 10 else ["renamed", *columns[1:]],
        n,
    ),
    "the case of every name": lambda n, table, columns: (
        table.upper(),
        [column.upper() for column in columns],
        n,
    ),
    "every table, and a column in each": lambda n, table, columns: (
        f"dw_{table}",
        ["renamed", *columns[1:]],
        n,
    ),
}


def write_database(path, tables, width, change):
    script = ["BEGIN"]
    pairs = [f"{one}_{other}" for one in WORDS for other in WORDS]
    for n in range(tables):
        pick = random.Random(n)
        name, columns, seed = change(n, f"{pick.choice(pairs)}_{n}", pick.sample(pairs, width))
        draw = random.Random(f"values {seed}")
        makers = [
            lambda draw=draw: str(draw.randrange(10_000)),
            lambda draw=draw: f"{draw.uniform(1, 500):.2f}",
            lambda draw=draw: f"'{draw.choice(WORDS)}'",
        ]
        rows = (", ".join(makers[at % 3]() for at in range(width)) for _ in range(ROWS))
        script.append(f"CREATE TABLE {name} ({', '.join(columns)})")
        script.append(f"INSERT INTO {name} VALUES {', '.join(f'({row})' for row in rows)}")
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(";\n".join([*script, "COMMIT"]))


def seconds(work, runs=1):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def time_panel(folder):
    """From running the cell until the rows show, with the extension and the widgets loaded."""
    from tests.lab import chromium, jupyter_server, lab_page

    with jupyter_server(folder) as server, chromium() as browser, lab_page(browser, server) as lab:
        lab.new_notebook()
        lab.run("%load_ext injectlab\n%project bench")

        def draw():
            lab.run("%metadata_manager db").get_by_role("checkbox").nth(20).wait_for()

        return seconds(draw), seconds(draw, runs=3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=2000)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--changes", nargs="*", choices=CHANGES, default=CHANGES)
    parser.add_argument("--browser", action="store_true", help="time the panel too")
    options = parser.parse_args()
    print(f"{options.tables:,} tables of {options.columns} columns in SQLite; seconds")
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        project = injectlab.Realm(folder / "realm").project("bench", create=True)
        database = folder / "source.db"
        for at, label in enumerate(dict.fromkeys(["nothing", *options.changes])):
            write_database(database, options.tables, options.columns, CHANGES[label])
            imported = seconds(lambda: project.add_source("db", database))
            if at == 0:
                print(f"first commit {seconds(project.synchronize('db').include('*').commit):.2f}")
            taken = seconds(lambda: project.synchronize("db").changes, runs=3)
            print(f"changed: {label}: import {imported:.1f}, synchronize {taken:.2f}")
            print(f"  {project.synchronize('db').summary()}")
            if at == 0 and options.browser:
                print(
                    "  panel, with synchronize: first {:.2f}, then {:.2f}".format(
                        *time_panel(folder)
                    )
                )


if __name__ == "__main__":
    main()
