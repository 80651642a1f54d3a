"""Several files as one table, their columns matched by name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from injectlab.errors import InputError
from injectlab.readers.inference.typed_table import Cells, TextTable, as_text
from injectlab.wording import count, quoted

Partition = Mapping[str, str | None]

_BATCH_ROWS = 50_000


class FileNotes:
    """The general notes, then each file's. Similar notes on several files are merged into one."""

    def __init__(self, general: list[str], files: Sequence[Path]) -> None:
        self.general = general
        self.by_file: dict[Path, list[str]] = {path: [] for path in files}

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


def combine_cells(
    parts: Mapping[Path, Cells], partitions: Sequence[Partition], notes: list[str]
) -> Cells:
    """The rows of all `parts`, to be typed together. Names match in any letter case."""
    numbers = {name for cells in parts.values() for name in cells.numbers}

    def batches() -> Iterator[pl.DataFrame]:
        spelled: dict[str, str] = {}
        columns: dict[Path, set[str]] = {}
        waiting: list[pl.DataFrame] = []
        for (path, cells), partition in zip(parts.items(), partitions, strict=True):
            for frame in cells.batches():
                folded = [name.casefold() for name in frame.columns]
                if len(set(folded)) == len(folded):
                    frame = frame.rename(lambda name: spelled.setdefault(name.casefold(), name))
                columns[path] = set(frame.columns) - cells.optional
                numbers.update(column.name for column in frame if column.dtype.is_float())
                frame = pl.DataFrame({column.name: as_text(column) for column in frame})
                waiting.append(_with_partition(frame.lazy(), partition).collect())
                if sum(map(len, waiting)) >= _BATCH_ROWS:
                    yield pl.concat(waiting, how="diagonal_relaxed")
                    waiting.clear()
        if waiting:
            yield pl.concat(waiting, how="diagonal_relaxed")
        notes.extend(_missing_columns(columns))

    every = parts.values()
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
    )


def combine_frames(
    parts: Mapping[Path, pl.LazyFrame], partitions: Sequence[Partition], notes: list[str]
) -> pl.LazyFrame:
    """The rows of all `parts`. Types may differ only where one holds every value of the other."""
    schemas = {path: frame.collect_schema() for path, frame in parts.items()}
    types: dict[str, pl.DataType] = {}
    for path, schema in schemas.items():
        for name, dtype in schema.items():
            types[name] = _common_type(name, types.get(name, dtype), dtype, path)
    notes += _missing_columns({path: set(schema) for path, schema in schemas.items()})
    keys = dict.fromkeys(key for partition in partitions for key in partition if key not in types)
    text = pl.DataFrame(
        {k: pl.Series([p.get(k) for p in partitions], dtype=pl.String) for k in keys}
    )
    values = TextTable(Cells(lambda: [text]), {"null_values": []}).frame().collect()
    frames = [
        frame.with_columns(pl.lit(c[number], c.dtype).alias(c.name) for c in values)
        for number, frame in enumerate(parts.values())
    ]
    return pl.concat(frames, how="diagonal_relaxed")


def _with_partition(frame: pl.LazyFrame, partition: Partition) -> pl.LazyFrame:
    present = frame.collect_schema()
    return frame.with_columns(
        pl.lit(value, pl.String).alias(key)
        for key, value in partition.items()
        if key not in present
    )


def _common_type(name: str, one: pl.DataType, other: pl.DataType, path: Path) -> pl.DataType:
    if one == other:
        return one
    if not _have_common_type(one, other):
        raise InputError(
            f'Column "{name}" is {other} in "{path}" but {one} in earlier files. '
            "Load the files one by one, appending, with one type for it in schema."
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
    return (
        [f"{quoted(missing)}: missing, so null, in {quoted(lacking, most=3)}."] if lacking else []
    )
