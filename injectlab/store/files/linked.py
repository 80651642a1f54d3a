"""Reading linked files, and checking that they are still the ones that were linked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from io import BytesIO
from time import monotonic

import polars as pl
from msgspec.structs import replace
from polars.io.external_reader import (
    FileReader,
    FileReaderBuilder,
    FilterExpr,
    ReaderCapabilities,
    scan_external_reader,
)

from injectlab.errors import StorageError, UnreachableError
from injectlab.store.files import external
from injectlab.store.files.datafiles import as_sources, hash_blocks
from injectlab.store.files.external import FileStatus
from injectlab.store.records.links import LinkedData, LinkedFile

_FILE_NUMBER = "\0file"
_FEW_FILES = 32  # Checking them all costs less than numbering the rows.
_READ_TO_CHECK_RATIO = 50
_MAX_HELD_BYTES = 128 * 2**20
# A filter that a sort with a limit adds only to save work. No other query can evaluate it.
_TOP_K_HINT = re.compile(r"\.dynamic_pred: [0-9a-f-]{36}\(\)$")


def find_damage(link: LinkedData) -> str | None:
    """Describe the first file that has changed or gone, if any, as a clause for a message."""
    try:
        pairs = zip(link.files, external.statuses([f.path for f in link.files]), strict=True)
        found = external.for_each(lambda pair: _damage(*pair), list(pairs), link.location)
    except OSError as error:
        raise unreachable(link.location, error) from error
    return next(filter(None, found), None)


def require_unchanged(link: LinkedData, what: str) -> None:
    """Raise a StorageError, which names `what`, if a file has changed or gone."""
    if found := find_damage(link):
        raise StorageError(
            f"{what} cannot be read: {found}. The project that linked it can take the present "
            "data with %refresh, and publish that as a new version."
        )


def scan(link: LinkedData, what: str) -> pl.LazyFrame:
    """The rows, in a frame that checks the files again before and after it reads them."""
    require_unchanged(link, what)
    reader = _CheckedReader(link, what)
    return scan_external_reader(reader, sources=[what], schema=reader.schema())


def scan_parquet(
    paths: Sequence[str],
    schema: pl.Schema,
    partitions: pl.DataFrame,
    masks: pl.Series | None = None,
) -> pl.LazyFrame:
    """Scan files as one table of this schema. `partitions` has a row of values for each file.

    `masks` has a list for each file, which is False at its deleted rows, or null if it has none.
    """
    casts = pl.ScanCastOptions(
        integer_cast="upcast",
        float_cast="upcast",
        datetime_cast=["nanosecond-downcast", "millisecond-upcast", "convert-timezone"],
        missing_struct_fields="insert",
        extra_struct_fields="ignore",
        categorical_to_string="allow",
    )
    is_partitioned = bool(paths and partitions.width)
    sources = as_sources(paths)
    deletions = None if masks is None else partial(_masks_of, sources, masks)
    return pl.scan_parquet(
        sources,
        schema=schema,
        glob=False,
        hive_partitioning=is_partitioned,
        hive_schema=partitions.schema if is_partitioned else None,
        missing_columns="insert",
        extra_columns="ignore",
        cast_options=casts,
        storage_options=external.scan_options(paths[0]) if paths else None,
        credential_provider=None,
        _hive_partitions=partitions if is_partitioned else None,
        _deletion_files=("delta-deletion-vector", deletions) if deletions else None,
        _expand_paths=False,
    )


def schema_of(link: LinkedData) -> pl.Schema:
    return _decode(link.schema).schema


def partitions_of(link: LinkedData) -> pl.DataFrame:
    return _decode(link.partitions) if link.partitions else pl.DataFrame()


def unreachable(location: str, error: OSError) -> UnreachableError:
    return UnreachableError(
        f'The data at "{error.filename or location}" cannot be reached: '
        f"{error.strerror or error}. Ask its owner for access, or try again when it is back."
    )


@dataclass(frozen=True)
class _CheckedReader(FileReaderBuilder, FileReader):
    """Reads all of a link's files as one source, and checks each after reading its rows.

    A native scan has no step that runs afterwards, so it would carry on in a rewritten file, even
    one that is held open. A check on each batch above it misses the rows that a filter drops. A
    last check in a union sees those, but keeps slices and row numbers from reaching the files.
    """

    link: LinkedData
    what: str

    def reader_capabilities(self) -> ReaderCapabilities:
        return ReaderCapabilities(
            row_index=True, pre_slice=True, negative_pre_slice=True, supported_filter="full"
        )

    def build_file_reader(self, source: str | bytes, multi_scan_context: object) -> FileReader:
        return self

    def fetch_metadata(self) -> None:
        self._check(0)

    def schema(self) -> pl.Schema:
        return schema_of(self.link)

    def n_rows_in_file(self, limit: int | None = None) -> int:
        return sum(file.rows for file in self.link.files)

    def collect_batches(
        self,
        *,
        columns: Sequence[str],
        row_index: tuple[str, int] | None,
        pre_slice: tuple[int, int | None] | None,
        filters: Sequence[FilterExpr],
        num_pipelines: int,
    ) -> Iterator[pl.DataFrame]:
        if not (columns or row_index or pre_slice or filters):
            yield pl.DataFrame(height=self.n_rows_in_file())
            return
        frame = self._scan(numbered=len(self.link.files) > _FEW_FILES or not columns)
        if row_index:
            frame, columns = frame.with_row_index(*row_index), [row_index[0], *columns]
        if pre_slice:
            frame = frame.slice(*pre_slice)
        for condition in (f.expr for f in filters if not _TOP_K_HINT.search(str(f.expr))):
            frame = frame.filter(condition)
        names = frame.collect_schema().names()
        wanted = [names.index(name) for name in (*columns, _FILE_NUMBER) if name in names]
        try:
            yield from self._checked(frame.select(pl.nth(wanted)).collect_batches())
        except (OSError, pl.exceptions.PolarsError):
            self._check(0)  # A change is the likely cause, and has the clearer message.
            raise

    def _scan(self, *, numbered: bool) -> pl.LazyFrame:
        """With each row's file number, a check can skip the files that are not being read."""
        paths, schema = [file.path for file in self.link.files], self.schema()
        partitions = partitions_of(self.link)
        if numbered:
            numbers = pl.int_range(len(paths), eager=True).alias(_FILE_NUMBER)
            schema[_FILE_NUMBER], partitions = numbers.dtype, pl.DataFrame([*partitions, numbers])
        return scan_parquet(paths, schema, partitions)

    def _checked(self, batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Hold batches back until their files are checked. A slow check is made less often."""
        held: list[pl.DataFrame] = []
        first, last, size, due = 0, None, 0.0, 0.0
        for batch in filter(len, batches):
            if _FILE_NUMBER in batch:
                last = batch.drop_in_place(_FILE_NUMBER).tail(1).item()
            held.append(batch)
            size += batch.estimated_size()
            if (started := monotonic()) >= due or size > _MAX_HELD_BYTES:
                self._check(first, None if last is None else last + 1)
                due = monotonic() + _READ_TO_CHECK_RATIO * (monotonic() - started)
                yield from held
                held, first, size = [], last or 0, 0
        self._check(first)
        yield from held

    def _check(self, start: int, end: int | None = None) -> None:
        require_unchanged(replace(self.link, files=self.link.files[start:end]), self.what)


def _masks_of(sources: list[str], masks: pl.Series, wanted: pl.DataFrame) -> pl.DataFrame:
    positions = {source: at for at, source in enumerate(sources)}
    return masks.gather([positions[path] for path in wanted["path"]]).to_frame("selection_vector")


@lru_cache(maxsize=256)
def _decode(parquet: bytes) -> pl.DataFrame:
    return pl.read_parquet(BytesIO(parquet))


def _damage(file: LinkedFile, status: FileStatus | None) -> str | None:
    if status is None:
        return f"linked file {file.path} is missing"
    is_same = (status.size, status.stamp) == (file.size, file.stamp)
    if is_same and _footer_hash(file.path, status) == file.footer:
        return None
    return f"linked file {file.path} has changed"


@lru_cache(maxsize=2**17)
def _footer_hash(path: str, status: FileStatus) -> str | None:
    footer = external.read_footer(path, status.size)
    return None if footer is None else hash_blocks([footer])
