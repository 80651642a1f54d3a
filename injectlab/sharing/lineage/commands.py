"""The `deps` command: a project's dependencies as a tree or as a graph."""

from dataclasses import astuple

import polars as pl

from injectlab import display
from injectlab.results import listing
from injectlab.sharing.inject.dependencies import Dependency, dependencies
from injectlab.sharing.lineage.draw import as_html, as_text
from injectlab.sharing.lineage.trace import trace
from injectlab.store.backends.request_cache import request_scope
from injectlab.store.log.transactions import OpenProject

_COLUMNS = {
    **dict.fromkeys(Dependency.__dataclass_fields__, pl.String),
    **dict.fromkeys(["version", "latest", "depth"], pl.Int64),
    **dict.fromkeys(["changed", "follow"], pl.Boolean),
}


def deps(project: OpenProject, /, changed: bool = False, *, graph: bool = False) -> pl.DataFrame:
    """List what this project was built from, as a tree through compound packages.

    A package has changed if it has a newer version with other content, was deleted or is not
    online. A workbook has changed if it is missing or has another size or time stamp. A linked
    table has changed if its files have, or if its Delta or Iceberg table has a newer version.

    Args:
        changed: List only those that have changed.
        graph: Show it in a notebook as a graph, with what lies downstream of the project too.

    Returns:
        One row per dependency, with the pinned and latest versions, the status, and whether and why
        it has changed.

    Examples:
        >>> _ = forecast.inject("retail_core")
        >>> forecast.deps().select("name", "version", "status", "changed").rows()
        [('retail_core', 1, 'online', False)]
    """
    found = dependencies(project.realm, project.state(), tree=True)
    frame = listing((astuple(d) for d in found if d.changed or not changed), _COLUMNS)
    if graph:
        return display.shown_as(frame, lambda: _draw_graph(project))
    return display.shown_as(frame, lambda: _draw_tree(frame))


def _draw_graph(project: OpenProject) -> display.Bundle:
    """Draw the project, with all that lies upstream and downstream of it."""
    with request_scope():
        graph = trace(project.realm).around(project.ref.id)
    return {"text/plain": as_text(graph), "text/html": as_html(graph)}


def _draw_tree(frame: pl.DataFrame) -> display.Bundle:
    names = [
        "   " * (depth - 1) + "└─ " + name if depth else name
        for name, depth in zip(frame["name"], frame["depth"], strict=True)
    ]
    rows = frame.with_columns(name=pl.Series(names, dtype=pl.String)).drop("depth", "through")
    return display.draw(rows, display.Card(), types=False)
