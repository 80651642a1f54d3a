"""Declaring how two tables relate."""

import re
from collections.abc import Mapping, Sequence
from typing import get_args

import polars as pl

from injectlab.arguments import Names, TableName, listed
from injectlab.errors import InputError, RefusedError
from injectlab.failures import explained
from injectlab.results import Outcome, listing
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.attachments import Attachment, Cardinality, Join
from injectlab.store.records.tables import Table
from injectlab.tables import keys
from injectlab.tables.columns import col, cols, require_columns
from injectlab.tables.scan import scan
from injectlab.wording import count, quoted

SIDES = ("left", "right")


def add_join(
    project: OpenProject,
    /,
    left: TableName,
    right: TableName,
    on: Names | Mapping[str, str],
    *,
    cardinality: Cardinality | None = None,
    name: str | None = None,
) -> Outcome:
    """Declare that two tables relate, check it, and count the rows that find no match.

    A join is published with every package that has both its tables, and `select` follows it.

    Args:
        left: A local or injected table, usually the one with many rows for each key.
        right: A local or injected table.
        on: Columns of both, or for each column of the left one its match in the right one.
        cardinality: What must hold. By default, that one side has each key only once.
        name: A name for it. By default, one made from the tables and columns.

    Returns:
        A summary with the join's name and cardinality, and notes on unmatched rows.

    Raises:
        NotFoundError: There is no such table or column.
        InputError: The data breaks the cardinality, or the columns' types cannot be compared.
        RefusedError: A package brought a join of that name.
    """
    pairs = dict(on) if isinstance(on, Mapping) else {column: column for column in listed(on)}
    if not pairs or left == right:
        raise InputError("A join needs two different tables, and columns named with on=.")
    if cardinality not in (None, *get_args(Cardinality)):
        raise InputError(f"{cardinality!r} is not one of {quoted(get_args(Cardinality))}.")
    name = name or re.sub(r"[^\w-]+", "_", "_".join([left, *pairs, right]))[:200]

    def declare(kind: Cardinality) -> Join:
        columns = {"left": tuple(pairs), "right": tuple(pairs.values())}
        return Join(name, kind, tables={"left": left, "right": right}, columns=columns)

    def edit(draft: Draft) -> Outcome:
        join = declare(cardinality or "many_to_one")
        if not cardinality and find_duplicate_key(project, draft, join, "right"):
            join = declare("one_to_many")
        check_cardinality(project, draft, join)
        orphans = {side: unmatched(project, draft, join, side) for side in SIDES}
        notes = [
            f'{count(rows, "row")} of "{join.tables[side]}" without a match, such as {example}.'
            for side, (rows, example) in orphans.items()
            if rows
        ]
        put_own(draft, join)
        kind = join.cardinality.replace("_", " ")
        return Outcome(f'Join "{name}": "{left}" to "{right}", {kind}.', notes)

    return project.change(edit)


def joins(project: OpenProject, /) -> pl.DataFrame:
    """List the project's joins, its own and those that packages brought.

    Returns:
        One row per join, with its tables, columns, cardinality and origin.
    """
    rows = [
        (
            join.name,
            *(join.tables[side] for side in SIDES),
            *(list(join.columns_here(side)) for side in SIDES),
            join.cardinality,
            "injected" if join.package else "local",
            join.package,
        )
        for join in project.state().all(Join)
    ]
    return listing(
        rows,
        {
            **dict.fromkeys(["name", "left", "right"], pl.String),
            **dict.fromkeys(["left_on", "right_on"], pl.List(pl.String)),
            **dict.fromkeys(["cardinality", "origin", "package"], pl.String),
        },
    )


def drop_join(project: OpenProject, /, name: str) -> Outcome:
    """Remove a join of the project's own.

    Args:
        name: The join.

    Returns:
        A one-line confirmation.

    Raises:
        NotFoundError: There is no such join.
        RefusedError: A package brought the join.
    """
    return project.change(lambda draft: drop_own(draft, Join, name))


def put_own(draft: Draft, item: Attachment) -> None:
    """Add or redefine an attachment, unless a package brought one of that name."""
    _check_own(draft.get(type(item), item.name))
    draft.put(item)


def drop_own(draft: Draft, kind: type[Attachment], name: str) -> Outcome:
    _check_own(draft.require(kind, name))
    if users := [item.name for item in draft.all(kind) if name in item.needs.values()]:
        raise RefusedError(f'{quoted(users)} is built on "{name}". Change or drop that first.')
    draft.remove(kind, name)
    return Outcome(f'Dropped {kind.kind} "{name}".')


def is_single(join: Join, side: str) -> bool:
    """Whether the join says that this side has each key at most once."""
    return join.cardinality.split("_to_")[SIDES.index(side)] == "one"


def check_cardinality(project: OpenProject, state: State, join: Join) -> None:
    """Refuse a join whose data, as it is now, does not have the declare cardinality."""
    for side in SIDES:
        if is_single(join, side) and (example := find_duplicate_key(project, state, join, side)):
            raise InputError(
                f'Join "{join.name}" would multiply rows: "{join.tables[side]}" has the duplicate '
                f"key {example}. Remove the duplicates, join on more columns, or declare "
                'cardinality="many_to_many".'
            )


def find_duplicate_key(project: OpenProject, state: State, join: Join, side: str) -> str | None:
    """A key that one side has several times, if there is one."""
    table, key = state.require(Table, join.tables[side]), join.columns_here(side)
    if table.key and set(table.key) <= set(key):
        return None
    found = keys.repeats(_keys(project, table, key).filter(~keys.has_null(key)), key)
    first = found.head(1).collect()
    return keys.format_key(key, first.row(0)) if first.height else None


def unmatched(project: OpenProject, state: State, join: Join, side: str) -> tuple[int, str]:
    """How many rows of one side match none of the other, and the key of the first."""
    other = SIDES[side == "left"]
    key, other_key = join.columns_here(side), join.columns_here(other)
    rows = _keys(project, state.require(Table, join.tables[side]), key)
    others = _keys(project, state.require(Table, join.tables[other]), other_key)
    with explained(f'Join "{join.name}" cannot be made', "Derive a column of the same type."):
        orphans = join_on_keys(rows, others, key, other_key, "anti")
        total, first = pl.collect_all([orphans.select(pl.len()), orphans.head(1)])
    return total.item(), keys.format_key(key, first.row(0)) if first.height else ""


def join_on_keys(
    rows: pl.LazyFrame,
    others: pl.LazyFrame,
    key: Sequence[str],
    other_key: Sequence[str],
    how: "pl._typing.JoinStrategy",
) -> pl.LazyFrame:
    """Join in the order of `rows`. Text matches categories, and an integer an equal float."""
    ours, theirs = rows.collect_schema(), others.collect_schema()
    pairs = list(zip(key, other_key, strict=True))
    on = [_comparable(col(a), ours[a], theirs[b]) for a, b in pairs]
    other_on = [_comparable(col(b), theirs[b], ours[a]) for a, b in pairs]
    return rows.join(
        others, left_on=on, right_on=other_on, how=how, maintain_order="left", coalesce=False
    )


def _comparable(values: pl.Expr, dtype: pl.DataType, other: pl.DataType) -> pl.Expr:
    if dtype.is_float() and other.is_integer():  # Large integers would be rounded as floats.
        return pl.when(values == values.floor()).then(values.cast(other, strict=False))
    return values.cast(pl.String) if isinstance(dtype, pl.Categorical | pl.Enum) else values


def _keys(project: OpenProject, table: Table, key: Sequence[str]) -> pl.LazyFrame:
    require_columns(key, table.names, f'table "{table.name}"')
    return scan(project, table).select(cols(dict.fromkeys(key)))


def _check_own(item: Attachment | None) -> None:
    if item and item.package:
        raise RefusedError(
            f'The {item.kind} "{item.name}" was injected from "{item.package}" and is read-only. '
            "Use another name for one of your own."
        )
