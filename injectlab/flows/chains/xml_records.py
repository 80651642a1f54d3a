"""Reading the records of an XML document, streamed, with no entities and to a bounded depth."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeAlias
from xml.parsers import expat

import msgspec
import polars as pl

from injectlab.flows.chains.failures import BadValueError
from injectlab.progress import progress
from injectlab.wording import quoted

MOST_DEPTH, MOST_PATHS = 32, 5000
_SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance "

Element: TypeAlias = dict[str, Any]
"""Its text under `#`, each attribute under `@name`, and a list of children under each tag."""


@dataclass
class _Shape:
    """All that has been seen at one path within the records."""

    values: dict[str, None] = field(default_factory=dict)
    children: dict[str, "_Shape"] = field(default_factory=dict)
    repeats: bool = False


class _Reader:
    """Hands over each element named `record`; with no name given, each at `depth`."""

    def __init__(self, record: str | None, depth: int, take: Callable[[Element], object]) -> None:
        self.record, self.record_depth, self.take = record, depth, take
        self.shape, self.paths, self.depth = _Shape(), 0, 0
        self.record_tags: dict[str, None] = {}
        self.other_tags: dict[str, None] = {}
        self.open: list[tuple[Element, _Shape, list[str]]] = []
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler = self._text
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self._refuse_entity

    def feed(self, data: bytes | str, *, last: bool) -> None:
        try:
            self.parser.Parse(data, last)
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise BadValueError(f"The XML cannot be read: {error}.") from None

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag, self.depth = name.rpartition(" ")[2], self.depth + 1
        if self.depth > MOST_DEPTH:
            raise self._refusal(f"is nested more than {MOST_DEPTH} deep")
        element: Element = {}
        if self.open:
            parent, above, _ = self.open[-1]
            if tag not in above.children:
                above.children[tag] = _Shape()
                self._count_path()
            shape = above.children[tag]
            shape.repeats |= tag in parent
            parent.setdefault(tag, []).append(element)
        elif tag == self.record or (self.record is None and self.depth == self.record_depth):
            shape, self.record_tags[tag] = self.shape, None
        else:
            if self.depth > 1:
                self.other_tags[tag] = None
            return
        for attribute, value in attributes.items():
            if not attribute.startswith(_SCHEMA_INSTANCE):
                key = "@" + attribute.rpartition(" ")[2]
                # xml:lang beside lang would share a name.
                self._keep(element, shape, key + "_" * (key in element), value)
        self.open.append((element, shape, []))

    def _text(self, text: str) -> None:
        if self.open:
            self.open[-1][2].append(text)

    def _end(self, _: str) -> None:
        self.depth -= 1
        if self.open:
            element, shape, pieces = self.open.pop()
            if (text := "".join(pieces)).strip():
                self._keep(element, shape, "#", text)
            if not self.open:
                self.take(element)

    def _keep(self, element: Element, shape: _Shape, key: str, value: str) -> None:
        element[key] = value
        if key not in shape.values:
            shape.values[key] = None
            self._count_path()

    def _count_path(self) -> None:
        self.paths += 1
        if self.paths > MOST_PATHS:
            raise self._refusal(f"has more than {MOST_PATHS:,} different fields")

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise self._refusal(f'uses the entity "{name}", and entities are never expanded')

    def _refusal(self, cause: str) -> BadValueError:
        return BadValueError(f"At line {self.parser.CurrentLineNumber:,} the XML {cause}.")


def scan_xml(
    file: IO[bytes], spool: Path, record: str | None, lists: Sequence[str]
) -> pl.LazyFrame:
    """A row of text for each record, by way of JSON Lines in `spool`.

    Attributes and children are columns, deeper ones named `parent.child`. An element that repeats
    anywhere in the file, or whose tag is in `lists`, is a list.
    """
    with spool.open("wb") as lines, progress("Reading XML", unit="B") as advance:
        reader = _Reader(record, 2, lambda found: lines.write(msgspec.json.encode(found) + b"\n"))
        while chunk := file.read(1 << 20):
            reader.feed(chunk, last=False)
            advance(len(chunk))
        reader.feed(b"", last=True)
    if not reader.record_tags and not reader.other_tags:
        return pl.LazyFrame()
    if len(reader.record_tags) != 1:
        raise BadValueError(
            f"Cannot tell which XML elements are the rows: there are "
            f"{quoted(reader.record_tags or reader.other_tags)}. Name one with `record`."
        )
    (tag,) = reader.record_tags
    rows = pl.scan_ndjson(spool, schema=_dtype(reader.shape).to_schema())
    columns = _columns(pl.struct(pl.all()), reader.shape, "", tag, lists)
    return rows.select(value.alias(_decoded(name)) for name, value in columns)


def records_in(text: str, record: str | None, names: Sequence[str]) -> list[dict[str, str | None]]:
    """The fields `names` of each record in a small document; with no `record`, of its root."""
    found: list[Element] = []
    _Reader(record, 1, found.append).feed(text.strip(), last=True)
    return [{name: _pluck(element, name) for name in names} for element in found]


def _pluck(element: Element, name: str) -> str | None:
    for part in name.split("."):
        children = element.get(part) or [{"#": element.get("@" + part.removeprefix("@"))}]
        if len(children) > 1:
            raise BadValueError(f'"{part}" repeats. Make it the `record`, for a row from each.')
        element = children[0]
    return element.get("#")


def _dtype(shape: _Shape) -> pl.Struct:
    children = {tag: pl.List(_dtype(child)) for tag, child in shape.children.items()}
    return pl.Struct(dict.fromkeys(["#", *shape.values], pl.String) | children)


def _columns(
    element: pl.Expr, shape: _Shape, prefix: str, own_name: str, lists: Sequence[str]
) -> Iterator[tuple[str, pl.Expr]]:
    for key in shape.values or ([] if shape.children else ["#"]):
        bare = key.removeprefix("@")
        taken = bare in shape.children or prefix + bare == own_name
        yield own_name if key == "#" else prefix + (key if taken else bare), element.struct[key]
    for tag, child in shape.children.items():
        name, items = prefix + tag, element.struct[tag]
        if child.repeats or tag in lists:
            inner = dict(_columns(pl.element(), child, "", tag, lists))
            named = [value.alias(_decoded(key)) for key, value in inner.items()]
            item = inner[tag] if list(inner) == [tag] else pl.struct(named)
            yield name, items.list.eval(item)
        else:
            yield from _columns(items.list.first(), child, name + ".", name, lists)


def _decoded(name: str) -> str:
    """Undo the SQL/XML spelling of a column's name."""
    return re.sub(
        r"_x((?!D[89A-F])[0-9A-F]{4}|(?:[1-9A-F]|10)[0-9A-F]{4})_",
        lambda c: chr(int(c[1], 16)),
        name,
    )
