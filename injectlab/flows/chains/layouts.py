"""Files with several record layouts: a table for each, tied to its parent, with counts checked."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from injectlab.errors import InputError
from injectlab.flows.chains.definitions import Parser, RecordLayout
from injectlab.flows.chains.lines import data_lines, field_names
from injectlab.flows.chains.records import SOURCE, FileRecords
from injectlab.tables.columns import require_columns
from injectlab.wording import count, quoted


class LayoutFile:
    """One file's lines, sorted into the parser's layouts.

    Attributes:
        unmatched: The lines that fit no layout, all rejected.
    """

    def __init__(self, parser: Parser, path: Path, notes: list[str], stack: ExitStack) -> None:
        self._layouts = parser.layouts
        self.records = {name: FileRecords(stack) for name in parser.layouts}
        self.unmatched = FileRecords(stack)
        parsers = {name: parser.for_layout(name) for name in parser.layouts}
        names = {name: field_names(own) for name, own in parsers.items()}
        for name, layout in parser.layouts.items():
            require_columns([*layout.schema, *layout.counts], names[name], f'the layout "{name}"')
            if taken := {"file", *_key_names(name, layout)}.intersection(names[name]):
                raise InputError(f'The layout "{name}" adds {quoted(taken)}. Rename that field.')
        for lines in data_lines(parser, path, parser.skip_rows or 0, notes):
            for name, layout in parser.layouts.items():
                matches = lines["line"].str.contains(f"^(?:{layout.match})")
                self.records[name].add_lines(parsers[name], names[name], lines.filter(matches))
                lines = lines.filter(~matches)
            self._add_unmatched(lines)
        self._lines = {name: _all_lines(records) for name, records in self.records.items()}
        for name, layout in parser.layouts.items():
            for field, counted in layout.counts.items():
                self._check_count(name, field, counted)

    def reject_orphans(self) -> None:
        """Reject the records whose parent is missing or rejected. Parents are defined first."""
        for name, layout in self._layouts.items():
            if layout.parent is not None:
                parent = pl.nth(1)
                sound = _sound_lines(self.records[layout.parent]).implode()
                reason = (
                    pl.when(parent.is_null())
                    .then(pl.lit(f'No "{layout.parent}" comes before it'))
                    .when(~parent.is_in(sound))
                    .then(pl.format(f'Its "{layout.parent}" on line {{}} is rejected', parent))
                )
                self.records[name].reject(self.keys(name).select(reason).to_series())

    def keys(self, name: str) -> pl.DataFrame:
        """For each record that is still in, its own line and that of its parent."""
        layout, lines = self._layouts[name], _sound_lines(self.records[name])
        columns = [lines]
        if layout.parent is not None:
            parents = self._lines[layout.parent]
            latest = pl.concat([parents.clear(1), parents])
            columns.append(latest.gather(parents.search_sorted(lines)))
        return pl.DataFrame(dict(zip(_key_names(name, layout), columns, strict=True)))

    def _add_unmatched(self, lines: pl.DataFrame) -> None:
        # It may be a damaged parent, whose children would then go to the parent before it.
        if lines.height and any(layout.parent for layout in self._layouts.values()):
            raise InputError(
                f"Line {lines['number'][0]:,} matches none of the layouts "
                f"{quoted(self._layouts)}. Correct it, or add a layout for it."
            )
        reason = pl.lit("The line matches no layout")
        self.unmatched.add(lines.select(line="number", reason=reason, record="line").cast(SOURCE))

    def _check_count(self, name: str, field: str, counted: tuple[str, ...]) -> None:
        """A trailer counts the records since the trailer before it, rejected ones included."""
        records, trailers = self.records[name], self._lines[name]
        for line, reason, _ in pl.concat(records.rejected).head(1).iter_rows():
            raise InputError(f'The "{name}" on line {line:,} cannot be read. {reason}.')
        lines = pl.concat(self._lines[other] for other in set(counted)).sort()
        so_far = lines.search_sorted(trailers, side="right").cast(pl.Int64)
        found = so_far - so_far.shift(fill_value=0)
        stated = pl.concat(batch[field] for batch in records.cells.batches()).fill_null("")
        wrong = stated.str.strip_chars().cast(pl.Int64, strict=False).ne_missing(found)
        for at in wrong.arg_true().head(1):
            raise InputError(
                f'The "{name}" on line {trailers[at]:,} has {field} = "{stated[at]:.20}", but it '
                f"follows {count(found[at], 'record')} of {quoted(counted)}. Fetch the file again."
            )
        parent = self._layouts[name].parent
        needed = 1 if parent is None else len(self._lines[parent])
        if len(trailers) < needed or found.sum() < len(lines):
            raise InputError(
                f'A record of the layout "{name}" is missing, so the file may be cut short. '
                "Fetch it again."
            )


def with_keys(frame: pl.LazyFrame, name: str, files: Mapping[str, LayoutFile]) -> pl.LazyFrame:
    """Put the file's name and the lines in front of a layout's typed fields."""
    keys = (
        file.keys(name).select(pl.lit(label).alias("file"), pl.all())
        for label, file in files.items()
    )
    return pl.concat([pl.concat(keys).lazy(), frame], how="horizontal")


def _key_names(name: str, layout: RecordLayout) -> list[str]:
    return [f"{own}_line" for own in (name, layout.parent) if own is not None]


def _sound_lines(records: FileRecords) -> pl.Series:
    return records.sources().select("line").collect().to_series()


def _all_lines(records: FileRecords) -> pl.Series:
    return pl.concat([_sound_lines(records), *(bad["line"] for bad in records.rejected)]).sort()
