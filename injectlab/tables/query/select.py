"""Columns of several related tables in one frame, by way of the declared joins."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from injectlab.arguments import Names, listed
from injectlab.errors import InputError, not_found
from injectlab.previews import previewed
from injectlab.store.log.state import State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.attachments import Join
from injectlab.store.records.tables import Table
from injectlab.tables import sql
from injectlab.tables.columns import col
from injectlab.tables.query.commands import Frames
from injectlab.tables.query.joins import SIDES, check_cardinality, is_single, join_on_keys
from injectlab.wording import quoted


@dataclass(frozen=True)
class _JoinStep:
    """A join, taken from its `near` side to its `far` side."""

    join: Join
    near: str
    far: str

    @property
    def start(self) -> str:
        return self.join.tables[self.near]

    @property
    def end(self) -> str:
        return self.join.tables[self.far]


def select(
    project: OpenProject, /, columns: Names, *, where: str | None = None, joins: Names | None = None
) -> pl.LazyFrame:
    """Take columns of several related tables, with no hand-written join.

    The result has the rows of the table on the "many" side, in their order. Where another table
    has no match, its columns are null.

    Args:
        columns: Each as table.column, table.* or, if only one table has it, column.
        where: A SQL condition on the result's columns.
        joins: The joins to take, where there is more than one way.

    Returns:
        A LazyFrame. Columns that share a name are called table.column.

    Raises:
        NotFoundError: There is no such column or join.
        InputError: A column is ambiguous, no joins or several relate the tables, or a join would
            multiply rows.
    """
    state = project.state()
    tables = {table.name: table for table in state.all(Table)}
    named = result_columns(state, listed(columns))
    wanted = [source for _, source in named]
    if not wanted:
        raise InputError("Name at least one column, as table.column.")
    preferred = [state.require(Join, name) for name in listed(joins)]
    usable = [join for join in state.all(Join) if tables.keys() >= set(join.tables.values())]
    root, steps = _route(list(dict.fromkeys(table for table, _ in wanted)), usable, preferred)

    def own(table: str, column: str) -> str:
        return f"{table}/{column}"  # A table's name has no slash, so no two of these clash.

    frames = Frames(project, state)

    def frame(table: str) -> pl.LazyFrame:
        return frames[table].rename({name: own(table, name) for name in tables[table].names})

    result = frame(root)
    for step in steps:
        check_cardinality(project, state, step.join)
        key = [own(step.start, name) for name in step.join.columns_here(step.near)]
        other_key = [own(step.end, name) for name in step.join.columns_here(step.far)]
        result = join_on_keys(result, frame(step.end), key, other_key, "left")
    result = result.select(col(own(*source)).alias(name) for name, source in named)
    next_step = "Correct it: it sees only the chosen columns, by their names in the result."
    return previewed(sql.where(result, where, next_step) if where else result)


def result_columns(state: State, columns: Sequence[str]) -> list[tuple[str, tuple[str, str]]]:
    """Each name in the result of `select`, with the table and the column that it stands for."""
    tables = {table.name: table for table in state.all(Table)}
    wanted = dict.fromkeys(pair for text in columns for pair in _resolve(text, tables))
    uses = Counter(column for _, column in wanted)
    return [(pair[1] if uses[pair[1]] == 1 else ".".join(pair), pair) for pair in wanted]


def _resolve(text: str, tables: Mapping[str, Table]) -> list[tuple[str, str]]:
    everything = [(table.name, column) for table in tables.values() for column in table.names]
    found = [pair for pair in everything if text == ".".join(pair)]
    found = found or [pair for pair in everything if text == pair[1]]
    if len(found) > 1:
        options = quoted(".".join(pair) for pair in found)
        raise InputError(f'Several tables have a column "{text}". Write one of {options}.')
    if found := found or [pair for pair in everything if text == f"{pair[0]}.*"]:
        return found
    known = [".".join(pair) if "." in text else pair[1] for pair in everything]
    raise not_found("column", text, known, where="the project's tables")


def _route(
    wanted: Sequence[str], joins: Sequence[Join], preferred: Sequence[Join]
) -> tuple[str, list[_JoinStep]]:
    """The table to start from, and the fewest steps that reach all others."""
    steps = [
        _JoinStep(join, near, far)
        for join in joins
        for near, far in (SIDES, SIDES[::-1])
        if is_single(join, far) or join.cardinality == "many_to_many"
    ]
    roots = dict.fromkeys([*wanted, *(step.start for step in steps)])
    routes = [(root, _steps_from(root, wanted, steps, preferred)) for root in roots]
    if not (whole := [(root, route) for root, route in routes if route is not None]):
        raise InputError(
            f"No joins lead from the rows of one table to all of {quoted(wanted)} without "
            "multiplying them. Declare one with %add_join, or write a %%query."
        )

    def cost(found: tuple[str, list[list[_JoinStep]]]) -> tuple[int, int]:
        taken = {step.join.name for ways in found[1] for step in ways}
        return sum(join.name not in taken for join in preferred), len(found[1])

    root, route = min(whole, key=cost)
    rivals = [other for other in whole if other[0] != root and cost(other) == cost((root, route))]
    doubts = [ways for ways in route if len(ways) > 1]
    if root not in wanted and rivals:
        doubts.append([ways[0] for _, other in [(root, route), *rivals] for ways in other[:1]])
    if doubts:
        raise InputError(
            f"There are several ways to relate {quoted(wanted)}. Choose one with joins=: "
            f"{quoted(step.join.name for step in doubts[0])}."
        )
    return root, [ways[0] for ways in route]


def _steps_from(
    root: str, wanted: Sequence[str], steps: Sequence[_JoinStep], preferred: Sequence[Join]
) -> list[list[_JoinStep]] | None:
    """For each table on the way, in order, the equally short ways to it."""
    ways: dict[str, list[_JoinStep]] = {root: []}
    forced = {step.end for step in steps if step.join in preferred}
    while reached := [step for step in steps if step.start in ways and step.end not in ways]:
        allowed = [s for s in reached if s.join in preferred or s.end not in forced] or reached
        for step in allowed:
            ways.setdefault(step.end, []).append(step)
    if not ways.keys() >= set(wanted):
        return None

    def path(table: str) -> Iterator[str]:
        if ways[table]:
            yield from (table, *path(ways[table][0].start))

    needed = {table for end in wanted for table in path(end)}
    return [options for table, options in ways.items() if table in needed]
