"""What all records share."""

import secrets
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import xxhash

# Paths are built from these, and records may come from other people: decoding checks them.
ID = "[0-9a-f]{24}"
Id = Annotated[str, msgspec.Meta(pattern=rf"\A{ID}\Z")]
FILE_ID = "[0-9a-fx][0-9a-f]{23}"
FileId = Annotated[str, msgspec.Meta(pattern=rf"\A{FILE_ID}\Z")]
Segment = Annotated[str, msgspec.Meta(pattern=r"\A[^./\\\x00][^/\\\x00]*\Z")]
OwnedName = Annotated[
    str, msgspec.Meta(pattern=r"\A([^./\\\x00][^/\\\x00]*/)?[^./\\\x00][^/\\\x00]*\Z")
]

Compression = Literal["lz4", "zstd", "snappy", "uncompressed"]


def new_id() -> str:
    """An id that nobody can guess."""
    return secrets.token_hex(12)


def new_file_id(*, is_parquet: bool) -> str:
    """A data file's id. An attached file's starts with x, so that an id alone gives the name."""
    return new_id() if is_parquet else "x" + new_id()[1:]


def data_suffix(file_id: str) -> str:
    return ".bin" if file_id.startswith("x") else ".parquet"


def data_file_name(file_id: str) -> str:
    """What a data file is called in a project, on a hub and in a package file."""
    return file_id + data_suffix(file_id)


def now() -> datetime:
    return datetime.now(UTC)


def fingerprint(*values: object) -> str:
    """A hash of records and plain values."""
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode(values, order="deterministic"))


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """An immutable value that is stored as JSON."""


class DataFile(Record, frozen=True):
    """An immutable file in the data folder of the project with the id `project`.

    It is Parquet, unless it holds an attached file.

    Attributes:
        hash: Of its bytes.
        digest: Of its rows, by which they are recognised before they are encoded again.
        first_row: The hash of its first row, by which the place of those rows is found.
        row_sum: Of its rows in any order. Like the two above, it is absent in format 1.
    """

    id: FileId
    project: Id
    rows: int
    size: int
    mtime: int
    hash: str
    digest: str = ""
    first_row: int = 0
    row_sum: int | None = None

    def redacted(self) -> "DataFile":
        """The record without anything that could confirm a guess of the rows."""
        return DataFile(self.id, self.project, self.rows, size=0, mtime=0, hash="")

    @property
    def mtime_ns(self) -> int:
        return self.mtime * 10**9

    @property
    def is_parquet(self) -> bool:
        return data_suffix(self.id) == ".parquet"


class ProjectRef(Record, frozen=True):
    """Which project, and where it was last known to be."""

    realm: Id
    id: Id
    owner: Segment
    name: Segment

    def seen_by(self, user: str) -> str:
        """`hw1` to its owner, `alice/hw1` to anyone else."""
        return self.name if self.owner == user else f"{self.owner}/{self.name}"


class Item(Record, frozen=True):
    """Something that a project holds under a name, such as a table or a report.

    A subclass that sets `kind` can be put in a project's state. The kind is stored, and is also
    the word that messages use. `listed_by` is the magic that lists the kind. One that
    `outlasts_rebuild` says how the project is to be built, rather than what it holds. One that
    is `named_after_package` may have `owner/` before its name.
    """

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type["Item"]]] = {}
    listed_by: ClassVar[str] = ""
    outlasts_rebuild: ClassVar[bool] = False
    named_after_package: ClassVar[bool] = False

    name: str

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" in vars(cls):
            Item.kinds[cls.kind] = cls


_NESTED = (msgspec.Struct, dict, list, tuple)


def data_files(value: object) -> Iterator[DataFile]:
    """Every data file that a record names, at any depth."""
    pending = [value]
    for each in pending:
        if type(each) is DataFile:
            yield each
        elif isinstance(each, _NESTED):
            if isinstance(each, msgspec.Struct):
                each = msgspec.structs.astuple(each)
            pending += each.values() if isinstance(each, dict) else each
