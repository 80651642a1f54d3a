"""The command that profiles a table."""

from threading import Event

import polars as pl

from injectlab.arguments import Names, TableName, listed
from injectlab.failures import explained
from injectlab.progress import interruptible, progress
from injectlab.store.log.transactions import OpenProject
from injectlab.tables.columns import cols, require_columns
from injectlab.tables.profiling.measure import measure
from injectlab.tables.profiling.profile import Profile
from injectlab.tables.query.commands import table as read_table


def profile_table(
    project: OpenProject, /, table: TableName, columns: Names | None = None, *, exact: bool = False
) -> Profile:
    """Profile a table's columns: nulls, distinct values, range, and a histogram or common values.

    It reads every row, and stores nothing.

    Args:
        table: A table or a dataset.
        columns: The columns to profile. By default, all.
        exact: Count distinct values exactly, which takes memory for each. Otherwise more than
            about a million are estimated, and marked so.

    Returns:
        A profile. `profile["price"]` has one column's figures.

    Raises:
        NotFoundError: There is no such table or column.

    Examples:
        >>> qty = realm.project("retail").profile_table("sales")["qty"]
        >>> qty.nulls, qty.approximate
        (0, False)
    """
    return profile_frame(table, read_table(project, table), columns, exact=exact)


def profile_frame(name: str, frame: pl.LazyFrame, columns: Names | None, *, exact: bool) -> Profile:
    if chosen := listed(columns):
        require_columns(chosen, frame.collect_schema().names(), f'table "{name}"')
        frame = frame.select(cols(chosen))

    def work(stopped: Event) -> Profile:
        rows, measured = frame.select(pl.len()).collect().item(), []
        with progress("Profiling", unit="columns", total=len(frame.collect_schema())) as advance:
            for column in measure(frame, rows, exact=exact):
                if stopped.is_set():
                    raise KeyboardInterrupt
                measured.append(column)
                advance(1)
        return Profile(name, rows, tuple(measured))

    with explained(f'Table "{name}" cannot be profiled', "Check that it can be read."):
        return interruptible(work)
