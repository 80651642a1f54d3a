"""Saved SQL: reports, templates, datasets and dashboards."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Annotated, Any, Literal

import msgspec
import polars as pl
from msgspec.structs import replace

from injectlab import display, previews
from injectlab.arguments import Body, Names, ReportName, ReportNames, Role, TableName, listed
from injectlab.errors import InputError, RefusedError, not_found
from injectlab.results import Outcome, Result, listing
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.attachments import Chart, Report
from injectlab.store.records.tables import Table
from injectlab.tables import sql as sql_engine
from injectlab.tables.columns import quote, require_columns
from injectlab.tables.query.charts import draw_chart
from injectlab.tables.query.commands import Frames, FrameSet
from injectlab.tables.query.joins import drop_own, put_own
from injectlab.wording import quoted


def add_report(
    project: OpenProject,
    /,
    name: ReportName,
    sql: Body,
    *,
    parameters: Mapping[str, Any] | None = None,
    chart: Literal["bar", "line", "point", "area"] | None = None,
    x: str | None = None,
    y: str | None = None,
    color: str | None = None,
    description: str | None = None,
) -> Outcome:
    """Save a query as a report or, if it has `:name` parameters, as a template.

    Args:
        name: The report.
        sql: A SELECT over the project's tables and datasets.
        parameters: Defaults for its parameters.
        chart: Draw the result in this way.
        x: The chart's horizontal column. By default, the result's first.
        y: The chart's vertical column. By default, the result's second.
        color: The column that colours the chart.
        description: What it shows.

    Returns:
        A summary that names the report and its parameters.

    Raises:
        NotFoundError: A table, a chart's column or a default's parameter does not exist.
        InputError: The SQL or the chart is not valid.
        RefusedError: A package brought a report of that name.
    """
    if (x or y or color) and not chart:
        raise InputError('x, y and color describe a chart. Add chart="bar", or leave them out.')

    def edit(draft: Draft) -> Outcome:
        report, columns = _plan_report(draft, name, sql, parameters or {})
        drawn = _chart(chart, x, y, color, columns) if chart else None
        report = replace(report, chart=drawn, description=description)
        put_own(draft, report)
        takes = f", which takes {quoted(report.parameters)}" if report.parameters else ""
        return Outcome(f'Saved {report.form} "{name}"{takes}.')

    return project.change(edit)


def add_dataset(
    project: OpenProject,
    /,
    name: ReportName,
    table: TableName,
    where: Body,
    *,
    columns: Names | None = None,
    description: str | None = None,
) -> Outcome:
    """Save a selection of rows, which can then be queried by name as if it were a table.

    Args:
        name: The dataset.
        table: The table or dataset to select from.
        where: A SQL condition on its rows.
        columns: The columns to keep. By default, all.
        description: What it holds.

    Returns:
        A one-line confirmation.

    Raises:
        NotFoundError: There is no such table or dataset.
        InputError: The condition is not valid or has parameters, or the dataset would be built on
            itself.
        RefusedError: A table or an injected report has that name.
    """
    if sql_engine.outline_expression(where).parameters:
        raise InputError("A dataset takes no parameters. Save a template with %add_report.")
    chosen = ", ".join(map(quote, listed(columns))) or "*"
    sql = f"SELECT {chosen} FROM {quote(table)} WHERE {where.strip()}"

    def edit(draft: Draft) -> Outcome:
        if name.casefold() in map(str.casefold, draft.names(Table)):
            raise RefusedError(f'There is a table "{name}". Give the dataset another name.')
        report = replace(
            _plan_report(draft, name, sql, {})[0], dataset=True, description=description
        )
        put_own(draft, report)
        Frames(project, draft)[name]  # Refuses one that is built on itself.
        return Outcome(f'Saved dataset "{name}".')

    return project.change(edit)


def add_dashboard(
    project: OpenProject,
    /,
    name: ReportName,
    reports: ReportNames,
    *,
    description: str | None = None,
) -> Outcome:
    """Name a group of reports, which `report` then shows as one dashboard.

    Args:
        name: The dashboard.
        reports: Its reports, templates and datasets, in order.
        description: What it shows.

    Returns:
        A summary that names the dashboard's reports.

    Raises:
        NotFoundError: There is no such report.
        InputError: No report is given, or one of them is a dashboard.
        RefusedError: A package brought a report of that name.
    """

    def edit(draft: Draft) -> Outcome:
        members = [draft.require(Report, member) for member in listed(reports)]
        if not members or any(member.sql is None or member.name == name for member in members):
            raise InputError("A dashboard needs at least one report, and holds no dashboard.")
        needs = {member.name: member.name for member in members}
        put_own(draft, Report(name, description=description, needs=needs))
        return Outcome(f'Saved dashboard "{name}" of {quoted(needs)}.')

    return project.change(edit)


def report(
    project: OpenProject, name: ReportName, /, **parameters: Annotated[Any, Role.VALUE]
) -> "pl.LazyFrame | Dashboard":
    """Run a report: a LazyFrame that a notebook shows as its chart or its rows, or a dashboard.

    Args:
        name: The report, template, dataset or dashboard.
        parameters: A value for each of its parameters. They are bound, never pasted in as text.

    Returns:
        A LazyFrame, or for a dashboard a mapping from each report's name to its LazyFrame.

    Raises:
        NotFoundError: There is no such report or parameter.
        InputError: A parameter has no value, or the SQL no longer runs.
    """
    return run_report(Frames(project, project.state()), name, parameters)


def run_report(
    frames: FrameSet, name: str, parameters: Mapping[str, Any]
) -> "pl.LazyFrame | Dashboard":
    found = frames.report(name)
    members = [found] if found.sql else list(map(frames.report, found.needs.values()))
    known = {parameter for member in members for parameter in member.parameters}
    for given in parameters.keys() - known:
        raise not_found("parameter", given, known, where=f'report "{name}"')
    results = {m.name: _result(frames, m, parameters) for m in members}
    return results[name] if found.sql else Dashboard(found, results)


def reports(project: OpenProject, /) -> pl.DataFrame:
    """List the project's reports, templates, datasets and dashboards.

    Returns:
        One row for each, with its kind, origin, SQL, parameters and the tables that it uses.
    """
    rows = [
        (
            *(saved.name, saved.form, "injected" if saved.package else "local", saved.package),
            *(saved.chart and saved.chart.mark, saved.description, saved.sql),
            list(saved.parameters),
            [*saved.tables.values(), *saved.needs.values()],
        )
        for saved in project.state().all(Report)
    ]
    texts = ["name", "kind", "origin", "package", "chart", "description", "sql"]
    lists = dict.fromkeys(["parameters", "uses"], pl.List(pl.String))
    return listing(rows, {**dict.fromkeys(texts, pl.String), **lists})


def drop_report(project: OpenProject, /, name: ReportName) -> Outcome:
    """Remove a report, template, dataset or dashboard of the project's own.

    Args:
        name: The report.

    Returns:
        A one-line confirmation.

    Raises:
        NotFoundError: There is no such report.
        RefusedError: A package brought it, or another report is built on it.
    """
    return project.change(lambda draft: drop_own(draft, Report, name))


class Dashboard(Mapping[str, pl.LazyFrame], Result):
    """The results of a group of reports, by name, all read from one snapshot."""

    def __init__(self, saved: Report, results: dict[str, pl.LazyFrame]) -> None:
        self._saved, self._results = saved, results

    def __getitem__(self, name: str) -> pl.LazyFrame:
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return "Dashboard " + "\n\n".join(panel["text/plain"] for panel in self.panels())

    def panels(self) -> list[display.Bundle]:
        """What a notebook shows: the title, then each report in order."""
        title = display.heading(self._saved.name, self._saved.description)
        return [title, *map(previews.draw, self.values())]

    def as_json(self) -> dict[str, pl.LazyFrame]:
        return self._results


def _plan_report(
    draft: Draft, name: str, sql: str, defaults: Mapping[str, Any]
) -> tuple[Report, list[str] | None]:
    """Check that the query runs. Return the report, and its columns if they are known yet."""
    outline, frames = sql_engine.outline_query(sql), Frames(draft.project, draft)
    for given in defaults.keys() - set(outline.parameters):
        raise not_found("parameter", given, outline.parameters, where="the query")
    used = {own: sql_engine.resolve_table(own, list(frames), draft.where) for own in outline.tables}
    tables = {own: table for own, here in used.items() if (table := draft.get(Table, here))}
    saved = Report(
        name,
        sql.strip(),
        _as_stored({parameter: defaults.get(parameter) for parameter in outline.parameters}),
        tables={own: table.name for own, table in tables.items()},
        columns={own: outline.columns_of(own, table.names) for own, table in tables.items()},
        needs={own: here for own, here in used.items() if own not in tables},
    )
    try:
        return saved, frames.result(saved, saved.parameters).collect_schema().names()
    except InputError as error:
        # A null stands in for a parameter with no default, and not every place takes one.
        if None not in saved.parameters.values() or "unable to find column" in str(error):
            raise
        return saved, None


def _as_stored(defaults: dict[str, Any]) -> dict[str, Any]:
    try:
        return msgspec.json.decode(msgspec.json.encode(defaults), type=dict[str, Any])
    except TypeError as error:
        raise InputError(f"A default must be text, a number or a date. {error}.") from None


def _chart(
    mark: str, x: str | None, y: str | None, color: str | None, columns: list[str] | None
) -> Chart:
    free = [name for name in columns or () if name not in (x, y, color)]
    axes = {axis: name or (free and free.pop(0)) for axis, name in {"x": x, "y": y}.items()}
    try:
        chart = msgspec.convert({"mark": mark, "color": color, **axes}, Chart)
    except msgspec.ValidationError:
        raise InputError(
            'A chart is "bar", "line", "point" or "area", of two columns. Name them with x and y.'
        ) from None
    if columns is not None:
        require_columns(filter(None, [chart.x, chart.y, color]), columns, "the report's result")
    return chart


def _result(frames: FrameSet, saved: Report, given: Mapping[str, Any]) -> pl.LazyFrame:
    if lacking := [
        n for n, default in saved.parameters.items() if default is None and n not in given
    ]:
        raise InputError(
            f'Report "{saved.name}" needs a value for {quoted(lacking)}. Give it as {lacking[0]}=….'
        )
    frame = frames.result(saved, saved.parameters | dict(given))
    card = display.Card(saved.name, tuple(filter(None, [saved.description])))
    draw = partial(draw_chart, chart=saved.chart) if saved.chart else display.draw_first
    return previews.previewed(frame, lambda: card, draw)
