"""Taking the present state of a Parquet file or folder, or of a Delta or Iceberg table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO

import polars as pl

from injectlab.errors import InputError, NotFoundError
from injectlab.failures import cause
from injectlab.readers.lakes.delta import delta_files, scan_delta
from injectlab.readers.lakes.footers import Footer, read_footers
from injectlab.readers.lakes.hive import parquet_files, parquet_paths
from injectlab.readers.lakes.iceberg import IcebergSnapshot
from injectlab.readers.lakes.layout import (
    FileSet,
    NotLinkableError,
    head_of,
    lake_format,
    library_errors,
    refuse_lake_files,
)
from injectlab.store.files import external, linked
from injectlab.store.records.links import LinkedData, LinkFormat


def take_snapshot(location: str, version: int | None = None) -> LinkedData:
    """Record the files that are at an absolute location now. Only their footers are read."""
    with _reaching(location):
        kind = lake_format(location) or "parquet"
        if kind == "parquet":
            commit, (files, footers) = "", _read_parquet(location, version)
        else:
            commit = _commit_id(head := head_of(location, kind))
            files, footers = _read_lake(location, kind, head, version)
        _check_readable(location, files, footers)
    schema = _as_parquet(pl.DataFrame(schema=files.schema))
    partitions = _as_parquet(files.partitions) if files.partitions.width else b""
    records = tuple(footer.file for footer in footers)
    return LinkedData(location, kind, records, schema, partitions, commit, version)


def find_change(link: LinkedData) -> str | None:
    """How the data at a link's location differs from what was linked, if it does."""
    if damage := linked.find_damage(link):
        return damage
    with _reaching(link.location):
        if link.format == "parquet":
            present = list(map(external.resolve, parquet_paths(link.location)))
            return None if present == [file.path for file in link.files] else "it has other files"
        if link.version is not None or _commit_id(head_of(link.location, link.format)) == link.head:
            return None
    return f"the {link.format.title()} table has a newer version"


def find_lake(location: str) -> LinkFormat | None:
    """The format of the Delta or Iceberg table at a path or URL, if there is one."""
    with _reaching(location):
        return lake_format(external.absolute(location)) if location else None


def read_lake(location: str) -> pl.LazyFrame | None:
    """The present rows of the Delta or Iceberg table at a location, if there is one."""
    if (kind := find_lake(location)) is None:
        return None
    location = external.absolute(location)
    try:
        return linked.scan(take_snapshot(location), f'"{location}"')
    except NotLinkableError:
        with library_errors(location, kind):
            if kind == "delta":
                return scan_delta(location)
            return IcebergSnapshot(location, head_of(location, kind)).merged()


def _commit_id(head: str) -> str:
    """A commit's name is not enough: the table may be made again, or a symbolic link be moved."""
    (status,) = external.statuses([path := external.resolve(head)]) if head else (None,)
    return f"{path} {status.stamp}" if status else ""


def _read_parquet(location: str, version: int | None) -> tuple[FileSet, list[Footer]]:
    if not (paths := parquet_paths(location)):
        raise NotFoundError(
            f'There is no Parquet file, Delta table or Iceberg table at "{location}". Give a file '
            "or a folder, not a pattern. Use %load_table for other formats."
        )
    if version is not None:
        raise InputError(f'"{location}" is plain Parquet, which has no versions. Leave it out.')
    refuse_lake_files(paths, location)
    footers = read_footers(paths, location)
    return parquet_files(location, paths, footers), footers


def _read_lake(
    location: str, kind: LinkFormat, head: str, version: int | None
) -> tuple[FileSet, list[Footer]]:
    with library_errors(location, kind):
        iceberg = IcebergSnapshot(location, head, version) if kind == "iceberg" else None
        files = iceberg.files() if iceberg else delta_files(location, version)
    if len({path.partition("://")[0] if "://" in path else "" for path in files.paths}) > 1:
        raise NotLinkableError(location, "its files are in several kinds of storage")
    footers = read_footers(files.paths, location)
    if iceberg:
        iceberg.check_names(footers)
    return files, footers


def _check_readable(location: str, files: FileSet, footers: Sequence[Footer]) -> None:
    """Read a row of one file of each schema, so that a type that does not fit is found now."""
    samples = {str(footer.schema): at for at, footer in enumerate(footers) if footer.file.rows}
    for at in samples.values():
        if footers[at].schema.items() <= files.schema.items():
            continue
        path, partition = files.paths[at], files.partitions.slice(at, 1)
        try:
            linked.scan_parquet([path], files.schema, partition).head(1).collect()
        except pl.exceptions.PolarsError as error:
            raise NotLinkableError(location, f'in "{path}", {cause(error)}') from error


def _as_parquet(frame: pl.DataFrame) -> bytes:
    frame.write_parquet(buffer := BytesIO(), statistics=False)
    return buffer.getvalue()


@contextmanager
def _reaching(location: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise linked.unreachable(location, error) from error
