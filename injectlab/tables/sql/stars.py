"""Changing which columns a `*` selects."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from injectlab.tables.columns import quote
from injectlab.tables.sql.clauses import is_joining, starts_condition, table_name
from injectlab.tables.sql.scopes import NameScope
from injectlab.tables.sql.syntax import SyntaxNode, last_name, split

_STAR = re.compile(r'((?:[\w$]+\.|"(?:[^"]|"")+"\.)?\*)(?: (?:EXCLUDE|EXCEPT) ?(\( ?)?)?', re.I)
_REPLACE = re.compile(r" REPLACE ?\(|(?= RENAME\b)|$", re.I)


class UsingKey(NamedTuple):
    """A column in USING, the table that it joins, and whether that may have rows of its own."""

    name: str
    table: str
    is_outer: bool

    @property
    def copy(self) -> str:
        """What Polars calls the joined table's column."""
        return f"{self.name}:{self.table}"


def using_keys(parts: Sequence[Sequence[SyntaxNode]]) -> Iterator[UsingKey]:
    """The keys in the `from_parts` of a FROM clause."""
    is_outer, table = False, ""
    for part in parts:
        if part[0].word == "USING":
            names = (last_name(key[0].text) for key in split(part[-1].children))
            yield from (UsingKey(name, table, is_outer) for name in names)
        if starts_condition(part[0]):
            is_outer = False
        elif is_joining(part[0]):
            is_outer |= part[0].word in ("RIGHT", "FULL")
        else:
            table = table_name(part) or ""


def excluding(item: str, columns: Sequence[str]) -> str:
    """A select item that, if it is a star, leaves out these quoted columns."""
    if not (columns and (star := _STAR.match(item))):
        return item
    rest, names = item[star.end() :], ", ".join(columns)
    if star[2]:
        return f"{star[1]} EXCLUDE ({names}, {rest}"
    if star[0] == star[1]:
        return f"{star[1]} EXCLUDE ({names}){rest}"
    one, *others = re.split(r"(?i)(?= REPLACE\b| RENAME\b)", rest, maxsplit=1)
    return f"{star[1]} EXCLUDE ({names}, {one}){''.join(others)}"


def with_keys_once(item: str, keys: Sequence[UsingKey], scope: NameScope) -> str:
    """A select item that, if it is a bare star, has one column for each key, as SQL says.

    Polars gives each table's own. Only the key's bare name has the values of both sides.
    """
    if not keys or not item.startswith("*") or item.upper().startswith("* ILIKE"):
        return item
    names = _columns("*", scope)
    others = set(names) - {key.copy for key in keys}
    merged = dict.fromkeys(key.name for key in keys if key.is_outer)
    # If a table outside the join has such a column too, the bare name may mean that one.
    unclear = {name for name in merged if any(other.startswith(f"{name}:") for other in others)}
    for name in (quote(name) for name in merged if name not in unclear):
        replaced = _replacing(item, f"{name} AS {name}")
        item = replaced if _columns(replaced, scope) else item  # It may be excluded, or replaced.
    copies = (key.copy for key in keys if key.copy in names and key.name not in unclear)
    return excluding(item, [name for name in map(quote, copies) if name not in item])


def _columns(star: str, scope: NameScope) -> list[str]:
    return scope.columns(f"SELECT {star} {scope.source}")


def _replacing(star: str, replacement: str) -> str:
    def insert(found: re.Match[str]) -> str:
        return f"{found[0]}{replacement}, " if found[0] else f" REPLACE ({replacement})"

    return _REPLACE.sub(insert, star, count=1)
