"""Machine-made CSV, scanned by the plan itself. A line with too few or too many fields fails."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from injectlab.errors import InputError
from injectlab.flows.chains.definitions import Parser
from injectlab.readers.csv import byte_checks
from injectlab.readers.csv.dialect import CsvDialect, separator_of
from injectlab.readers.csv.text import open_file, utf8_blocks
from injectlab.readers.files import nfs_inodes, require_inodes
from injectlab.readers.read_source import reading_file
from injectlab.store.files.datafiles import as_source
from injectlab.wording import count


def scan_strict(parser: Parser, path: Path, types: Mapping[str, pl.DataType]) -> pl.LazyFrame:
    """The file's columns as text, or in these `types`. Only the header is read now."""
    if parser.encoding or parser.skip_footer or parser.day_first is not None:
        raise InputError(
            "A strict parser takes no encoding, skip_footer or day_first. Remove `strict`."
        )
    separator = separator_of(parser.separator)
    options: dict[str, Any] = {
        "glob": False,
        "separator": separator,
        "has_header": parser.header is not False,
        "skip_lines": parser.skip_rows or 0,
        "null_values": list(parser.null_values or ()) or None,
        "decimal_comma": bool(parser.decimal_comma),
    }
    given = list(parser.columns) if parser.header is False and parser.columns else None
    with reading_file(path):
        source, inodes = as_source(path), nfs_inodes([path])
        header = pl.scan_csv(source, infer_schema=False, new_columns=given, **options)
        names = header.collect_schema().names()
    schema = {name: types.get(name, pl.String) for name in names}
    rows = pl.scan_csv(source, schema=schema, **options)
    # Polars refuses a long line only if every column is read, so the check is given them all.
    dialect = CsvDialect(separator, '"')
    check = _Lines(path, dialect, options["skip_lines"], len(names), inodes).check
    fields = pl.struct(pl.all()).alias("fields")
    return rows.filter(fields.map_batches(check, pl.Boolean, is_elementwise=True))


@dataclass
class _Lines:
    path: Path
    dialect: CsvDialect
    skipped: int
    width: int
    inodes: dict[Path, int]

    def check(self, rows: pl.Series) -> pl.Series:
        """Accept every row, or raise. Polars pads a short line, so its last field is null."""
        require_inodes(self.inodes)
        if rows.struct.unnest().to_series(-1).has_nulls() and self._fault:
            raise InputError(f"{self._fault}. Correct it, or remove `strict`.")
        return rows.is_not_null()

    @cached_property
    def _fault(self) -> str | None:
        if not any(map(self._may_have_short_line, self._blocks())):
            return None
        with open_file(self.path) as file:  # Slower, but it knows that a value may span lines.
            rows = self.dialect.reader(islice(file, self.skipped, None), strict=False)
            for row in rows:
                if max(len(row), 1) != self.width:
                    where = f'Line {self.skipped + rows.line_num:,} of "{self.path.name}"'
                    return f"{where} has {count(len(row), 'field')}, not {self.width}"
        return None

    def _blocks(self) -> Iterator[bytes]:
        blocks = utf8_blocks(self.path, "utf-8", [])
        return chain([next(blocks).split(b"\n", self.skipped)[-1]], blocks)

    def _may_have_short_line(self, block: bytes) -> bool:
        block = byte_checks.pad(block)
        quotes = byte_checks.field_quotes(block, self.dialect)
        if quotes is None or len(quotes) % 2:
            return True
        return bool(byte_checks.short_records(block, self.dialect, quotes, self.width))
