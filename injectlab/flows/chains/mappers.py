"""Mappers: SQL, regrouping, reordering and nesting, each as a piece of a lazy plan."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import polars as pl

from injectlab.errors import InputError
from injectlab.flows.chains.definitions import Mapper
from injectlab.flows.chains.registry import load_entry_point
from injectlab.readers.read_source import as_frame
from injectlab.tables.columns import col, cols, quote, require_columns, unused_name
from injectlab.tables.export.cells import fields
from injectlab.tables.sql import outline_query, parse_tree, run_query


def tables_read(mapper: Mapper) -> tuple[str, ...]:
    """The names of the tables that the mapper's own work reads; `input` first, if it does."""
    if mapper.entry_point is not None:
        return ("input", *mapper.inputs, *mapper.tables)
    return ("input",) if mapper.sql is None else _tables_in(mapper.sql)


def reads_twice(mapper: Mapper, table: str) -> bool:
    """Whether the mapper's SQL may read a table twice. A false positive only costs speed."""
    return len(re.findall(rf"(?<![\w.]){re.escape(table)}(?!\w|\"?\.)", mapper.sql or "")) > 1


def columns_made(mapper: Mapper) -> Iterator[dict[str, str | None]]:
    """For each operation, its new columns, with the column that each copies unless it computes."""
    from sqlglot import exp

    if mapper.sql is not None:
        for select in reversed(list(parse_tree(mapper.sql).find_all(exp.Select))):
            named = [item for item in select.expressions if isinstance(item, exp.Alias)]
            yield {n.alias: n.this.name if isinstance(n.this, exp.Column) else None for n in named}
    yield dict.fromkeys(mapper.aggregate)
    yield {new: old for old, new in mapper.rename.items()}


def apply(
    mapper: Mapper, tables: Mapping[str, pl.LazyFrame], parameters: Mapping[str, object]
) -> pl.LazyFrame:
    """Plan the mapper's own work on the tables that `tables_read` names."""
    if mapper.entry_point is not None:
        others = {name: tables[name] for name in tables_read(mapper)[1:]}
        function = load_entry_point("mapper", mapper.entry_point)
        frame = as_frame(function(tables["input"], **others, **parameters))
    elif mapper.sql is not None:
        frame = run_query(mapper.sql, tables, parameters)
        if "window" in outline_query(mapper.sql).operations:  # Streaming would reorder the rows.
            frame = _in_memory(frame)
    else:
        frame = tables["input"]
    for name in mapper.unnest:
        frame = _unnest(frame, name)
    if mapper.group_by or mapper.aggregate:
        frame = _aggregate(frame, mapper.group_by, mapper.aggregate, parameters)
    if order := mapper.sort:
        descending = [isinstance(order, dict) and order[name] == "desc" for name in order]
        by = cols(_require_columns(frame, list(order)))
        frame = frame.sort(by, descending=descending, nulls_last=True, maintain_order=True)
    if mapper.nest:
        frame = _nest(frame, mapper.nest)
    if mapper.rename:
        _require_columns(frame, list(mapper.rename))
        frame = frame.rename(mapper.rename)
    return frame.select(cols(_require_columns(frame, mapper.select))) if mapper.select else frame


def _in_memory(plan: pl.LazyFrame) -> pl.LazyFrame:
    return pl.defer(lambda: plan.collect(engine="in-memory"), schema=plan.collect_schema)


@lru_cache(maxsize=256)
def _tables_in(sql: str) -> tuple[str, ...]:
    return tuple(sorted(outline_query(sql).tables, key=lambda name: name != "input"))


def _require_columns(frame: pl.LazyFrame, names: Sequence[str]) -> Sequence[str]:
    require_columns(names, frame.collect_schema().names(), "its input")
    return names


def _aggregate(
    frame: pl.LazyFrame,
    keys: Sequence[str],
    aggregate: Mapping[str, str],
    parameters: Mapping[str, object],
) -> pl.LazyFrame:
    """A row for each key, in the keys' order. Linking has checked each SQL expression."""
    by = [quote(key) for key in _require_columns(frame, keys)]
    values = [f"(\n{sql}\n) AS {quote(name)}" for name, sql in aggregate.items()]
    query = f"SELECT {', '.join(by + values)} FROM input"
    if not keys:
        return run_query(query, {"input": frame}, parameters)
    grouped = run_query(f"{query} GROUP BY {', '.join(by)}", {"input": frame}, parameters)
    return grouped.sort(cols(keys), nulls_last=True)


def _nest(frame: pl.LazyFrame, nest: Mapping[str, Sequence[str]]) -> pl.LazyFrame:
    """Rows that agree in all other columns become one, with a list of structs under each name."""
    inner = _require_columns(frame, [name for names in nest.values() for name in names])
    if not all(nest.values()):
        raise InputError("Each name in `nest` needs a list of columns.")
    outer = [name for name in frame.collect_schema() if name not in inner]
    lists = [pl.struct(cols(names)).alias(name) for name, names in nest.items()]
    if not outer:
        return frame.select(items.implode() for items in lists)
    return frame.group_by(cols(outer), maintain_order=True).agg(lists)


def _unnest(frame: pl.LazyFrame, name: str) -> pl.LazyFrame:
    """A list gives a row for each item, and a struct a column for each field."""
    _require_columns(frame, [name])
    dtype = frame.collect_schema()[name]
    if not dtype.is_nested():
        raise InputError(f'Column "{name}" is {dtype}, not a list or a struct. Leave it out.')
    return spread(frame if dtype == pl.Struct else explode(frame, name), name)


def explode(frame: pl.LazyFrame, name: str) -> pl.LazyFrame:
    """A row for each item of a list. An empty list keeps its row, with a null."""
    temporary = unused_name(frame.collect_schema())
    return (
        frame.rename({name: temporary})
        .explode(temporary, empty_as_null=True)
        .rename({temporary: name})
    )


def spread(frame: pl.LazyFrame, name: str) -> pl.LazyFrame:
    """Put a struct's fields in its place. One whose name is taken becomes `name.field`."""
    schema, columns = frame.collect_schema(), []
    for column, dtype in schema.items():
        if column == name and isinstance(dtype, pl.Struct):
            columns += [
                value.alias(f"{name}.{field}" if field in schema and field != name else field)
                for field, value, _ in fields(col(name), dtype)
            ]
        else:
            columns.append(col(column))
    return frame.select(columns)
