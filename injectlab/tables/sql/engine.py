"""The one place where text is handed to Polars' SQL planner, which may touch no file."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from injectlab.tables.columns import col
from injectlab.tables.sql.syntax import TOKEN

Tables = Mapping[str, pl.LazyFrame]
Parameters = Mapping[str, object]

# The last alternative steps over other tokens, so that nothing matches inside a string.
_IN_LIST = (
    r"(?i:(?P<negated>NOT\s+)?IN\s*(?P<open>\(\s*)?[:$](?P<list>\w+)(?(open)\s*\)))|"
    + TOKEN.pattern
)


@dataclass(frozen=True)
class Hashed:
    """A table made for `sha256`: the rows of a query, with the text in `column` hashed.

    Polars' SQL has no such function and cannot be given one.
    """

    name: str
    query: str
    column: str

    def frame(self, tables: Tables, parameters: Parameters) -> pl.LazyFrame:
        digests = col(self.column).map_batches(sha256, pl.String, is_elementwise=True)
        return execute(self.query, tables, parameters).with_columns(digests)


def sha256(texts: pl.Series) -> pl.Series:
    """The digest of each text's UTF-8 bytes, in hexadecimal."""
    values = (
        texts if texts.dtype == pl.Binary else texts.cast(pl.String).cast(pl.Binary)
    ).to_list()
    digests = [None if value is None else hashlib.sha256(value).hexdigest() for value in values]
    return pl.Series(texts.name, digests, pl.String)


def execute(sql: str, tables: Tables, parameters: Parameters) -> pl.LazyFrame:
    """Plan the text just as it is. Parameters that it does not use are ignored."""
    context = pl.SQLContext(tables, allow_file_reads=False, allow_file_writes=False)
    sql, values = _bind_parameters(sql, parameters) if parameters else (sql, None)
    return context.execute(sql, eager=False, params=values or None)


def is_list(value: object) -> bool:
    is_scalar = isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) != 1
    return isinstance(value, Collection | pl.Series) and not is_scalar


def items_of(values: Any) -> list[object]:
    """A list's items as Python's own values, which those of NumPy and pandas are not."""
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _bind_parameters(sql: str, parameters: Parameters) -> tuple[str, dict[str, object]]:
    """Give each item of a list after IN a parameter of its own, so that it acts as a literal."""
    values: dict[str, object] = {}

    def spread(match: re.Match[str]) -> str:
        if match["parameter"] and (name := match[0][1:]) in parameters:
            values[name] = parameters[name]
        if (name := match["list"]) not in parameters:
            return match[0]
        if not is_list(parameters[name]):
            values[name] = parameters[name]
            return match[0]
        items = items_of(parameters[name])
        if not items:  # SQL cannot spell an empty list, in which nothing is, not even null.
            return f"IS NULL IS {match['negated'] or ''}NULL"
        own = {f"{name}__item_{index}": item for index, item in enumerate(items)}
        values.update(own)
        return f"{match['negated'] or ''}IN ({', '.join(f':{key}' for key in own)})"

    return re.sub(_IN_LIST, spread, sql, flags=TOKEN.flags), values
