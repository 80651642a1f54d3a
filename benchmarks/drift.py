"""How well changes to real tables are recognised, and how fast a large source is synchronized.

Run: python -m benchmarks.drift [--only tuning|held-out|speed] [--tables 2000] [--columns 50]
"""

import argparse
import random
import shutil
from collections import Counter, defaultdict

import numpy as np
import polars as pl
from msgspec.structs import replace

import injectlab
from benchmarks.harness import milliseconds, print_table, scratch, timed
from benchmarks.real_tables import HELD_OUT, TUNING, real_table
from injectlab.metadata.matching.columns import match_columns
from injectlab.metadata.profiles import profile
from tests.support.lab import chromium, jupyter_server, lab_page

_WORDS = """
    account amount balance batch branch carrier channel charge city client code contract cost
    country credit date discount district event fee group invoice item level limit line margin
    market name number order owner partner period price product rate region route score shift
    site stage status stock store supplier tax team total unit value vendor volume weight zone
"""
WORDS = _WORDS.split()
NAMES = [f"{one}_{other}" for one in WORDS for other in WORDS]
ROWS = 30
STOPS = ("guess", "unsure")
YELLOW = (*STOPS, "reused")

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


def splits(rows):
    """Two deliveries of a table. Only the last way leaves them any row in common."""
    half = len(rows) // 2
    is_first = pl.Series(np.random.default_rng(0).random(len(rows)) < 0.5)
    return {
        "by position": (rows[:half], rows[half:]),
        "at random": (rows.filter(is_first), rows.filter(~is_first)),
        "a third more rows, newest first": (rows[: len(rows) * 3 // 4].reverse(), rows.reverse()),
    }


def delivered(table, names, order):
    """A profile as it would be with these new `names`, and the columns in this `order`."""
    columns = {c.name: replace(c, name=names.get(c.name, c.name)) for c in table.columns}
    return replace(table, columns=tuple(columns[name] for name in order))


def score_renames(old, new, share, pick):
    """Give a share of the columns opaque names, and shuffle them all."""
    names = [column.name for column in old.columns]
    chosen = pick.sample(names, max(1, round(share * len(names))))
    opaque = {name: "".join(pick.choices("bcdfghjkqvwxz", k=7)) for name in chosen}
    new = delivered(new, opaque, pick.sample(names, len(names)))
    tally = Counter(renames=len(opaque))
    for i, match in match_columns(old, new).items():
        is_right = new.columns[match.index].name == opaque.get(names[i], names[i])
        tally["proposed"] += is_right and names[i] in opaque
        tally["wrong, yellow" if match.basis in YELLOW else "wrong, green"] += not is_right
    return tally


def score_swaps(old, new, pick):
    """Swap or rotate the names of columns of one type, in place and in the old order of names."""
    names = [column.name for column in old.columns]
    types = defaultdict(list)
    for column in old.columns:
        types[column.type].append(column.name)
    tally = Counter(deliveries=1)
    tally["false stops"] += any(m.basis in STOPS for m in match_columns(old, new).values())
    for group in types.values():
        for size in (size for size in (2, 2, 2, 3) if size <= len(group)):
            chosen = pick.sample(group, size)
            to = dict(zip(chosen, chosen[1:] + chosen[:1], strict=True))
            back = {name: former for former, name in to.items()}
            orders = {"in place": names, "reordered": [back.get(name, name) for name in names]}
            tally["swaps"] += 1
            for way, order in orders.items():
                matches = match_columns(old, delivered(new, to, order))
                tally[f"stopped, {way}"] += any(m.basis in STOPS for m in matches.values())
    return tally


def measure_accuracy(title, tables):
    renames, swaps = defaultdict(Counter), defaultdict(Counter)
    for name in tables.split():
        pick = random.Random(name)
        for split, halves in splits(real_table(name)).items():
            old, new = (profile("t", rows, whole=rows.lazy()) for rows in halves)
            swaps[split].update(score_swaps(old, new, pick))
            for label, share in {"a third": 1 / 3, "all": 1}.items() if "more" not in split else ():
                for _ in range(3):
                    renames[f"{split}, {label} renamed"].update(
                        score_renames(old, new, share, pick)
                    )
    for subject, tallies in {"Renames": renames, "Swaps": swaps}.items():
        total = Counter()
        for tally in tallies.values():
            total.update(tally)
        rows = [
            [split, *map(t.__getitem__, total)] for split, t in (tallies | {"all": total}).items()
        ]
        print_table(f"{subject}, {title}", ["split", *total], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["tuning", "held-out", "speed"])
    parser.add_argument("--tables", type=int, default=2000)
    parser.add_argument("--columns", type=int, default=50)
    options = parser.parse_args()
    for part, tables in {"tuning": TUNING, "held-out": HELD_OUT}.items():
        if options.only in (None, part):
            measure_accuracy(f"{len(tables.split())} {part} tables", tables)
    if options.only in (None, "speed"):
        measure_speed(options)


def measure_speed(options):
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
