"""Finding packages, tables and columns across the hub."""

from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from injectlab.arguments import Body
from injectlab.errors import AccessError, InputError
from injectlab.results import listing
from injectlab.sharing.packages.catalog import visible_packages
from injectlab.sharing.packages.package import Package
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.tables import Description
from injectlab.tables.describe import listed_about

_Entry = tuple[str, str | None, str | None, Description]
"""A kind, a table or an attached file, a column, and the texts to search."""


def search(realm: RealmStore, /, text: Body) -> pl.DataFrame:
    """Find packages, tables and columns by their names, descriptions, labels, units and tags.

    It looks in the latest version of each package that you may see, and in its README, licence,
    contact and the names of its attached files. Matches in names come first.

    Args:
        text: Words that must all occur, in any letter case. A word may name the package or the
            table to look in, also as in planes.tailnum.

    Returns:
        One row per match: its kind, package, version, table or file, column and description.

    Raises:
        InputError: `text` is empty.

    Examples:
        >>> realm.search("price").select("package", "table", "column").rows()
        [('retail_core', 'sales', 'price')]
    """
    if not (words := text.casefold().split()):
        raise InputError("Give a word to search for. %packages lists everything.")
    found = []
    for package in visible_packages(realm):
        for kind, table, column, about in _entries(package):
            path = [name.casefold() for name in (package.name, table, column) if name is not None]
            if (rank := _rank(words, path, about)) is not None:
                row = (kind, package.name, package.version, table, column)
                found.append((rank, (*row, about.description or None)))
    return listing(
        (row for _, row in sorted(found, key=lambda ranked: ranked[0])),
        {
            **dict.fromkeys(["kind", "package"], pl.String),
            "version": pl.Int64,
            **dict.fromkeys(["table", "column", "description"], pl.String),
        },
    )


def _rank(words: list[str], path: list[str], about: Description) -> int | None:
    """How well the words match the last name of `path`: lower is better, and None is not at all.

    Some words may match the names before it, but not all: a table does not match its every column.
    """
    name, parents, dotted = path[-1], ".".join(path[:-1]), ".".join(path)
    texts = [name, about.description, about.label, about.unit, *(about.tags or ())]
    own = " ".join(filter(None, texts)).casefold()
    if not all(word in own or word in dotted for word in words):
        return None
    if all(word in parents and word not in own for word in words):
        return None
    if name == " ".join(words) or f".{dotted}".endswith("." + ".".join(words)):
        return 0
    return 1 if any(word in name for word in words) else 2


def _entries(package: Package) -> Iterator[_Entry]:
    texts = [package.record.message, package.licence, package.contact, package.deprecated]
    with suppress(AccessError):  # The package may have been narrowed a moment ago.
        texts.append(package.readme)
    description = package.description or package.record.message
    yield "package", None, None, Description(description, tags=tuple(filter(None, texts)))
    for attached in package.record.attached:
        yield "file", attached.name, None, Description()
    for table in package.incoming():
        about = listed_about(package.realm, table)
        yield "table", table.name, None, about
        for column in table.columns:
            yield "column", table.name, column.name, about.columns.get(column.id, Description())
