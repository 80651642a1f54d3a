"""How a delimited file is written, worked out from its first lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import polars as pl

from injectlab.errors import InputError
from injectlab.readers.csv.text import MAX_ROW_BYTES
from injectlab.readers.inference.dates import readings
from injectlab.readers.inference.headers import are_names, header_position, is_measure
from injectlab.readers.inference.value_patterns import Kind, kind_of
from injectlab.readers.limits import MAX_COLUMNS, check_width
from injectlab.readers.options import ReadOptions

if TYPE_CHECKING:
    from _csv import Reader

NO_SEPARATOR = "\x1f"
_SEPARATORS = "\t;|,"  # On a tie the earlier wins, since commas also occur within values.
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class CsvDialect:
    """The separator, quote and escape characters of a file.

    Attributes:
        spaced: A space follows each separator.
        all_quoted: Every field is in quotes, so `""` is the only way to write a missing value.
    """

    separator: str
    quote: str
    escape: str = ""
    spaced: bool = False
    all_quoted: bool = False

    def reader(self, lines: Iterable[bytes], *, strict: bool) -> "Reader":
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
        return csv.reader(
            map(bytes.decode, lines),
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape or None,
            skipinitialspace=self.spaced,
            strict=strict,
        )


def separator_of(option: str | None) -> str:
    """The character that the option `separator` stands for. The default is a comma."""
    return _parse_character("separator", option or ",")


def stated_separator(first_line: bytes) -> str | None:
    """The separator in the line `sep=;`, which files for Excel may start with."""
    stated = re.fullmatch(rb'(?i)"?sep=([\t -~])"?[,;]*\s*', first_line)
    return stated[1].decode() if stated else None


def detect_dialect(lines: Sequence[bytes], options: ReadOptions, notes: list[str]) -> CsvDialect:
    """The dialect of a file that starts with `lines`."""
    dialect = CsvDialect(
        separator=separator_of(options.get("separator")),
        quote=_parse_character("quote", options.get("quote", '"')),
        escape=_parse_character("escape", options.get("escape", "")),
    )
    lines = lines[options.get("skip_rows", 0) :]
    sample = b"".join(lines).decode()
    _check_widths(lines, _separators(options))
    if "separator" not in options:
        fits = {
            mark: _fit_score(replace(dialect, separator=mark), lines)
            for mark in _SEPARATORS
            if mark in sample
        }
        best = max(fits, key=fits.__getitem__, default=None)
        dialect = replace(dialect, separator=best if best and fits[best] else NO_SEPARATOR)
        if dialect.separator in ";|":
            notes.append(f'Fields are separated by "{dialect.separator}" (separator).')
    if dialect.separator in (NO_SEPARATOR, " "):
        dialect = _with_spaces(dialect, lines, options, notes)
    if len({dialect.separator, dialect.quote or None, dialect.escape or 0}) < 3:
        raise InputError("separator, quote and escape must be different characters.")
    rows = list(dialect.reader(lines, strict=False))
    header = rows[header_position(rows)] if rows else []
    if header[1:] and all(cell.startswith(" ") for cell in header[1:]):
        dialect = replace(dialect, spaced=True)
    may_differ = dialect.quote in sample and not {"quote", "escape"} & options.keys()
    if may_differ and not _is_well_quoted(dialect, lines):
        for other, note in _other_quotings(dialect, sample):
            if _is_well_quoted(other, lines):
                notes.append(note)
                return other
    return replace(dialect, all_quoted=len(header) > 1 and _quotes_everything(dialect, sample))


def splittings(lines: Sequence[bytes], options: ReadOptions) -> Iterator[list[list[str]]]:
    """The lines split at each separator that may be theirs, without regard to quotes."""
    texts = [line.decode(errors="replace") for line in lines]
    for mark in _separators(options):
        if any(mark in text for text in texts):
            yield [[cell.strip('"\r\n') for cell in text.split(mark)] for text in texts]


def _separators(options: ReadOptions) -> str:
    return separator_of(options["separator"]) if "separator" in options else _SEPARATORS


def _check_widths(lines: Sequence[bytes], marks: str) -> None:
    """Refuse too many columns before any work is done on each.

    A long value may hold any number of marks. So a line passes if it opens a quote, or if some
    mark splits it as it does the first line.
    """
    for line in lines:
        if len(line) > MAX_COLUMNS:
            bare = re.sub(rb'"[^"]*"?', b"", line)
            counts = [(bare.count(mark), lines[0].count(mark)) for mark in marks.encode()]
            is_value = line.count(b'"') % 2 or any(0 < n == top < MAX_COLUMNS for n, top in counts)
            if not is_value:
                check_width(1 + max(counts)[0])


def _with_spaces(
    dialect: CsvDialect, lines: Sequence[bytes], options: ReadOptions, notes: list[str]
) -> CsvDialect:
    """Split at spaces, or at runs of them, if that makes a table. Words alone may be one value."""
    spaced = replace(dialect, separator=" ", spaced=True)
    rows = [row for row in spaced.reader(map(bytes.strip, lines), strict=False) if row]
    rows = rows[header_position(rows) :]
    if len(rows) < 2 or len(rows[0]) < 2 or len(set(map(len, rows))) > 1:
        return dialect
    is_aligned = any(line.startswith(b" ") or b"  " in line.strip() for line in lines)
    if "separator" in options:
        return replace(dialect, spaced=is_aligned and dialect.separator == " ")
    figures = sum(2 * sum(map(is_measure, c)) > len(c) for c in zip(*rows[1:], strict=True))
    if not figures or _are_single_values(rows[1:]) or any(map(_is_grouped, rows[1:])):
        return dialect
    if figures == 1 and not (is_aligned and are_names(rows[0])):
        notes.append('Read as one column, but spaces may separate fields (separator="space").')
        return dialect
    notes.append("Fields are separated by spaces (separator).")
    return replace(spaced, spaced=is_aligned)


def _are_single_values(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the rows are numbers or dates that hold spaces. `1 2 3.5` only looks like a date."""
    texts = [" ".join(row) for row in rows]
    misfits = len(texts) - sum(map(is_measure, texts))
    if doubtful := [text for text in texts if kind_of(text) is Kind.DATE]:
        days = readings(pl.Series(doubtful)).select(pl.coalesce("day_first", "month_first"))
        misfits += days.to_series().null_count()
    return 2 * misfits < len(texts)


def _is_grouped(row: Sequence[str]) -> bool:
    """Whether the fields may be the groups of a telephone number."""
    return bool(re.match(r"\+[0-9]|\(|0[0-9]", row[0])) and all(
        c.strip("+()").isdigit() for c in row
    )


def _quotes_everything(dialect: CsvDialect, sample: str) -> bool:
    """Whether even numbers are quoted. Writers that use `""` for empty text leave them bare."""
    unclosed = '"(?:[^"]++|"")*+'
    fields = rf'(?:{unclosed}"(?:{re.escape(dialect.separator)}|[\r\n]*+))++(?:{unclosed})?'
    return bool(re.search(r'"[0-9.]+"', sample) and re.fullmatch(fields, sample))


def _parse_character(option: str, given: str) -> str:
    mark = _SEPARATOR_NAMES.get(given, given)
    if len(mark) > 1 or not mark.isascii() or mark in ("\n", "\r"):
        raise InputError(f'The option {option} takes one ASCII character, not "{given}".')
    return mark


def _fit_score(dialect: CsvDialect, lines: Sequence[bytes]) -> float:
    """How well the rows agree with the header in this dialect; 0 if the header does not split."""
    rows = list(dialect.reader(lines, strict=False))
    table = [row for row in rows[header_position(rows) :] if row]
    if not table or len(table[0]) < 2:
        return 0
    agreeing = sum(1 if len(row) == len(table[0]) else 0.5 * (len(row) > 1) for row in table)
    return agreeing / sum(map(bool, rows))


def _is_well_quoted(dialect: CsvDialect, lines: Sequence[bytes]) -> bool:
    try:
        list(dialect.reader(lines, strict=True))
    except csv.Error as error:
        return is_unfinished(error)  # The sample may end in the middle of a field.
    return True


def is_unfinished(error: csv.Error) -> bool:
    """Whether the lines ended inside quotes."""
    return "end of data" in str(error)


def _other_quotings(dialect: CsvDialect, sample: str) -> Iterator[tuple[CsvDialect, str]]:
    if '\\"' in sample:
        yield replace(dialect, escape="\\"), "A backslash escapes the next character (escape)."
    if dialect.separator == "\t":
        yield replace(dialect, quote=""), "Quotes were read as part of the text (quote)."
