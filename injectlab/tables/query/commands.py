"""Reading a project's tables: by name, as pandas, or with SQL."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from copy import copy
from typing import TYPE_CHECKING, Annotated, Any

import polars as pl

from injectlab.arguments import Body, Names, Role, TableName, listed
from injectlab.errors import InputError, NotFoundError
from injectlab.previews import previewed
from injectlab.progress import collect
from injectlab.store.log.state import State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.attachments import Report
from injectlab.store.records.packages import Input
from injectlab.store.records.tables import Table
from injectlab.tables import sql as sql_engine
from injectlab.tables.columns import col, cols, require_columns
from injectlab.tables.listing import with_preview
from injectlab.tables.provenance import mark_query_result
from injectlab.tables.scan import note_read, scan

if TYPE_CHECKING:
    import pandas as pd

MAX_NESTING = 20


def table(project: OpenProject, /, name: TableName) -> pl.LazyFrame:
    """Get a snapshot of a table or a dataset as a LazyFrame. The same as `project[name]`.

    Args:
        name: The table or dataset.

    Returns:
        A LazyFrame. Later changes to the table do not affect it.

    Raises:
        NotFoundError: There is no such table or dataset, or its source has deleted it.
        StorageError: One of its files is missing or damaged.
    """
    return table_in(project, project.state(), name)


def table_in(project: OpenProject, state: State, name: str) -> pl.LazyFrame:
    """As `table`, for a caller that has read the project's state already."""
    if isinstance(name, str) and not state.get(Table, name):
        name = name.removeprefix("dataset.")  # As a workspace's model may spell it.
    frame = Frames(project, state)[name]
    found = state.get(Table, name)
    return with_preview(frame, project.realm, found, state) if found else previewed(frame)


def query(
    project: OpenProject, sql: Body, /, **parameters: Annotated[Any, Role.VALUE]
) -> pl.LazyFrame:
    """Plan a SQL query over the project's tables and datasets, all read from one snapshot.

    Args:
        sql: A SELECT in Polars' dialect. It cannot touch files.
        parameters: A value for each `:name` in the query.

    Returns:
        A LazyFrame. Call `.collect()` to run it.

    Raises:
        NotFoundError: The query names a table that the project does not have.
        InputError: The SQL is not one valid query, or a parameter has no value.

    Examples:
        >>> retail = realm.project("retail")
        >>> sql = "SELECT id FROM sales WHERE price > :least ORDER BY id"
        >>> retail.query(sql, least=2).collect().rows()
        [(1,), (2,)]
    """
    result = Frames(project, project.state()).query(sql, parameters)
    return mark_query_result(result)


def to_pandas(
    project: OpenProject,
    /,
    name: TableName,
    columns: Names | None = None,
    where: str | None = None,
) -> "pd.DataFrame":
    """Read a table, or just a part of it, into pandas.

    Args:
        name: The table or dataset.
        columns: The columns to read. By default, all.
        where: A SQL condition on the rows.

    Returns:
        A pandas DataFrame. Nested columns, and integers with nulls, use Arrow types.

    Raises:
        NotFoundError: There is no such table or column.
        InputError: The condition is not valid SQL, or pandas is not installed.
    """
    frame = table(project, name)
    if where:
        frame = sql_engine.where(frame, where)
    if columns is not None:
        require_columns(listed(columns), frame.collect_schema().names(), f'table "{name}"')
        frame = frame.select(cols(listed(columns)))
    return as_pandas(frame)


def as_pandas(frame: pl.LazyFrame) -> "pd.DataFrame":
    """Read a frame into pandas, with no value changed."""
    try:
        import pandas as pd
    except ImportError:
        raise InputError("pandas is not installed. Run: pip install pandas") from None
    return pd.DataFrame(
        {column.name: _to_pandas_series(column) for column in collect(frame).get_columns()}
    )


def _to_pandas_series(column: pl.Series) -> "pd.Series":
    """Convert one column. By default pandas makes integers with nulls floats, and loses digits."""
    import pandas as pd

    if "Int128" in str(column.dtype):  # Arrow has no such type.
        return pd.Series(column.to_list(), dtype=object)
    is_at_risk = column.dtype.is_nested() or (column.dtype.is_integer() and column.has_nulls())
    return column.alias("values").to_pandas(use_pyarrow_extension_array=is_at_risk)


class FrameSet(Mapping[str, pl.LazyFrame]):
    """Tables and datasets by name, each scanned when it is asked for.

    Attributes:
        where: Whose they are, for messages.
    """

    where: str
    _depth = 0

    @abstractmethod
    def table_names(self) -> list[str]: ...

    @abstractmethod
    def reports(self) -> list[Report]: ...

    @abstractmethod
    def report(self, name: str) -> Report: ...

    def __iter__(self) -> Iterator[str]:
        yield from self.table_names()
        yield from (report.name for report in self.reports() if report.dataset)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return name in set(self)

    def query(self, sql: str, parameters: Mapping[str, object]) -> pl.LazyFrame:
        return previewed(sql_engine.run_query(sql, self, parameters, where=self.where))

    def result(self, report: Report, parameters: Mapping[str, object]) -> pl.LazyFrame:
        """Plan a report's SQL over the tables and datasets that its names stand for here."""
        if self._depth > MAX_NESTING:
            raise InputError(
                f'Dataset "{report.name}" is built on itself, or on more than {MAX_NESTING} '
                "others in a row. Redefine it with %add_dataset."
            )
        inner = copy(self)
        inner._depth += 1
        frames = {own: inner[name] for own, name in (report.tables | report.needs).items()}
        for own, names in report.renamed.items():
            copies = (col(here).alias(name) for name, here in names.items())
            unused = pl.selectors.by_name(set(names.values()) - set(names))
            frames[own] = frames[own].with_columns(copies).drop(unused)
        return sql_engine.run_query(report.sql or "", frames, parameters, where=self.where)


class Frames(FrameSet):
    """The tables and datasets of one state of a project."""

    def __init__(self, project: OpenProject, state: State) -> None:
        self.project, self.state, self.where = project, state, str(project)

    def table_names(self) -> list[str]:
        return self.state.names(Table)

    def reports(self) -> list[Report]:
        return self.state.all(Report)

    def report(self, name: str) -> Report:
        return self.state.require(Report, name)

    def __getitem__(self, name: str) -> pl.LazyFrame:
        if not self.state.get(Table, name):
            if (report := self.state.get(Report, name)) and report.dataset:
                return self.result(report, {})
            for held in self.state.all(Input):
                if name in held.removed:
                    raise NotFoundError(
                        f'Table "{name}" of {held.ref} is gone: {held.removed[name]}. '
                        "Ask its owner, or %refresh if a newer version has it."
                    )
        found = self.state.require(Table, name)
        note_read(self.project, self.state, found)
        return scan(self.project, found)
