"""Stored checks, which gate publishing."""

import re
from collections.abc import Iterable, Mapping, Sequence

import polars as pl
from msgspec.structs import replace

from injectlab.arguments import Names, TableName, listed
from injectlab.errors import InjectlabError, InputError
from injectlab.failures import explained
from injectlab.results import Outcome, listing
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.attachments import Join
from injectlab.store.records.base import fingerprint
from injectlab.store.records.checks import Check
from injectlab.store.records.packages import Output
from injectlab.store.records.tables import Table
from injectlab.tables import keys, sql
from injectlab.tables.columns import cols, require_columns
from injectlab.tables.query import joins
from injectlab.tables.scan import scan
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

    Give one rule. Checks are kept when the table is dropped and built again.

    Args:
        table: The table.
        unique: Columns whose values, together, no two rows share.
        not_null: Columns in which no row is null.
        condition: SQL that is true for every row. A row for which it is null fails.
        row_count: The number of rows stays within the tolerance of the previous version's.
        join: A join by which every row finds a match.
        tolerance: The share of the rows, from 0 to 1, that may break the rule.
        name: A name for it. By default, one made from the rule.

    Returns:
        A summary with the check's name, and a note if the check fails now.

    Raises:
        NotFoundError: There is no such table, column or join.
        InputError: Not exactly one rule is given, or the condition or tolerance is not valid.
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

    def edit(draft: Draft) -> Outcome:
        check = replace(
            rules[0], name=name or _name_for(draft, rules[0]), tolerance=float(tolerance)
        )
        fault = _fault(project, draft, check, None)
        draft.put(check)
        return Outcome(f'Saved check "{check.name}".', [f"It fails now: {fault}."] if fault else [])

    return project.change(edit)


def checks(project: OpenProject, /) -> pl.DataFrame:
    """List the stored checks. `create_package` with a dry run tries them.

    Returns:
        One row per check, with its table, rule, subject and tolerance.
    """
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

    Returns:
        A one-line confirmation.

    Raises:
        NotFoundError: There is no such check.
    """
    project.change(lambda draft: draft.remove(Check, draft.require(Check, name).name))
    return Outcome(f'Dropped check "{name}".')


def failures(draft: Draft, chosen: Iterable[Check], previous: Sequence[Table]) -> list[str]:
    """A line for each check that fails, or cannot be run. `previous` is the last version."""
    rows_before = _rows_before(draft, previous)
    lines = []
    for check in chosen:
        try:
            fault = _fault(draft.project, draft, check, rows_before.get(check.table))
        except InjectlabError as error:
            fault = f"it cannot be run. {str(error).rstrip('.')}"
        if fault:
            lines.append(f'Check "{check.name}" of "{check.table}" fails: {fault}.')
    return lines


def move_checks(state: State, names: Mapping[str, str]) -> None:
    """Give checks the new names of their tables.

    A notebook that adds a check and then renames its table adds a numbered copy on each later run.
    That copy takes the place of the first.
    """
    for check in [check for check in state.all(Check) if check.table in names]:
        moved = replace(check, table=names[check.table])
        first = state.get(Check, re.sub(r"_\d+$", "", check.name))
        if first and first.table not in names and _is_same_rule(first, moved):
            state.remove(Check, check.name)
            moved = replace(moved, name=first.name)
        state.put(moved)


def _name_for(state: State, check: Check) -> str:
    """A name made from the rule. It is numbered if another rule has it, as after a rename."""
    words = [fingerprint(check.subject)[:6]] if check.rule == "condition" else check.subject
    name = stem = re.sub(r"[^\w-]+", "_", "_".join([check.table, check.rule, *words]))[:200]
    number = 1
    while (other := state.get(Check, name)) and not _is_same_rule(other, check):
        number += 1
        name = f"{stem[:190]}_{number}"
    return name


def _is_same_rule(one: Check, other: Check) -> bool:
    return (one.table, one.rule, one.subject) == (other.table, other.rule, other.subject)


def _rows_before(state: State, previous: Sequence[Table]) -> dict[str, int]:
    """The rows of each table in a version, by its present name. A rebuilt table has a new id."""
    present = {table.id: table.name for table in state.all(Table)}
    last = {id_: was.name for output in state.all(Output) for id_, was in output.published.items()}
    rebuilt = {last.get(t.id, t.name): t.rows for t in previous if t.id not in present}
    return rebuilt | {present[t.id]: t.rows for t in previous if t.id in present}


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
        nulls = frame.select(keys.has_null(subject).sum()).collect().item()
        return nulls, f"have a null in {names}"
    distinct = frame.select(cols(subject)).unique().select(pl.len()).collect().item()
    return table.rows - distinct, f"repeat an earlier row's {names}"
