"""Which joins, reports and other attachments go along with a set of tables."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from injectlab.errors import RefusedError
from injectlab.store.log.state import State
from injectlab.store.records.attachments import Attachment, Report
from injectlab.store.records.packages import Input
from injectlab.store.records.tables import Table
from injectlab.tables.rename import with_renamed_columns
from injectlab.wording import quoted

A = TypeVar("A", bound=Attachment)


def missing_dependency(item: Attachment, columns: Mapping[str, Collection[str]]) -> str | None:
    """Describe the first table or columns that `item` needs and `columns` lacks, if any."""
    for own, table in item.tables.items():
        if table not in columns:
            return f'table "{table}"'
        if missing := [name for name in item.columns_here(own) if name not in columns[table]]:
            return f'column {quoted(missing)} of table "{table}"'
    return None


def partition_by_satisfied(
    items: Iterable[Attachment], tables: Iterable[Table]
) -> tuple[list[Attachment], dict[tuple[str, str], str]]:
    """Return the items that work with these tables, and what each of the others lacks."""
    columns = {table.name: set(table.names) for table in tables}
    whole = {(item.kind, item.name): item for item in items}
    lacking: dict[tuple[str, str], str] = {}

    def fault(item: Attachment) -> str | None:
        for name in item.needs.values():
            if (item.kind, name) not in whole:
                return lacking.get((item.kind, name), f'{item.kind} "{name}"')
        return missing_dependency(item, columns)

    while found := {key: cause for key, item in whole.items() if (cause := fault(item))}:
        lacking |= found
        whole = {key: item for key, item in whole.items() if key not in found}
    return list(whole.values()), lacking


def choose_reports(items: Sequence[Attachment], names: Iterable[str] | None) -> list[Attachment]:
    """Leave out the reports other than `names` and those that they need. None is all."""
    if names is None:
        return list(items)
    reports = {item.name: item for item in items if isinstance(item, Report)}
    chosen, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) in reports and name not in chosen:
            chosen.add(name)
            pending += reports[name].needs.values()
    return [item for item in items if not isinstance(item, Report) or item.name in chosen]


def tables_behind(state: State, name: str) -> list[Table]:
    """The table of this name, or else those that the saved dataset of this name reads."""
    names, tables = [name], []
    for each in names:  # As in a query, a table hides a dataset of its name.
        if table := state.get(Table, each):
            tables.append(table)
        elif report := state.get(Report, each):
            names += [n for n in (report.tables | report.needs).values() if n not in names]
    return tables


def tables_from(state: State, package: str) -> list[Table]:
    """The project's tables that it injected from a package."""
    linked = ((table, table.via[0]) for table in state.all(Table) if table.via)
    return [table for table, link in linked if link.package.name == package and not link.staged]


def bring_attachments(state: State, held: Input, offered: Sequence[Attachment]) -> None:
    """Replace the project's attachments from a package with the `offered` ones that can work."""
    tables = tables_from(state, held.name)
    tables.sort(key=lambda table: table.name == held.prefix + table.via[0].table_name)
    here = {table.via[0].table_name: table for table in tables}
    arriving = [
        _rebind(item, held, here)
        for item in choose_reports(offered, held.reports)
        if here.keys() >= set(item.tables.values())
    ]
    for item in state.attachments():
        if item.package == held.name:
            state.remove(type(item), item.name)
    for item in partition_by_satisfied(arriving, tables)[0]:
        if state.get(type(item), item.name):
            raise RefusedError(
                f'{held.ref} brings the {item.kind} "{item.name}", and this project has one of '
                "that name. Nothing was changed. Inject with a prefix, or remove yours."
            )
        state.put(item)


def prune_attachments(state: State) -> None:
    """Remove injected attachments whose tables have gone. The project's own ones stay."""
    injected = [item for item in state.attachments() if item.package]
    tables = [table for table in state.all(Table) if table.package]
    whole, _ = partition_by_satisfied(injected, tables)
    for item in injected:
        if item not in whole:
            state.remove(type(item), item.name)


def _rebind(item: A, held: Input, here: Mapping[str, Table]) -> A:
    for name in set(item.tables.values()):
        item = with_renamed_columns(item, name, here[name].aliases)
    return replace(
        item,
        name=held.prefix + item.name,
        tables={own: here[name].name for own, name in item.tables.items()},
        needs={own: held.prefix + name for own, name in item.needs.items()},
        package=held.name,
    )
