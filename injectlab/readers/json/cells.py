"""JSON records as cells. Nested values keep their structure wherever it is regular."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from injectlab.errors import InputError
from injectlab.readers.csv.fences import without_fence
from injectlab.readers.csv.text import utf8_blocks
from injectlab.readers.inference.typed_table import Cells
from injectlab.readers.json.flat_lines import KINDS
from injectlab.readers.json.records import Record, record_batches
from injectlab.readers.limits import MAX_SPARSE_CELLS, is_too_sparse, too_sparse
from injectlab.readers.options import ReadOptions
from injectlab.readers.streams import Spool
from injectlab.wording import quoted

DEEPEST = 32
MAX_FIELDS = 1000
MAX_COLUMNS = 10_000

_encode = msgspec.json.Encoder(decimal_format="number").encode


class _IrregularError(Exception):
    """No one type holds these values."""


@dataclass
class _ValueShape:
    """The kinds of value found at one place in the records."""

    kinds: set[type] = field(default_factory=set)
    largest: int = 0
    items: int = 0  # In all the lists at this place.
    parts: dict[str, "_ValueShape"] = field(default_factory=lambda: defaultdict(_ValueShape))

    def add(self, values: list[Any], depth: int = 0) -> None:
        self.kinds |= set(map(type, values)) - {type(None)}
        if depth > DEEPEST:
            self.kinds.add(object)
        elif self.kinds == {list}:
            items = list(chain.from_iterable(filter(None, values)))
            self.items += len(items)
            self.parts[""].add(items, depth + 1)
        elif self.kinds == {dict}:
            records = list(filter(None, values))
            by_key = defaultdict(list)
            for record in records:
                for key, value in record.items():
                    by_key[key].append(value)
            if len(by_key.keys() | self.parts.keys()) > MAX_FIELDS:
                self.kinds.add(object)
                return
            for key, found in by_key.items():
                self.parts[key].add(found, depth + 1)
        elif depth and int in self.kinds:
            self.largest = max([self.largest, *(abs(v) for v in values if type(v) is int)])

    def cells(self, rows: int) -> int:
        """How many values, present or missing, `rows` values of this shape take when typed."""
        if self.kinds == {list}:
            return rows + self.parts[""].cells(self.items)
        return sum(part.cells(rows) for part in self.parts.values()) or rows

    def dtype(self) -> pl.DataType:
        if self.kinds == {list}:
            return pl.List(self.parts[""].dtype())
        if self.kinds == {dict} and self.parts:
            return pl.Struct({key: shape.dtype() for key, shape in self.parts.items()})
        if not self.kinds:
            return pl.Null()
        if self.kinds == {str}:
            return pl.String()
        if self.kinds == {bool}:
            return pl.Boolean()
        if self.kinds == {int} and self.largest < 2**63:
            return pl.Int64()
        if self.kinds <= {int, Decimal} and self.largest <= 2**53:
            return pl.Float64()
        raise _IrregularError


def json_cells(
    path: Path, options: ReadOptions, notes: list[str], spool: Spool, *, lines: bool
) -> Cells:
    """Read the file's records into `spool`. A key that a record lacks is a missing value."""
    shapes: dict[str, _ValueShape] = defaultdict(_ValueShape)
    size = rows = 0

    def blocks() -> Iterator[bytes]:
        nonlocal size
        for block in without_fence(utf8_blocks(path, options.get("encoding"), notes), notes):
            size += len(block)
            yield block

    for records in record_batches(blocks(), options, notes, lines=lines):
        rows += len(records)
        if isinstance(records, pl.DataFrame):
            for name, dtype in records.schema.items():
                shapes[name].kinds |= {KINDS[dtype.base_type()]} - {type(None)}
            spool.add(records)
            continue
        names = dict.fromkeys(chain(shapes, *records))
        if len(names) > MAX_COLUMNS:
            raise InputError(f"Its records have more than {MAX_COLUMNS:,} different keys.")
        if is_too_sparse(rows * len(names), size):
            raise too_sparse(rows, len(names), "Save each key and value as a record of its own.")
        step = MAX_SPARSE_CELLS // 2 // max(len(names), 1)
        for start in range(0, len(records), step):
            spool.add(_text_frame(records[start : start + step], names, shapes))
    if not shapes:
        raise InputError("It has no records at all.")
    types: dict[str, pl.DataType] = {}
    irregular = []
    for name, shape in shapes.items():
        if shape.kinds & {list, dict}:
            try:
                if is_too_sparse(shape.cells(rows), size):
                    raise _IrregularError
                types[name] = shape.dtype()
            except _IrregularError:
                types[name] = pl.String()
                irregular.append(name)
    if irregular:
        notes.append(f"{quoted(irregular)}: kept as JSON text: the values differ in structure.")
    strings = {name for name, shape in shapes.items() if shape.kinds == {str}}
    numbers = {name for name, shape in shapes.items() if Decimal in shape.kinds}
    plain: dict[str, pl.DataType | None] = {}

    def batches() -> Iterator[pl.DataFrame]:
        for batch in spool:
            yield pl.DataFrame([_cells(column, plain.get(column.name)) for column in batch])

    return Cells(batches, strings=strings, numbers=numbers, types=types, plain=plain)


def _cells(values: pl.Series, plain: pl.DataType | None) -> pl.Series:
    """Values as text, unless they are more of the plain numbers that the column has held."""
    if values.dtype.is_numeric() and values.dtype == plain and values.is_between(-1e13, 1e13).all():
        return values
    return values.cast(pl.String)


def _text_frame(
    records: list[Record], names: Iterable[str], shapes: dict[str, _ValueShape]
) -> pl.DataFrame:
    columns = {}
    for name in names:
        values = [record.get(name) for record in records]
        shapes[name].add(values)
        try:
            if shapes[name].kinds != {str}:
                spell = str if shapes[name].kinds <= {int, Decimal} else _as_text
                values = [None if value is None else spell(value) for value in values]
            columns[name] = pl.Series(values, dtype=pl.String)
        except (UnicodeError, TypeError, RecursionError) as error:
            raise InputError(f'"{name!a}" holds a value that cannot be stored ({error}).') from None
    return pl.DataFrame(columns)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else _encode(value).decode()
