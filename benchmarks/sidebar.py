"""The sidebar on a large realm, in a real JupyterLab in Chromium.

Run: python -m benchmarks.sidebar [--packages 1000] [--projects 50]
"""

import argparse
import json
import statistics
import time

import polars as pl
import psutil

import injectlab
from benchmarks.harness import print_table, scratch
from tests.support.lab import chromium, jupyter_server, lab_page

ROUNDS = 3
IDLE_SECONDS = 15

# Milliseconds from an action until a frame has been painted in which the selector matches.
TIMED = """async ([action, selector]) => {
    const frame = () => new Promise(requestAnimationFrame);
    const start = performance.now();
    eval(action);
    do await frame(); while (!document.querySelector(selector));
    await new Promise(setTimeout);
    return performance.now() - start;
}"""
TYPE = """{
    const box = document.querySelector('#injectlab-packages .jp-FilterBox');
    box.value = %s;
    box.dispatchEvent(new Event('input', {bubbles: true}));
}"""
FIRST_ROW = "#injectlab-packages [role=treeitem]:first-child"


def fill(realm, packages, projects):
    """Each package has a table of its own, with 20 columns, and one consumer."""
    rows = pl.DataFrame({f"column_{n}": range(100) for n in range(19)})
    opened = [realm.project(f"project_{n}", create=True) for n in range(projects)]
    for start, source in enumerate(opened):
        with source.transaction():
            for n in range(start, packages, projects):
                source.load_table(f"table_{n}", rows.with_columns(pl.lit(n).alias(f"only_{n}_")))
                source.create_package(f"package_{n}", tables=f"table_{n}")
    for start in range(projects):
        with opened[start - 1].transaction() as consumer:
            for n in range(start, packages, projects):
                consumer.inject(f"package_{n}")
    return opened[0]


def measure(lab, project, packages):
    page = lab.page

    def timed(action, selector):
        return page.evaluate(TIMED, [action, selector])

    def first_drawing():
        page.evaluate("jupyterapp.shell.activateById('filebrowser')")
        page.goto(f"{lab.server.url}lab?reset")
        lab.wait_until_restored()
        page.wait_for_timeout(2000)
        return timed("jupyterapp.commands.execute('injectlab:show')", FIRST_ROW)

    def searching(text, number):
        timed(TYPE % "''", f"{FIRST_ROW}[data-package=package_0]")
        return timed(TYPE % json.dumps(text), f"{FIRST_ROW}[data-package=package_{number}]")

    def appearing(name):
        project.create_package(name, tables="table_0")
        return timed("", f"[data-package={name}]")

    last = range(packages - ROUNDS, packages)
    yield "draw the list, on a server that has read nothing", [first_drawing()]
    yield "draw the list, in a new page", [first_drawing() for _ in range(ROUNDS)]
    yield "filter by name", [searching(f"package_{n}", n) for n in last]
    yield "search columns", [searching(f"only_{n}_", n) for n in last]
    timed(TYPE % "''", FIRST_ROW)
    yield "a new package appears", [appearing(f"a_new_{n}") for n in range(ROUNDS)]
    yield "draw the lineage", [timed("jupyterapp.commands.execute('injectlab:lineage')", ".node")]


def idle_share(lab):
    """The share of one core that the server uses while the sidebar is open and nothing happens."""
    server = psutil.Process(lab.server.pid)
    before, started = sum(server.cpu_times()[:2]), time.monotonic()
    lab.page.wait_for_timeout(IDLE_SECONDS * 1000)
    return (sum(server.cpu_times()[:2]) - before) / (time.monotonic() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packages", type=int, default=1000)
    parser.add_argument("--projects", type=int, default=50)
    options = parser.parse_args()
    with scratch() as folder:
        project = fill(injectlab.Realm(folder / "realm"), options.packages, options.projects)
        with (
            jupyter_server(folder) as server,
            chromium() as browser,
            lab_page(browser, server) as lab,
        ):
            times = measure(lab, project, options.packages)
            rows = [(what, statistics.median(taken), max(taken)) for what, taken in times]
            title = f"The sidebar with {options.packages:,} packages"
            print_table(title, ["work", "median (ms)", "slowest (ms)"], rows)
            lab.command("application:close-all")
            print(f"\nWhile the sidebar is idle, the server uses {idle_share(lab):.1%} of a core.")


if __name__ == "__main__":
    main()
