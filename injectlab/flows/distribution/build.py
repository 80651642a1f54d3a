"""Turning one client's pieces into the files of its table. Workers do this, and commit nothing."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import polars as pl

from injectlab.errors import InputError
from injectlab.flows.distribution.matching import DatasetMatch
from injectlab.flows.distribution.model import schema_of
from injectlab.flows.distribution.values import convert_values, stamps, wide
from injectlab.readers.streams import Piece, rebatch
from injectlab.store.files.chunking import is_small
from injectlab.store.files.datafiles import DataFolder, scan_files
from injectlab.store.records.base import DataFile
from injectlab.store.records.workspaces import Dataset
from injectlab.tables.keys import check_key
from injectlab.wording import count

BATCH_ROWS = 2**20


@dataclass(frozen=True)
class Job:
    """One dataset of one workspace.

    Attributes:
        labels: What the pieces call each of the stage's columns.
        base: The files to update from `watermark` on. A full load has none.
    """

    folder: DataFolder
    dataset: Dataset
    match: DatasetMatch
    labels: dict[str, str]
    pieces: Sequence[Piece]
    zone: str
    base: tuple[DataFile, ...]
    watermark: int | None


@dataclass(frozen=True)
class BuildResult:
    """The table's files, and how many rows the stage had for it to load and to delete."""

    files: tuple[DataFile, ...]
    watermark: int | None
    loaded: int
    deleted: int


def build(jobs: Sequence[Job]) -> list[BuildResult]:
    """Write the files of all of a workspace's datasets, or none."""
    builders = [_Builder(job) for job in jobs]
    try:
        return [builder.build() for builder in builders]
    except BaseException:
        for builder in builders:
            builder.job.folder.discard(builder.written)
        raise


class _Builder:
    """Names columns by position, because Polars reads some names as patterns."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.written: list[str] = []
        self._schema = schema_of(job.dataset)
        self._places = {name: str(place) for place, name in enumerate(self._schema)}
        self._key = [self._places[name] for name in job.dataset.key]
        self._size = sum(piece.height for piece in job.pieces)

    def build(self) -> BuildResult:
        job = self.job
        if not self._size:
            return BuildResult(job.base or self._write([]), job.watermark, 0, 0)
        marks = pl.concat(map(self._marks, self._batches())).with_row_index("row")
        watermark = job.watermark
        if "stamp" in marks.columns:
            self._check_key(marks, is_unique=False)
            if watermark is not None:
                marks = marks.filter(marks["stamp"] >= wide(watermark))
            candidates = [watermark, cast(int | None, marks["earliest"].max())]
            watermark = max((stamp for stamp in candidates if stamp is not None), default=None)
            latest = marks.sort("stamp", maintain_order=True).unique(self._key, keep="last")
            marks = latest.sort("row")
        live = marks.filter(~marks["deleted"])
        if self._key and "stamp" not in marks.columns:
            self._check_key(live, is_unique=True)
        rows = self._rows(live["row"])
        files = self._merge(list(rows), marks.select(self._key)) if job.base else self._write(rows)
        return BuildResult(files, watermark, live.height, marks.height - live.height)

    def _batches(self) -> Iterable[pl.DataFrame]:
        return self._held if self._size <= BATCH_ROWS else rebatch(self.job.pieces, BATCH_ROWS)

    @cached_property
    def _held(self) -> list[pl.DataFrame]:
        return list(rebatch(self.job.pieces, BATCH_ROWS))

    def _marks(self, batch: pl.DataFrame) -> pl.DataFrame:
        """What decides whether each row is loaded: its key, its time stamp and its deletion."""
        job, match = self.job, self.job.match
        marks = {self._places[name]: self._column(batch, name) for name in job.dataset.key}
        marks["deleted"] = pl.repeat(False, batch.height, eager=True)
        if match.deleted:
            marks["deleted"] = self._read(batch, match.deleted, pl.Boolean()).fill_null(False)
        if match.timestamp and self._key:
            # In the hour that clocks repeat, rows count as late and the watermark as early.
            given = batch[job.labels[match.timestamp]]
            marks["stamp"] = marks["earliest"] = stamps(given, job.zone, "latest")
            if job.zone != "UTC":
                marks["earliest"] = stamps(given, job.zone, "earliest")
            if not given.dtype.is_integer():  # A future watermark would hide new rows until then.
                is_past = marks["earliest"] <= wide(time.time_ns())
                marks["earliest"] = pl.select(pl.when(is_past).then(marks["earliest"])).to_series()
            if bad := given.filter(marks["stamp"].is_null()).head(1).to_list():
                fault = "is null" if bad == [None] else f'holds "{bad[0]!s:.60}"'
                raise InputError(
                    f'{match.timestamp} of "{match.table.name}" {fault} in '
                    f"{count(marks['stamp'].null_count(), 'row')}, which is no time in {job.zone}. "
                    "Give every row a time stamp."
                )
        return pl.DataFrame(marks)

    def _rows(self, numbers: pl.Series) -> Iterator[pl.DataFrame]:
        """The rows with these ascending numbers, in the model's types."""
        for index, batch in enumerate(self._batches()):
            if len(numbers) < self._size:
                batch = batch[numbers.filter(numbers // BATCH_ROWS == index) % BATCH_ROWS]
            yield pl.DataFrame({at: self._column(batch, name) for name, at in self._places.items()})

    def _column(self, batch: pl.DataFrame, name: str) -> pl.Series:
        return self._read(batch, self.job.match.columns[name], self._schema[name])

    def _read(self, batch: pl.DataFrame, column: str, dtype: pl.DataType) -> pl.Series:
        what = f'Column "{column}" of "{self.job.match.table.name}"'
        return convert_values(batch[self.job.labels[column]], dtype, self.job.zone, what)

    def _check_key(self, marks: pl.DataFrame, *, is_unique: bool) -> None:
        keys, dataset = marks.select(self._key), self.job.dataset
        has_nulls = any(column.has_nulls() for column in keys)
        if has_nulls or (is_unique and keys.hash_rows().n_unique() < keys.height):
            named = keys.rename(dict(zip(self._key, dataset.key, strict=True))).lazy()
            where = f'the rows of "{self.job.match.table.name}" for dataset "{dataset.name}"'
            check_key(named, dataset.key, where, "Correct them in the stage.")

    def _merge(self, rows: list[pl.DataFrame], touched: pl.DataFrame) -> tuple[DataFile, ...]:
        """Update rows in place and add the others. A file in which nothing changes is kept."""
        base, key, changes = self.job.base, self._key, pl.concat(rows)
        scans = [scan_files([self.job.folder.path(f.id)]).rename(self._places) for f in base]
        hits = [
            scan.select(key).with_row_index("at").join(touched.lazy(), on=key).collect()
            for scan in scans
        ]
        new = changes.join(pl.concat(hits), on=key, how="anti", maintain_order="left")
        files: tuple[DataFile, ...] = ()
        for file, scan, hit in zip(base, scans, hits, strict=True):
            result = _update_rows(scan, hit, changes.join(hit, on=key))
            # If rows are only added, start a second file and do not rewrite the whole table.
            keeps_file = result is None and len(base) == 1 and file.rows > new.height
            if file is base[-1] and is_small(file, new.width) and new.height and not keeps_file:
                result = pl.concat([scan.collect() if result is None else result, new])
                new = new.clear()
            files += (file,) if result is None else self._write([result], or_empty=False)
        return files + self._write([new], or_empty=not files)

    def _write(
        self, frames: Iterable[pl.DataFrame], *, or_empty: bool = True
    ) -> tuple[DataFile, ...]:
        """Files of the rows. A table needs one even if it has no rows, to hold its types."""
        files: tuple[DataFile, ...] = ()
        for frame in frames:
            if frame.height:
                files += self._store(frame.rename({at: n for n, at in self._places.items()}))
        return files or (self._store(pl.DataFrame(schema=self._schema)) if or_empty else ())

    def _store(self, frame: pl.DataFrame) -> tuple[DataFile, ...]:
        files = self.job.folder.write(frame.lazy())
        self.written += [file.id for file in files]
        return files


def _update_rows(
    file: pl.LazyFrame, hit: pl.DataFrame, updates: pl.DataFrame
) -> pl.DataFrame | None:
    """The file with each row that is `hit` updated or else deleted. None if nothing changes."""
    if hit.is_empty():
        return None
    current = file.with_row_index("at").collect()
    updates = updates.select(current.columns)
    if updates.height == hit.height and current[updates["at"]].equals(updates):
        return None
    kept = current.filter(~current["at"].is_in(hit["at"].implode()))
    return pl.concat([kept, updates]).sort("at").drop("at")
