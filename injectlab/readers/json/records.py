"""The records of a JSON or JSON Lines file, wherever in the document they are."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain
from typing import Any

import msgspec
import polars as pl

from injectlab.errors import InputError, not_found
from injectlab.readers.bad_content import BadContentError
from injectlab.readers.csv.byte_checks import line_count
from injectlab.readers.inference.headers import distinct_names
from injectlab.readers.json.flat_lines import flat_frame
from injectlab.readers.options import ReadOptions
from injectlab.wording import quoted

Record = dict[str, Any]

_BATCH_ROWS = 50_000
_SEARCH_DEPTH = 3


def record_batches(
    blocks: Iterator[bytes], options: ReadOptions, notes: list[str], *, lines: bool
) -> Iterator[list[Record] | pl.DataFrame]:
    """The records in `blocks` of whole lines. With `lines`, an outermost object is one record.

    A file with one value on each line is streamed. Any other is held in memory. Flat records
    may come as a frame.
    """
    decoder = _decoder(notes)
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    if _has_value_per_line(first, decoder):
        if "table" in options:
            raise InputError("It has a record on each line, so table does not apply. Leave it out.")
        yield from _line_batches(blocks, decoder, notes)
        return
    values = list(_values(b"".join(blocks).decode(), decoder))
    if len(values) == 1 and not (lines and isinstance(values[0], dict) and "table" not in options):
        values = _table_in(values[0], options.get("table"), notes)
    records = _as_records(values, _array_header(values, notes))
    for start in range(0, len(records), _BATCH_ROWS):
        yield records[start : start + _BATCH_ROWS]


def _decoder(notes: list[str]) -> json.JSONDecoder:
    def record(pairs: list[tuple[str, Any]]) -> Record:
        found = dict(pairs)
        if len(found) < len(pairs):
            repeats: list[str] = []
            names = distinct_names([name for name, _ in pairs], repeats)
            notes.extend(note for note in repeats if note not in notes)
            return {name: value for name, (_, value) in zip(names, pairs, strict=True)}
        return found

    return json.JSONDecoder(
        parse_float=Decimal, parse_constant=str, object_pairs_hook=record, strict=False
    )


@contextmanager
def _explain_errors(lines_above: int = 0) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        line = lines_above + error.lineno
        near = " ".join(error.doc[max(0, error.pos - 20) : error.pos + 20].split())
        raise BadContentError(
            f"Line {line:,} is not JSON: {error.msg}, near ",
            f"`{near}`",
            ". JSON allows no comments or trailing commas, and no text outside a code fence.",
        ) from None
    except (RecursionError, ValueError, ArithmeticError):
        raise InputError("It is nested too deeply, or holds a number that is too long.") from None


def _has_value_per_line(block: bytes, decoder: json.JSONDecoder) -> bool:
    two_lines = re.match(rb"\s*([^\r\n]+)[\r\n]\s*\S", block)
    try:
        return two_lines is not None and isinstance(
            decoder.decode(two_lines[1].decode()), dict | list
        )
    except (RecursionError, ValueError, ArithmeticError):
        return False


def _line_batches(
    blocks: Iterator[bytes], decoder: json.JSONDecoder, notes: list[str]
) -> Iterator[list[Record] | pl.DataFrame]:
    lines_above, names = 0, None
    for block in blocks:
        if (frame := flat_frame(block)) is None:
            blocks = chain([block], blocks)
            break
        lines_above, names = lines_above + line_count(block), list[str]()
        yield frame
    for block in blocks:
        values = _decode_strict_lines(block) or list(_line_values(block, decoder, lines_above))
        lines_above += block.count(b"\n") or block.count(b"\r")
        names = _array_header(values, notes) if names is None else names
        yield _as_records(values, names)


def _decode_strict_lines(block: bytes) -> list[Any] | None:
    """The values of strict JSON Lines. None if msgspec fails, or has dropped a repeated key."""
    try:
        values = msgspec.json.Decoder(float_hook=Decimal).decode_lines(block)
    except (ValueError, RecursionError, ArithmeticError):
        return None
    return values if msgspec.json.encode(values).count(b'":') == block.count(b'":') else None


def _line_values(block: bytes, decoder: json.JSONDecoder, lines_above: int) -> Iterator[Any]:
    for number, line in enumerate(block.splitlines(), lines_above):
        if text := line.decode().strip():
            with _explain_errors(number):
                value = decoder.decode(text)
            yield value


def _values(text: str, decoder: json.JSONDecoder) -> Iterator[Any]:
    position, content = 0, re.compile(r"\S")
    while start := content.search(text, position):
        with _explain_errors():
            value, position = decoder.raw_decode(text, start.start())
        yield value


def _table_in(document: Any, key: str | None, notes: list[str]) -> list[Any]:
    lists = dict(_lists(document, _SEARCH_DEPTH))
    if key is not None:
        if key not in lists:
            raise not_found("list of records", key, lists, where="the file")
        return lists[key]
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if {"columns", "data"} <= lists.keys() and all(type(n) is str for n in lists["columns"]):
        names, index = lists["columns"], lists.get("index", [])
        if len(index) == len(lists["data"]) and not _counts_rows(index):
            rows = _as_records(lists["data"], distinct_names(names, notes))
            return _add_key_column(zip(index, rows, strict=True), names, notes)
        return [names, *lists["data"]]
    tables = [key for key, rows in lists.items() if rows and isinstance(rows[0], dict)]
    if len(tables) > 1:
        raise InputError(f"It holds records under {quoted(tables)}. Choose one with table.")
    if tables:
        notes.append(f'Read only the records under "{tables[0]}" (table).')
        return lists[tables[0]]
    parts = list(document.values())
    if parts and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if len(parts) > 1 and all(isinstance(part, dict) for part in parts):
        if all(index.isdigit() for part in parts for index in part):  # As pandas writes by default.
            index = list(dict.fromkeys(chain(*parts)))
            rows = [{name: part.get(at) for name, part in document.items()} for at in index]
            if _counts_rows(index):
                return rows
            return _add_key_column(zip(index, rows, strict=True), document, notes)
        return _add_key_column(document.items(), chain(*parts), notes)
    return [document]


def _counts_rows(index: list[Any]) -> bool:
    return all(str(key) == str(number) for number, key in enumerate(index))


def _add_key_column(
    rows: Iterable[tuple[Any, Record]], names: Iterable[str], notes: list[str]
) -> list[Any]:
    """The records, each with its key in a column of a name that is not among `names`."""
    column = distinct_names([*set(names), "key"], [])[-1]
    notes.append(f'The key of each row is in the column "{column}".')
    return [{column: key, **record} for key, record in rows]


def _lists(document: Any, depth: int, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items() if depth and isinstance(document, dict) else ():
        if isinstance(value, list):
            yield prefix + key, value
        else:
            yield from _lists(value, depth - 1, f"{prefix}{key}.")


def _array_header(values: list[Any], notes: list[str]) -> list[str]:
    """The column names for rows that are arrays. If the first row gives them, it is taken out."""
    if not values or not isinstance(values[0], list):
        return []
    if all(isinstance(cell, str) for cell in values[0]):
        return distinct_names(values.pop(0), notes)
    return distinct_names([""] * len(values[0]), notes)


def _as_records(values: list[Any], names: list[str]) -> list[Record]:
    def record(value: Any) -> Record:
        if isinstance(value, list) and 0 < len(value) <= len(names):
            return dict(zip(names, value, strict=False))
        return {} if value is None else {"value": value}

    return [value if type(value) is dict else record(value) for value in values]
