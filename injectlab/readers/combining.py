"""Several files as one table, their columns matched by name."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from injectlab.errors import InputError
from injectlab.progress import collect
from injectlab.readers.inference.conversion import leniently
from injectlab.readers.inference.typed_table import Cells, TextTable, as_text, has_text_form
from injectlab.wording import count, quoted

Partition = Mapping[str, str | None]

_BATCH_ROWS = 50_000


class FileNotes:
    """The general notes, then each file's. Similar notes on several files are merged into one."""

    def __init__(self, general: list[str], files: Sequence[Path]) -> None:
        self.general = general
        self.by_file: dict[Path, list[str]] = {path: [] for path in files}
        self.descriptions: dict[str, str] = {}

    def __iter__(self) -> Iterator[str]:
        yield from self.general
        alike: dict[str, dict[Path, str]] = defaultdict(dict)
        for path, notes in self.by_file.items():
            for note in notes:
                alike[re.sub(r'".*"|[0-9][0-9,]*|s\b', "", note)][path] = note
        for found in alike.values():
            (path, note), *others = found.items()
            likewise = f" (and likewise {count(len(others), 'other file')})" if others else ""
            yield note if len(self.by_file) == 1 else f'"{path.name}"{likewise}: {note}'


class MissingColumnsNote(str):
    """The note that some files lack some columns, which can be told of fewer columns."""

    columns: Sequence[str]
    files: Sequence[str]

    @classmethod
    def about(cls, columns: Sequence[str], files: Sequence[str]) -> list[str]:
        note = cls(f"{quoted(columns)}: missing, so null, in {quoted(files, most=3)}.")
        note.columns, note.files = columns, files
        return [note] if columns else []

    def limited_to(self, columns: Container[str]) -> list[str]:
        return self.about([name for name in self.columns if name in columns], self.files)


def combine_cells(
    parts: Mapping[Path, Cells], partitions: Sequence[Partition], notes: list[str]
) -> Cells:
    """The rows of all `parts`, to be typed together. Names match in any letter case."""
    numbers = {name for cells in parts.values() for name in cells.numbers}

    def batches() -> Iterator[pl.DataFrame]:
        spelled: dict[str, str] = {}
        columns: dict[Path, set[str]] = {}
        waiting: list[pl.DataFrame] = []
        rows = 0
        for (path, cells), partition in zip(parts.items(), partitions, strict=True):
            for frame in cells.batches():
                folded = [name.casefold() for name in frame.columns]
                if len(set(folded)) == len(folded) and not all(
                    spelled.setdefault(name.casefold(), name) == name for name in frame.columns
                ):
                    frame = frame.rename(lambda name: spelled.setdefault(name.casefold(), name))
                columns[path] = set(frame.columns) - cells.optional
                if any(dtype != pl.String for dtype in frame.dtypes):
                    numbers.update(column.name for column in frame if column.dtype.is_float())
                    frame = pl.DataFrame({column.name: as_text(column) for column in frame})
                waiting.append(_with_partition(frame, partition))
                if (rows := rows + len(frame)) >= _BATCH_ROWS:
                    yield pl.concat(waiting, how="diagonal_relaxed")
                    waiting, rows = [], 0
        if waiting:
            yield pl.concat(waiting, how="diagonal_relaxed")
        notes.extend(_missing_columns(columns))

    every = parts.values()
    zeros = {cells.day_zero for cells in every}
    types: dict[str, pl.DataType] = {}
    for path, cells in parts.items():
        for name, dtype in cells.types.items():
            types[name] = _common_type(name, types.get(name, dtype), dtype, path)
    return Cells(
        batches,
        point_is_usual=all(cells.point_is_usual for cells in every),
        is_mixed=len({cells.point_is_usual for cells in every}) > 1,
        strings={name for cells in every for name in cells.strings},
        numbers=numbers,
        types=types,
        optional={name for cells in every for name in cells.optional},
        day_zero=zeros.pop() if len(zeros) == 1 else None,
    )


def combine_frames(
    parts: Mapping[Path, pl.LazyFrame],
    partitions: Sequence[Partition],
    notes: list[str],
    declared: Collection[str] = (),
) -> pl.LazyFrame:
    """The rows of all `parts`. Types may differ only where one holds every value of the others.

    A `declared` column whose types differ becomes text, for the caller to convert.
    """
    parts = dict(parts)
    schemas = {path: frame.collect_schema() for path, frame in parts.items()}
    for (path, frame), partition in zip(parts.items(), partitions, strict=True):
        for key in partition.keys() & schemas[path].keys():
            stored = collect(frame.select(_by_name(key).unique())).to_series()
            check_stored_key(path, stored, partition[key])
    types: dict[str, dict[Path, pl.DataType]] = defaultdict(dict)
    for path, schema in schemas.items():
        for name, dtype in schema.items():
            types[name][path] = dtype
    for name, by_file in types.items():
        if len(set(by_file.values())) > 1:
            columns = {path: parts[path].select(_by_name(name)) for path in by_file}
            is_flat = all(has_text_form(dtype) for dtype in by_file.values())
            common = pl.String() if name in declared and is_flat else _exact_type(name, columns)
            if common is not None:
                parts |= {p: parts[p].with_columns(_by_name(name).cast(common)) for p in by_file}
    notes += _missing_columns({path: set(schema) for path, schema in schemas.items()})
    values = partition_values(partitions, types)
    frames = [
        frame.with_columns(pl.lit(c[number], c.dtype).alias(c.name) for c in values)
        for number, frame in enumerate(parts.values())
    ]
    return pl.concat(frames, how="diagonal_relaxed")


def partition_values(partitions: Sequence[Partition], stored: Container[str]) -> pl.DataFrame:
    """A typed row for each file, with the keys in its path that are not `stored` columns."""
    keys = dict.fromkeys(key for partition in partitions for key in partition if key not in stored)
    text = pl.DataFrame(
        {k: pl.Series([p.get(k) for p in partitions], dtype=pl.String) for k in keys}
    )
    return TextTable(Cells(lambda: [text]), {"null_values": []}).frame().collect()


def check_stored_key(path: Path | str, stored: pl.Series, folder: str | None) -> None:
    """Refuse a file whose whole numbers, texts or dates contradict its `key=value` folder."""
    if not (stored.dtype.is_integer() or stored.dtype in (pl.String, pl.Date)):
        return
    named = leniently(pl.Series([folder], dtype=pl.String), stored.dtype).item()
    if named is None and folder is not None:  # As in month=2026-01, over a column of dates.
        return
    if others := [value for value in stored if value not in (named, None, "")]:
        raise InputError(
            f'"{path}" has {others[0]!s:.40} in column "{stored.name}", but its folder says '
            f"{'null' if folder is None else folder}. Correct the file, or rename the folder."
        )


def _with_partition(frame: pl.DataFrame, partition: Partition) -> pl.DataFrame:
    added = [pl.lit(v, pl.String).alias(key) for key, v in partition.items() if key not in frame]
    return frame.with_columns(added) if added else frame


def _by_name(name: str) -> pl.Expr:
    return pl.col(f"^{pl.escape_regex(name)}$")  # A bare name may be taken for a pattern.


def _exact_type(name: str, columns: Mapping[Path, pl.LazyFrame]) -> pl.DataType | None:
    """A type that holds each value of numbers or times. None if Polars can be left to find one."""
    types = {path: column.collect_schema().dtypes()[0] for path, column in columns.items()}
    kinds = set(types.values()) - {pl.Null()}
    for candidate in _candidates(kinds):
        value = pl.first()
        checks = (
            columns[path].select(
                value.cast(candidate, strict=False).cast(own, strict=False).eq_missing(value).all()
            )
            for path, own in types.items()
            if own not in (candidate, pl.Null)
        )
        if collect(pl.concat(checks)).to_series().all():
            return candidate
    common: pl.DataType = pl.Null()
    for path, dtype in types.items():
        common = _common_type(name, common, dtype, path)
    return None


def _candidates(types: set[Any]) -> list[pl.DataType]:
    """The types to try, for those that only their values can reconcile."""
    if len(types) < 2 or all(t.is_integer() for t in types) or all(t.is_float() for t in types):
        return []
    if all(dtype == pl.List for dtype in types):
        return [pl.List(inner) for inner in _candidates({dtype.inner for dtype in types})]
    if all(dtype.is_numeric() for dtype in types):
        if any(dtype.is_float() for dtype in types):
            return [pl.Float64(), pl.Int64()]
        return [pl.Decimal(38, max(getattr(dtype, "scale", 0) for dtype in types))]
    units = [u for u in ("ns", "us", "ms") if any(getattr(t, "time_unit", "") == u for t in types)]
    if all(dtype == pl.Duration for dtype in types):
        return [pl.Duration(unit) for unit in units]  # type: ignore[arg-type]
    zones = {getattr(dtype, "time_zone", None) for dtype in types}
    if all(t in (pl.Date, pl.Datetime) for t in types) and (len(zones) == 1 or None not in zones):
        zone = zones.pop() if len(zones) == 1 else "UTC"
        return [pl.Datetime(unit, zone) for unit in units]  # type: ignore[arg-type]
    return []


def _common_type(name: str, one: pl.DataType, other: pl.DataType, path: Path) -> pl.DataType:
    if one == other:
        return one
    if not _have_common_type(one, other):
        raise InputError(
            f'Column "{name}" is {other} in "{path}" but {one} in earlier files. '
            "Give it one type in schema."
        )
    empties = [pl.DataFrame(schema={"value": dtype}) for dtype in (one, other)]
    return pl.concat(empties, how="vertical_relaxed").dtypes[0]


def _have_common_type(one: Any, other: Any) -> bool:
    """Whether some type holds every value of both."""
    both = (one, other)
    if all(dtype == pl.List for dtype in both):
        return _have_common_type(one.inner, other.inner)
    if all(dtype == pl.Struct for dtype in both):
        fields = one.to_schema()
        return all(
            _have_common_type(fields.get(name, pl.Null), t) for name, t in other.to_schema().items()
        )
    return (
        one == other
        or pl.Null in both
        or all(dtype.is_integer() for dtype in both)
        or all(dtype.is_float() for dtype in both)
        or all(dtype in (pl.String, pl.Categorical) for dtype in both)
    )


def _missing_columns(columns: Mapping[Path, set[str]]) -> list[str]:
    every = set().union(*columns.values())
    first, names = next(iter(columns.items()))
    for path, others in columns.items():
        if not names & others:
            raise InputError(
                f'"{path}" has no column in common with "{first}". '
                "Load them as separate tables, or choose files with a pattern."
            )
    lacking = [path.name for path, names in columns.items() if names != every]
    missing = sorted(every - set.intersection(*columns.values()))
    return MissingColumnsNote.about(missing, lacking)
