"""Stored checks, which gate publishing."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from injectlab.arguments import Names, TableName, listed
from injectlab.errors import InjectlabError, InputError
from injectlab.failures import explained
from injectlab.results import Outcome, listing
from injectlab.store.records.attachments import Join
from injectlab.store.records.base import fingerprint
from injectlab.store.records.checks import Check
from injectlab.store.records.tables import Table
from injectlab.store.state import State
from injectlab.store.transactions import Draft, OpenProject
from injectlab.tables import joins, keys, sql
from injectlab.tables.columns import cols, require_columns
from injectlab.tables.scanning import scan
from injectlab.wording import count


def add_check(
    project: OpenProject,
    /,
    table: TableName,
    *,
    unique: Names | None = None,
    not_null: Names | None = None,
    condition: str | None = None,
    row_count: bool = False,
    join: str | None = None,
    tolerance: float = 0.0,
    name: str | None = None,
) -> Outcome:
    """Store a check that a table must pass before a new version of it is published.

    Give one rule. Checks outlast a rebuild.

    Args:
        table: The table.
        unique: Columns whose values, together, no two rows share.
        not_null: Columns in which no row is null.
        condition: SQL that is true for every row. A row for which it is null fails.
        row_count: The number of rows stays within the tolerance of the previous version's.
        join: A join by which every row finds a match.
        tolerance: The share of the rows, from 0 to 1, that may be at fault.
        name: A name for it. By default, one made from the rule.
    """
    candidates = [
        (unique, Check("", table, "unique", listed(unique))),
        (not_null, Check("", table, "not_null", listed(not_null))),
        (condition, Check("", table, "condition", listed(condition))),
        (row_count, Check("", table, "row_count")),
        (join, Check("", table, "join", listed(join))),
    ]
    if len(rules := [check for given, check in candidates if given]) != 1:
        raise InputError("Give exactly one of unique, not_null, condition, row_count and join.")
    if not (tolerance >= 0 and (row_count or tolerance <= 1)):
        raise InputError(f"A tolerance of {tolerance} is not a share. For 5%, write 0.05.")
    rule, subject = rules[0].rule, rules[0].subject
    words = [fingerprint(subject)[:6]] if condition else subject
    name = name or re.sub(r"[^\w-]+", "_", "_".join([table, rule, *words]))[:200]
    check = Check(name, table, rule, subject, float(tolerance))

    def edit(draft: Draft) -> Outcome:
        fault = _fault(project, draft, check, None)
        draft.put(check)
        return Outcome(f'Saved check "{name}".', [f"It fails now: {fault}."] if fault else [])

    return project.change(edit)


def checks(project: OpenProject, /) -> pl.DataFrame:
    """List the stored checks. `create_package` with a dry run tries them."""
    rows = [
        (check.name, check.table, check.rule, ", ".join(check.subject), check.tolerance)
        for check in project.state().all(Check)
    ]
    texts = dict.fromkeys(["name", "table", "rule", "subject"], pl.String)
    return listing(rows, {**texts, "tolerance": pl.Float64})


def drop_check(project: OpenProject, /, name: str) -> Outcome:
    """Remove a stored check.

    Args:
        name: The check.
    """
    project.change(lambda draft: draft.remove(Check, draft.require(Check, name).name))
    return Outcome(f'Dropped check "{name}".')


def failures(draft: Draft, chosen: Iterable[Check], previous: Sequence[Table]) -> list[str]:
    """A line for each check that fails, or cannot be run. `previous` is the last version."""
    rows_before = {table.name: table.rows for table in previous}
    lines = []
    for check in chosen:
        try:
            fault = _fault(draft.project, draft, check, rows_before.get(check.table))
        except InjectlabError as error:
            fault = f"it cannot be run. {str(error).rstrip('.')}"
        if fault:
            lines.append(f'Check "{check.name}" of "{check.table}" fails: {fault}.')
    return lines


def _fault(project: OpenProject, state: State, check: Check, before: int | None) -> str | None:
    table = state.require(Table, check.table)
    allowed = f"where {check.tolerance * 100:g}% is allowed"
    if check.rule == "row_count":
        if before is None or abs(table.rows - before) <= check.tolerance * before:
            return None
        return f"it has {count(table.rows, 'row')} after {before:,}, {allowed}"
    with explained(f'Check "{check.name}" cannot be run', "Correct it with %add_check."):
        bad, what = _bad_rows(project, state, table, check)
    if bad <= check.tolerance * table.rows:
        return None
    return f"{bad:,} of {count(table.rows, 'row')} ({bad / table.rows:.2%}) {what}, {allowed}"


def _bad_rows(project: OpenProject, state: State, table: Table, check: Check) -> tuple[int, str]:
    frame, subject = scan(project, table), check.subject
    if check.rule == "join":
        join = state.require(Join, subject[0])
        if not (sides := [side for side, name in join.tables.items() if name == table.name]):
            raise InputError(f'Join "{join.name}" is not one of "{table.name}". See %joins.')
        rows, example = joins.unmatched(project, state, join, sides[0])
        return rows, f"find no match, such as {example}"
    if check.rule == "condition":
        good = sql.where(frame, subject[0]).select(pl.len()).collect().item()
        return table.rows - good, f"do not meet {subject[0]}"
    require_columns(subject, table.names, f'table "{table.name}"')
    names = ", ".join(subject)
    if check.rule == "not_null":
        return frame.select(
            keys.has_null(subject).sum()
        ).collect().item(), f"have a null in {names}"
    distinct = frame.select(cols(subject)).unique().select(pl.len()).collect().item()
    return table.rows - distinct, f"repeat an earlier row's {names}"
