"""Reading linked files, and checking that they are still the ones that were linked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from io import BytesIO

import polars as pl
from msgspec.structs import replace
from polars._plr import PyLazyFrame
from polars._utils.wrap import wrap_ldf
from polars.io.plugins import register_io_source

from injectlab.errors import StorageError, UnreachableError
from injectlab.store.backends import nfs
from injectlab.store.files import external
from injectlab.store.files.datafiles import as_sources, hash_blocks
from injectlab.store.files.external import FileStatus
from injectlab.store.records.links import LinkedData, LinkedFile

_FILE_NUMBER = "\0file"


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
    """The rows, in a frame that checks the files again each time that it is run."""
    require_unchanged(link, what)
    if any(nfs.holds(file.path) for file in link.files):
        return register_io_source(partial(_checked_batches, link, what), schema=schema_of(link))
    return wrap_ldf(PyLazyFrame.new_from_dataset_object(_CheckedDataset(link, what)))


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
class _CheckedDataset:
    """A Polars dataset provider. Polars asks it for a scan at each run, and then optimizes that."""

    link: LinkedData
    what: str

    def schema(self) -> pl.Schema:
        return schema_of(self.link)

    def to_dataset_scan(self, **_: object) -> tuple[pl.LazyFrame, str]:
        require_unchanged(self.link, self.what)
        paths = [file.path for file in self.link.files]
        return scan_parquet(paths, self.schema(), partitions_of(self.link)), self.link.head


def _checked_batches(
    link: LinkedData,
    what: str,
    columns: list[str] | None,
    where: pl.Expr | None,
    limit: int | None,
    _size: int | None,
) -> Iterator[pl.DataFrame]:
    """A Polars IO source that checks each file again after reading it, before it yields the rows.

    On NFS, Polars reopens a file for every read, so it would carry on in a file's replacement.
    """
    require_unchanged(link, what)
    paths, schema = [file.path for file in link.files], schema_of(link)
    numbers = pl.int_range(len(paths), eager=True).alias(_FILE_NUMBER)
    partitions = pl.DataFrame([*partitions_of(link), numbers])
    frame = scan_parquet(paths, pl.Schema({**schema, _FILE_NUMBER: numbers.dtype}), partitions)
    frame = frame if limit is None else frame.head(limit)
    frame = frame if where is None else frame.filter(where)
    names = list(schema) if columns is None else columns
    wanted = {*names, _FILE_NUMBER}
    positions = [at for at, name in enumerate(frame.collect_schema()) if name in wanted]
    first = 0
    for batch in frame.select(pl.nth(positions)).collect_batches():
        if batch.height:
            last = batch[_FILE_NUMBER][-1]
            require_unchanged(replace(link, files=link.files[first : last + 1]), what)
            first = last
            yield pl.DataFrame([batch[name] for name in names], height=batch.height)
    require_unchanged(replace(link, files=link.files[first:]), what)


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
