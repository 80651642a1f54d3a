"""Reading just the rows that some loads put in a table. Staging tables consist of these."""

from collections.abc import Callable, Sequence
from datetime import date

import polars as pl
from msgspec.structs import astuple, replace

from injectlab.store.records.base import DataFile
from injectlab.store.records.loads import RowRange
from injectlab.store.records.tables import Part, RowSelection
from injectlab.tables.columns import col, cols, unused_name

MAX_SLICES = 32
BLOCK_ROWS = 2**14

_RANGE_SCHEMA = pl.Schema(RowRange.__annotations__)


def scan_selections(
    part: Part,
    scan_parts: Callable[[tuple[Part, ...]], pl.LazyFrame],
    scan_files: Callable[[Sequence[DataFile]], pl.LazyFrame],
) -> pl.LazyFrame:
    """Scan a part's row selections, load by load. A column is null in loads that lack it."""
    frames = []
    for selection in part.excerpts:
        frame, runs = scan_parts(selection.parts), _merge_ranges(selection)
        if selection.updates or len(runs) > MAX_SLICES:
            updates = scan_files(selection.updates) if selection.updates else None
            frames.append(_gather(frame, selection, updates))
        else:
            frames += [_slice(frame, run, selection.date_column) for run in runs]
    return union_frames(frames, [column.in_files for column in part.columns])


def union_frames(frames: Sequence[pl.LazyFrame], names: Sequence[str]) -> pl.LazyFrame:
    """Stack the frames. Each of these columns gets a type that holds all its values."""
    if len(frames) == 1:
        return frames[0].select(cols(names))
    # Polars' own matching by name takes `*` for a pattern.
    numbers = {name: str(number) for number, name in enumerate(names)}
    numbered = [f.select(col(n).alias(numbers[n]) for n in f.collect_schema()) for f in frames]
    whole = pl.concat(numbered, how="diagonal_relaxed")
    return whole.select(pl.col(number).alias(name) for name, number in numbers.items())


def last_updates(updates: pl.LazyFrame) -> pl.LazyFrame:
    """For each updated `row`, the `load` whose values it has now."""
    return updates.group_by("row").agg(pl.col("load").max())


def owned_rows(ranges: Sequence[RowRange], updates: pl.LazyFrame | None) -> pl.LazyFrame:
    """Each `row` that has the values of one of these loads, with the load's `rank` and `day`."""
    loads = pl.LazyFrame([astuple(s) for s in ranges], _RANGE_SCHEMA, orient="row").with_row_index(
        "rank"
    )
    positions = pl.int_ranges("start", pl.col("start") + pl.col("rows"))
    added = loads.filter(pl.col("rows") > 0).select("rank", "day", row=positions).explode("row")
    if updates is None:
        return added
    updated = last_updates(updates)
    taken = loads.join(updated, left_on="number", right_on="load").select("rank", "day", "row")
    return pl.concat([added.join(updated, on="row", how="anti"), taken])


def owners_of(
    rows: pl.Series, every: Sequence[RowRange], updates: pl.LazyFrame | None
) -> pl.Series:
    """For each of these rows, the number of the load whose values it has, among `every` load."""
    ends = pl.Series([span.start + span.rows for span in every], dtype=pl.Int64)
    added_by = ends.search_sorted(rows, side="right").cast(pl.Int64)
    if updates is None:
        return added_by
    found = pl.LazyFrame({"row": rows}).join(
        last_updates(updates), on="row", how="left", maintain_order="left"
    )
    return found.collect()["load"].fill_null(added_by)


def count_owned(every: Sequence[RowRange], updates: pl.LazyFrame) -> list[int]:
    """How many rows have the values of each load. Only the updated rows are looked at."""
    updated = last_updates(updates).collect()
    gained, lost = (
        dict(numbers.value_counts().rows())
        for numbers in (updated["load"], owners_of(updated["row"], every, None))
    )
    return [s.rows + gained.get(s.number, 0) - lost.get(s.number, 0) for s in every]


def _merge_ranges(selection: RowSelection) -> list[RowRange]:
    """Merge adjacent row ranges. If there are none, return one empty range."""
    runs = list(selection.spans[:1]) or [RowRange(0, 0, 0, date.min)]
    for current in selection.spans[1:]:
        last = runs[-1]
        is_alike = selection.date_column is None or current.day == last.day
        if is_alike and current.start == last.start + last.rows:
            runs[-1] = replace(last, rows=last.rows + current.rows)
        else:
            runs.append(current)
    return runs


def _slice(frame: pl.LazyFrame, run: RowRange, date_column: str | None) -> pl.LazyFrame:
    rows = frame.slice(run.start, run.rows)
    return rows.with_columns(pl.lit(run.day).alias(date_column)) if date_column else rows


def _gather(
    frame: pl.LazyFrame, selection: RowSelection, updates: pl.LazyFrame | None
) -> pl.LazyFrame:
    taken = [*frame.collect_schema(), selection.date_column or ""]
    row, rank, day = (unused_name(taken, stem) for stem in ("row", "rank", "day"))
    day = selection.date_column or day
    wanted = owned_rows(selection.spans, updates).rename({"row": row, "rank": rank, "day": day})
    numbered = pl.concat(
        frame.slice(start, length).with_columns(
            (pl.int_range(pl.len(), dtype=pl.Int64) + start).alias(row)
        )
        for start, length in _windows(selection.spans, updates)
    )
    rows = numbered.join(wanted, on=row).sort(rank, row).drop(rank, row)
    return rows if selection.date_column else rows.drop(day)


def _windows(spans: Sequence[RowRange], updates: pl.LazyFrame | None) -> list[tuple[int, int]]:
    """The starts and lengths of a few slices that hold all of these loads' rows."""
    blocks = {
        block
        for span in spans
        for block in range(span.start // BLOCK_ROWS, (span.start + span.rows) // BLOCK_ROWS + 1)
    }
    if updates is not None:
        own = updates.filter(pl.col("load").is_in([span.number for span in spans]))
        blocks.update(own.select(pl.col("row") // BLOCK_ROWS).unique().collect().to_series())
    firsts = sorted(block for block in blocks if block - 1 not in blocks)
    lasts = sorted(block for block in blocks if block + 1 not in blocks)
    if len(firsts) > MAX_SLICES:
        firsts, lasts = firsts[:1], lasts[-1:]
    return [(a * BLOCK_ROWS, (b + 1 - a) * BLOCK_ROWS) for a, b in zip(firsts, lasts, strict=True)]
