"""The records of an XML document as a table."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import accumulate, chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import msgspec
import polars as pl

from injectlab.flows.chains.definitions import Parser
from injectlab.flows.chains.failures import BadValueError
from injectlab.flows.chains.xml_records import Element, ElementShape, RecordReader
from injectlab.flows.chains.xml_structure import XmlName, XmlPath, XmlStructure
from injectlab.progress import progress
from injectlab.readers.csv.text import open_file
from injectlab.readers.inference.headers import distinct_names
from injectlab.readers.inference.typed_table import Cells
from injectlab.readers.read_source import reading_file
from injectlab.wording import quoted

# Few records are alive at a time, or Python's garbage collector doubles the cost.
_CHUNK_BYTES, _CHUNKS_IN_A_BATCH = 2**15, 128


@dataclass(frozen=True)
class XmlFile:
    """A row of text for each record, the line on which it starts, and how to write it again."""

    cells: Cells
    lines: Sequence[int]
    structure: XmlStructure


@dataclass(frozen=True)
class _XmlColumn:
    """The value under `key` in the element that `tags` lead to. With `items`, it is a list."""

    tags: tuple[str, ...]
    key: str
    path: XmlPath
    items: Mapping[str, "_XmlColumn"] = field(default_factory=dict)


def read_xml(parser: Parser, path: Path, stack: ExitStack) -> XmlFile:
    """Read the records, which are spooled until `stack` is closed.

    Attributes and children are columns, deeper ones named `parent.child`. An element that repeats
    anywhere in the file, or whose tag is in the parser's `lists`, is a list.
    """
    spool = Path(stack.enter_context(TemporaryDirectory()), "records")
    reader = RecordReader(parser.record, 2, verbatim=parser.verbatim)
    with reading_file(path), open_file(path) as file:
        _spool_records(reader, file, spool)
    record = reader.shape.name if reader.record_tags else None
    columns = _columns(reader.shape, record.local, parser.lists) if record else {}

    def batches() -> Iterator[pl.DataFrame]:
        with spool.open("rb") as lines:
            tables = (_table(some, columns) for some in map(msgspec.json.decode, lines) if some)
            while some := list(islice(tables, _CHUNKS_IN_A_BATCH)):
                yield pl.concat(some, rechunk=True)

    schema = _table([], columns).schema
    types = {name: kind for name, kind in schema.items() if parser.verbatim or kind.is_nested()}
    if reader.other_elements > len(reader.ancestors):
        reader.losses.add("elements outside the records (record)")
    structure = XmlStructure(
        tuple(reader.ancestors),
        record,
        _paths(columns),
        reader.namespaces,
        frozenset(reader.losses),
    )
    return XmlFile(Cells(batches, types=types), reader.lines, structure)


def _spool_records(reader: RecordReader, file: IO[bytes], spool: Path) -> None:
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


def records_in(text: str, record: str | None) -> list[Element]:
    """The records of a small document; with no `record`, its root."""
    return RecordReader(record, 1).feed(text.strip(), last=True)


def field_of(element: Element, name: str) -> str | None:
    """The text of a child or an attribute, named as `read_xml` would name its column."""
    for part in name.split("."):
        children = element.get(part) or [{"#": element.get("@" + part.removeprefix("@"))}]
        if len(children) > 1:
            raise BadValueError(f'"{part}" repeats. Make it the `record`, for a row from each.')
        element = children[0]
    return element.get("#")


def _columns(shape: ElementShape, tag: str, lists: Sequence[str]) -> dict[str, _XmlColumn]:
    """The columns of a record, or the fields of a list's items."""

    def below(
        shape: ElementShape, tags: tuple[str, ...], way: tuple[XmlName, ...]
    ) -> Iterator[tuple[str, _XmlColumn]]:
        prefix, own_name = "".join(f"{step}." for step in tags), ".".join(tags) or tag
        for key in shape.values or ([] if shape.children else ["#"]):
            bare = key.removeprefix("@")
            taken = bare in shape.children or (prefix + bare == own_name and "#" in shape.values)
            name = own_name if key == "#" else prefix + (key if taken else bare)
            yield name, _XmlColumn(tags, key, XmlPath(way, shape.values.get(key)))
        for key, child in _in_document_order(shape.children):
            if child.repeats or key in lists:
                items = _columns(child, key, lists)
                path = XmlPath((*way, child.name), fields=_paths(items))
                yield prefix + key, _XmlColumn(tags, key, path, items)
            else:
                yield from below(child, (*tags, key), (*way, child.name))

    names, columns = zip(*below(shape, (), ()), strict=True)
    return dict(zip(distinct_names(list(map(_decode, names)), []), columns, strict=True))


def _in_document_order(children: Mapping[str, ElementShape]) -> Iterator[tuple[str, ElementShape]]:
    """As first seen, except that an element which early records lack gets its proper place."""
    left = dict(children)
    while left:
        ready = (tag for tag, child in left.items() if left.keys().isdisjoint(child.follows))
        tag = next(chain(ready, left))
        yield tag, left.pop(tag)


def _paths(columns: Mapping[str, _XmlColumn]) -> dict[str, XmlPath]:
    return {name: column.path for name, column in columns.items()}


def _table(records: list[Element], columns: Mapping[str, _XmlColumn]) -> pl.DataFrame:
    found: dict[tuple[str, ...], list[Element]] = {(): records}

    def elements(tags: tuple[str, ...]) -> list[Element]:
        for depth, tag in enumerate(tags):
            if (way := tags[: depth + 1]) not in found:
                found[way] = [e[tag][0] if tag in e else {} for e in found[tags[:depth]]]
        return found[tags]

    def values(column: _XmlColumn) -> pl.Series:
        if not column.items:
            return pl.Series([e.get(column.key) for e in elements(column.tags)], dtype=pl.String)
        groups = [element.get(column.key, []) for element in elements(column.tags)]
        inner = _table(list(chain.from_iterable(groups)), column.items)
        is_text = [item.path for item in column.items.values()] == [XmlPath(())]
        return cut_into_lists(inner.to_series() if is_text else inner.to_struct(), map(len, groups))

    return pl.DataFrame({name: values(column) for name, column in columns.items()})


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
