"""Profiles and diffs of TPC-H's lineitem, from Python and in the sidebar.

Run: python -m benchmarks.profiles [SCALE]
"""

import json
import sys
from functools import partial
from statistics import median
from threading import Event, Thread
from urllib.parse import urlencode
from urllib.request import urlopen

import duckdb
import polars as pl

import injectlab
from benchmarks.harness import milliseconds, peak_megabytes, print_table, race, scratch, tpch
from benchmarks.sidebar import TIMED
from tests.support.lab import chromium, jupyter_server, lab_page

RUNS = 3
KEY = ["l_orderkey", "l_linenumber"]
CLICK = """[...document.querySelectorAll('.injectlab-Disclosure')]
    .find(button => button.textContent.startsWith('%s')).click()"""


def fill(realm, scale):
    """`big` has lineitem, with one order changed in its second version. `wide` is 1,000 wide."""
    project = realm.project("source", create=True)
    project.load_table("lineitem", tpch(scale, "lineitem"), key=KEY)
    project.create_package("big")
    project.update_rows("lineitem", "l_orderkey = 7", l_tax="0")
    project.create_package("big")
    row = pl.int_range(10_000)
    columns = {f"c{n}": row * n / 3 if n % 2 else (row % 50).cast(pl.String) for n in range(1000)}
    project.load_table("wide", pl.select(**columns))
    project.create_package("wide", tables="wide")
    return project


def in_python(project):
    with duckdb.connect() as db:
        db.execute(project.duckdb_views())
        contenders = {
            "`profile_table`": lambda: project.profile_table("lineitem"),
            "`profile_table`, exact": lambda: project.profile_table("lineitem", exact=True),
            "DuckDB's `SUMMARIZE`": lambda: db.sql("SUMMARIZE lineitem").fetchall(),
            "`profile_table`, 1,000 columns": lambda: project.profile_table("wide"),
        }
        return race(contenders, RUNS).items()


def in_sidebar(lab):
    def unfolding(label, selector):
        """From a click until the result is painted. The part is left open."""
        lab.page.get_by_role("button", name=label).wait_for()
        times = []
        for run in range(RUNS):
            if run:
                lab.page.evaluate(TIMED, [CLICK % label, "body"])
            times.append(lab.page.evaluate(TIMED, [CLICK % label, selector]))
        return float(median(times))

    lab.command("injectlab:open-package", package="big")
    yield "sidebar: profile, first columns", unfolding("Profile", "[aria-label=Profile]")
    lab.page.get_by_role("button", name="Profile").click()
    yield "sidebar: profile", unfolding("Profile", "[aria-label=Profile] tr:nth-child(16)")
    yield "sidebar: diff", unfolding("Compare", "[aria-label=Differences]")
    yield "sidebar: changed rows", unfolding("Rows of", ".injectlab-Diff ins")
    lab.command("injectlab:open-package", package="wide")
    lab.page.get_by_role("heading", name="Columns of wide").wait_for()
    yield "sidebar: profile, 1,000 columns", unfolding("Profile", "[aria-label=Profile]")


def get(server, path, **query):
    with urlopen(f"{server.url}{path}?{urlencode(query | {'token': server.token})}") as response:
        return response.read()


def by_another_key(server, project):
    """The changed rows by a key that has to be checked, when few differ and when all do."""
    project.update_rows("lineitem", "true", l_tax="l_tax + 1")
    project.create_package("big", tables="lineitem")
    rows = partial(get, server, "injectlab/views/rows", table="lineitem", old="big@1")
    key = json.dumps([*KEY, "l_partkey"])
    for label, new in [
        ("changed rows by another key", "big@2"),
        ("the same, all changed", "big@3"),
    ]:
        yield f"server: {label}", milliseconds(partial(rows, new=new, key=key))


def slowest_answer(server):
    """How long Jupyter keeps other requests waiting while it computes a profile."""

    def profile():
        body = json.dumps({"arguments": {"table": "lineitem", "package": "big"}}).encode()
        urlopen(f"{server.url}injectlab/commands/profile_table?token={server.token}", body).close()
        done.set()

    done, waits = Event(), []
    Thread(target=profile).start()
    while not waits or not done.wait(0.02):
        waits.append(milliseconds(lambda: get(server, "api/status")))
    return max(waits)


def main():
    scale = float(sys.argv[1]) if sys.argv[1:] else 1
    with scratch() as folder:
        project = fill(injectlab.Realm(folder / "realm"), scale)
        rows = list(in_python(project))
        with (
            jupyter_server(folder) as server,
            chromium() as browser,
            lab_page(browser, server) as lab,
        ):
            rows += in_sidebar(lab)
            rows.append(("the slowest other request during a profile", slowest_answer(server)))
            rows += by_another_key(server, project)
            peak = peak_megabytes(server.pid)
    print_table(f"lineitem at scale {scale:g}", ["work", "ms"], rows)
    print(f"The server's memory peaked at {peak:,.0f} MB.")


if __name__ == "__main__":
    main()
