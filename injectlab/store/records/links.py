"""Linked data: other tools' Parquet files, which a table reads where they lie."""

from typing import Annotated, ClassVar, Literal

import msgspec

from injectlab.store.records.base import Item, Record

LinkFormat = Literal["parquet", "delta", "iceberg"]
Location = Annotated[str, msgspec.Meta(pattern=r"\A(/|s3://[^/\x00]+/)[^\x00]*\Z")]


class LinkedFile(Record, frozen=True):
    """A Parquet file as it was when it was linked. It is not a `DataFile`, so no clean-up sees it.

    Attributes:
        path: An s3:// URL, or an absolute path with no symbolic link in it.
        stamp: Its modification time in nanoseconds, or its ETag on S3.
        footer: A hash of its footer, which only someone who can read the file can know.
    """

    path: Location
    rows: int
    size: int
    stamp: str
    footer: str


class LinkedData(Record, frozen=True):
    """One state of a Parquet file or folder, or of a Delta or Iceberg table.

    Attributes:
        location: What was linked, and where a refresh looks.
        schema: A Parquet file with the table's columns and no rows.
        partitions: A Parquet file with a row of partition values for each of the `files`.
        head: Identifies the latest commit of a Delta or Iceberg table at the time.
        version: The Delta version or Iceberg snapshot that was asked for, if any.
    """

    location: Location
    format: LinkFormat
    files: tuple[LinkedFile, ...]
    schema: bytes
    partitions: bytes = b""
    head: str = ""
    version: int | None = None

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)


class Links(Item, frozen=True):
    """Marks a project that has linked a table, so that others open without reading their tables.

    Attributes:
        forgotten: The ids of the linked tables whose changes are no longer reported.
    """

    kind: ClassVar[str] = "links"
    outlasts_rebuild: ClassVar[bool] = True

    name: str = "links"
    forgotten: tuple[str, ...] = ()
