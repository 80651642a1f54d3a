"""Reading the records of an XML document, streamed, with no entities and to a bounded depth."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import accumulate, chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, TypeAlias
from xml.parsers import expat

import msgspec
import polars as pl

from injectlab.flows.chains.definitions import Parser
from injectlab.flows.chains.failures import BadValueError
from injectlab.progress import progress
from injectlab.readers.csv.text import open_file
from injectlab.readers.inference.headers import distinct_names
from injectlab.readers.inference.typed_table import Cells
from injectlab.readers.read_source import reading_file
from injectlab.wording import quoted

MAX_DEPTH, MAX_PATHS = 32, 5000
# Few records are alive at a time, or Python's garbage collector doubles the cost.
_CHUNK_BYTES, _CHUNKS_IN_A_BATCH = 2**15, 128
_SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance "

Element: TypeAlias = dict[str, Any]
"""Its text under `#`, each attribute under `@name`, and a list of children under each tag."""


@dataclass
class _ElementShape:
    """All that has been seen at one path within the records."""

    values: dict[str, None] = field(default_factory=dict)
    children: dict[str, "_ElementShape"] = field(default_factory=dict)
    repeats: bool = False


class _RecordReader:
    """Gathers each element named `record`; with no name given, each at `depth`."""

    def __init__(self, record: str | None, depth: int) -> None:
        self.record, self.record_depth = record, depth
        self.found: list[Element] = []
        self.lines = array("q")
        self.shape, self.paths, self.depth = _ElementShape(), 0, 0
        self.record_tags: dict[str, None] = {}
        self.other_tags: dict[str, None] = {}
        self.open: list[tuple[Element, _ElementShape, list[str]]] = []
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler = self._text
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self._refuse_entity

    def feed(self, data: bytes | str, *, last: bool = False) -> list[Element]:
        """The records that end within `data`."""
        self.found = []
        try:
            self.parser.Parse(data, last)
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise BadValueError(f"The XML cannot be read: {error}.") from None
        return self.found

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag, self.depth = name.rpartition(" ")[2], self.depth + 1
        if self.depth > MAX_DEPTH:
            raise self._refusal(f"is nested more than {MAX_DEPTH} deep")
        element: Element = {}
        if self.open:
            parent, above, _ = self.open[-1]
            if tag not in above.children:
                above.children[tag] = _ElementShape()
                self._count_path()
            shape = above.children[tag]
            shape.repeats |= tag in parent
            parent.setdefault(tag, []).append(element)
        elif tag == self.record or (self.record is None and self.depth == self.record_depth):
            shape, self.record_tags[tag] = self.shape, None
            self.lines.append(self.parser.CurrentLineNumber)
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
                self.found.append(element)

    def _keep(self, element: Element, shape: _ElementShape, key: str, value: str) -> None:
        element[key] = value
        if key not in shape.values:
            shape.values[key] = None
            self._count_path()

    def _count_path(self) -> None:
        self.paths += 1
        if self.paths > MAX_PATHS:
            raise self._refusal(f"has more than {MAX_PATHS:,} different fields")

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise self._refusal(f'uses the entity "{name}", and entities are never expanded')

    def _refusal(self, cause: str) -> BadValueError:
        return BadValueError(f"At line {self.parser.CurrentLineNumber:,} the XML {cause}.")


@dataclass(frozen=True)
class XmlFile:
    """A row of text for each record, and the line on which it starts."""

    cells: Cells
    lines: Sequence[int]


def read_xml(parser: Parser, path: Path, stack: ExitStack) -> XmlFile:
    """Read the records, which are spooled until `stack` is closed.

    Attributes and children are columns, deeper ones named `parent.child`. An element that repeats
    anywhere in the file, or whose tag is in the parser's `lists`, is a list.
    """
    spool = Path(stack.enter_context(TemporaryDirectory()), "records")
    with reading_file(path), open_file(path) as file:
        return _read(file, spool, parser.record, parser.lists)


def _read(file: IO[bytes], spool: Path, record: str | None, lists: Sequence[str]) -> XmlFile:
    reader = _RecordReader(record, 2)
    with spool.open("wb") as lines, progress("Reading XML", unit="B") as advance:
        while chunk := file.read(_CHUNK_BYTES):
            lines.write(msgspec.json.encode(reader.feed(chunk)) + b"\n")
            advance(len(chunk))
        lines.write(msgspec.json.encode(reader.feed(b"", last=True)))
    if len(reader.record_tags) > 1 or (reader.other_tags and not reader.record_tags):
        raise BadValueError(
            "Cannot tell which XML elements are the rows: there are "
            f"{quoted(reader.record_tags or reader.other_tags)}. Name one with `record`."
        )

    def table(records: list[Element]) -> pl.DataFrame:
        tags = reader.record_tags
        return _table(records, reader.shape, next(iter(tags)), lists) if tags else pl.DataFrame()

    def batches() -> Iterator[pl.DataFrame]:
        with spool.open("rb") as lines:
            tables = map(table, filter(None, map(msgspec.json.decode, lines)))
            while some := list(islice(tables, _CHUNKS_IN_A_BATCH)):
                yield pl.concat(some, rechunk=True)

    schema = table([]).schema
    nested = {name: kind for name, kind in schema.items() if kind.is_nested()}
    return XmlFile(Cells(batches, types=nested), reader.lines)


def records_in(text: str, record: str | None) -> list[Element]:
    """The records of a small document; with no `record`, its root."""
    return _RecordReader(record, 1).feed(text.strip(), last=True)


def field_of(element: Element, name: str) -> str | None:
    """The text of a child or an attribute, named as `read_xml` would name its column."""
    for part in name.split("."):
        children = element.get(part) or [{"#": element.get("@" + part.removeprefix("@"))}]
        if len(children) > 1:
            raise BadValueError(f'"{part}" repeats. Make it the `record`, for a row from each.')
        element = children[0]
    return element.get("#")


def _table(
    elements: list[Element], shape: _ElementShape, tag: str, lists: Sequence[str]
) -> pl.DataFrame:
    columns = list(_columns(elements, shape, "", tag, lists))
    names = distinct_names([_decode(name) for name, _ in columns], [])
    return pl.DataFrame({name: values for name, (_, values) in zip(names, columns, strict=True)})


def _columns(
    elements: list[Element], shape: _ElementShape, prefix: str, own_name: str, lists: Sequence[str]
) -> Iterator[tuple[str, pl.Series]]:
    for key in shape.values or ([] if shape.children else ["#"]):
        bare = key.removeprefix("@")
        taken = bare in shape.children or (prefix + bare == own_name and "#" in shape.values)
        name = own_name if key == "#" else prefix + (key if taken else bare)
        yield name, pl.Series([element.get(key) for element in elements], dtype=pl.String)
    for tag, child in shape.children.items():
        name = prefix + tag
        if child.repeats or tag in lists:
            yield name, _lists([element.get(tag, []) for element in elements], child, tag, lists)
        else:
            only: list[Element] = [
                element[tag][0] if tag in element else {} for element in elements
            ]
            yield from _columns(only, child, name + ".", name, lists)


def _lists(
    groups: list[list[Element]], shape: _ElementShape, tag: str, lists: Sequence[str]
) -> pl.Series:
    inner = _table(list(chain.from_iterable(groups)), shape, tag, lists)
    is_text = not shape.children and shape.values.keys() <= {"#"}
    items = inner.to_series() if is_text else inner.to_struct()
    return cut_into_lists(items, map(len, groups))


def cut_into_lists(items: pl.Series, lengths: Iterable[int]) -> pl.Series:
    import pyarrow as pa

    offsets = list(accumulate(lengths, initial=0))
    return pl.Series(pa.LargeListArray.from_arrays(offsets, items.to_arrow()))


def _decode(name: str) -> str:
    """Undo the SQL/XML spelling of a column's name."""
    return re.sub(
        r"_x((?!D[89A-F])[0-9A-F]{4}|(?:[1-9A-F]|10)[0-9A-F]{4})_",
        lambda c: chr(int(c[1], 16)),
        name,
    )
