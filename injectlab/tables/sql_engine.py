"""The one place where text is handed to Polars' SQL planner, which may touch no file."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from injectlab.tables.columns import col
from injectlab.tables.sql_syntax import TOKEN, tokens

Tables = Mapping[str, pl.LazyFrame]
Parameters = Mapping[str, object]

# The last alternative steps over other tokens, so that nothing matches inside a string.
_IN_LIST = re.compile(
    rf"(?i:(?P<negated>NOT\s+)?IN\s*(?P<open>\(\s*)?[:$](?P<list>\w+)(?(open)\s*\)))|{TOKEN.pattern}",
    TOKEN.flags,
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
    sql, values = _bound(sql, parameters) if parameters else (sql, None)
    return context.execute(sql, eager=False, params=values or None)


def is_list(value: object) -> bool:
    is_scalar = isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) != 1
    return isinstance(value, Collection | pl.Series) and not is_scalar


def _bound(sql: str, parameters: Parameters) -> tuple[str, dict[str, object]]:
    """Give each item of a list after IN a parameter of its own, so that it acts as a literal."""
    values: dict[str, object] = {}

    def spread(match: re.Match[str]) -> str:
        name = match["list"]
        items: Any = parameters.get(name)
        if not is_list(items):
            return match[0]
        if not len(items):  # SQL cannot spell an empty list, in which nothing is, not even null.
            return f"IS NULL IS {match['negated'] or ''}NULL"
        items = items.tolist() if hasattr(items, "tolist") else items
        own = {f"{name}__item_{index}": item for index, item in enumerate(items)}
        values.update(own)
        return f"{match['negated'] or ''}IN ({', '.join(f':{key}' for key in own)})"

    def use(text: str) -> None:
        names = {token.text[1:] for token in tokens(text) if token.kind == "parameter"}
        values.update({name: parameters[name] for name in names & parameters.keys()})

    if not any(map(is_list, parameters.values())):
        use(sql)
        return sql, values
    use(_IN_LIST.sub(lambda match: "" if is_list(parameters.get(match["list"])) else match[0], sql))
    return _IN_LIST.sub(spread, sql), values
