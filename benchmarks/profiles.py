"""Profiles and diffs of TPC-H's lineitem, from Python and in the sidebar.

Run: python -m benchmarks.profiles [SCALE]
"""

import sys
from statistics import median
from threading import Event, Thread
from urllib.request import urlopen

import duckdb
import polars as pl

import injectlab
from benchmarks.harness import milliseconds, print_table, race, scratch, tpch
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
    yield "sidebar: profile", unfolding("Profile", "[aria-label=Profile]")
    yield "sidebar: diff", unfolding("Compare", "[aria-label=Differences]")
    yield "sidebar: changed rows", unfolding("Rows of", ".injectlab-Diff ins")
    lab.command("injectlab:open-package", package="wide")
    lab.page.get_by_role("heading", name="Columns of wide").wait_for()
    yield "sidebar: profile, 1,000 columns", unfolding("Profile", "[aria-label=Profile]")


def slowest_answer(server):
    """How long Jupyter keeps other requests waiting while it computes a profile."""

    def get(path):
        with urlopen(f"{server.url}{path}token={server.token}") as response:
            return response.read()

    done, waits = Event(), []
    Thread(
        target=lambda: (get("injectlab/views/profile?package=big&table=lineitem&"), done.set())
    ).start()
    while not waits or not done.wait(0.02):
        waits.append(milliseconds(lambda: get("api/status?")))
    return max(waits)


def main():
    scale = float(sys.argv[1]) if sys.argv[1:] else 1
    with scratch() as folder:
        rows = list(in_python(fill(injectlab.Realm(folder / "realm"), scale)))
        with (
            jupyter_server(folder) as server,
            chromium() as browser,
            lab_page(browser, server) as lab,
        ):
            rows += in_sidebar(lab)
            rows.append(("the slowest other request during a profile", slowest_answer(server)))
    print_table(f"lineitem at scale {scale:g}", ["work", "ms"], rows)


if __name__ == "__main__":
    main()
