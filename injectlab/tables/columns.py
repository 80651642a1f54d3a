"""Columns by their literal names. Polars itself takes `*` and `^a$` for patterns."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import polars as pl

from injectlab.errors import not_found
from injectlab.store.records.base import fingerprint
from injectlab.store.records.tables import Column


def quote(name: str) -> str:
    """The name as a SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def col(name: str) -> pl.Expr:
    """The one column that has exactly this name."""
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return pl.sql_expr(quote(name)) if is_pattern else pl.col(name)


def cols(names: Iterable[str]) -> list[pl.Expr]:
    return [col(name) for name in names]


def unused_name(taken: Collection[str], stem: str = "row") -> str:
    """A name for a working column."""
    while stem in taken:
        stem += "_"
    return stem


def require_columns(wanted: Iterable[str], known: Sequence[str], where: str) -> None:
    """Refuse an unknown column, offering a close match."""
    present = set(known)
    for name in wanted:
        if name not in present:
            raise not_found("column", name, known, where=where)


def identify(schema: Mapping[str, pl.DataType], earlier: Sequence[Column]) -> tuple[Column, ...]:
    """Records for a schema's columns. Each keeps the id of its namesake among the `earlier`."""
    ids = {column.name: column.id for column in earlier}
    taken = set(ids.values())
    for name in schema:
        if name not in ids:
            # Made from the name, so that a table which is built again has the same ids.
            candidate = fingerprint(name)[:12]
            while candidate in taken:
                candidate = fingerprint(candidate)[:12]
            ids[name] = candidate
            taken.add(candidate)
    return tuple(Column(ids[name], name, str(dtype)) for name, dtype in schema.items())
