"""Packages, as the hub lists them and as the projects at both ends remember them."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Annotated, ClassVar, Literal

from msgspec import Meta
from msgspec.structs import force_setattr, replace

from injectlab.store.records.attachments import Packed, unpack
from injectlab.store.records.base import (
    DataFile,
    Id,
    Item,
    OwnedName,
    ProjectRef,
    Record,
    Segment,
    fingerprint,
)
from injectlab.store.records.erasures import Amendment, ErasureCounts
from injectlab.store.records.tables import Description, Link, PackageRef, Table, distinct_packages

MAX_LINE_CHARACTERS = 500
MAX_README_CHARACTERS = 100_000

SUFFIX = r"\A(\.[0-9A-Za-z_-]{1,20}){0,2}\Z"

_Line = Annotated[str, Meta(max_length=MAX_LINE_CHARACTERS)]
AwareTime = Annotated[datetime, Meta(tz=True)]


class AttachedFile(Item, frozen=True):
    """A file of any format, such as a model, that is shared on the same terms as a table.

    Attributes:
        data: Its bytes, which are stored like a table's file of no rows, and never parsed.
        suffix: That of the file that was attached, such as `.tar.gz`.
        via: The packages that brought it, nearest first. Each link's `table_id` is its `id`.
        data_home: As for a table.
    """

    kind: ClassVar[str] = "attached file"
    listed_by: ClassVar[str] = "%attached_files"

    name: Segment
    id: Id
    data: DataFile
    suffix: Annotated[str, Meta(pattern=SUFFIX)] = ""
    via: tuple[Link, ...] = ()
    data_home: str | None = None

    @property
    def files(self) -> list[DataFile]:
        return [self.data]

    @property
    def package(self) -> PackageRef | None:
        """The package that this project injected it from."""
        return self.via[0].package if self.via else None

    @property
    def origins(self) -> tuple[PackageRef, ...]:
        return tuple(link.package for link in self.via if link.listed)

    @property
    def content(self) -> str:
        return fingerprint(self.kind, self.name, self.suffix, self.data.hash)


Member = Table | AttachedFile
"""What a package shares. Both have an `id`, a `content`, `files`, `via` and `origins`."""


def origins_of(members: Iterable[Member]) -> tuple[PackageRef, ...]:
    return distinct_packages(ref for member in members for ref in member.origins)


class Version(Item, frozen=True):
    """A version of a package, named `package@number`. Only an erasure amends it.

    Attributes:
        generation: How often the source had been rebuilt.
        content: A fingerprint, equal for two versions with the same content.
        contents: The content of each table and attached file, by id.
        upstream: The packages that its injected tables and files came from.
    """

    kind: ClassVar[str] = "version"
    named_after_package: ClassVar[bool] = True

    ref: PackageRef
    created: AwareTime
    author: str
    generation: int
    content: str
    contents: dict[str, str]
    tables: tuple[Table, ...]
    attachments: tuple[Packed, ...] = ()
    upstream: tuple[PackageRef, ...] = ()
    message: str | None = None
    attached: tuple[AttachedFile, ...] = ()
    amendments: tuple[Amendment, ...] = ()

    def with_tables(self, tables: Sequence[Table]) -> "Version":
        """The version with these tables, and the fingerprints that follow from them."""
        contents = self.contents | {table.id: table.content for table in tables}
        attachments = list(unpack(self.attachments))
        content = fingerprint(self.generation, contents, attachments, self.upstream)
        return replace(self, tables=tuple(tables), contents=contents, content=content)

    @property
    def amended(self) -> datetime | None:
        """When an erasure last changed its rows."""
        return next((each.time for each in reversed(self.amendments) if each.changes_rows), None)

    @property
    def members(self) -> tuple[Member, ...]:
        return (*self.tables, *self.attached)

    @property
    def files(self) -> list[DataFile]:
        """Every data file that it names, whichever project holds it."""
        return [file for member in self.members for file in member.files]


class PackageInfo(Record, frozen=True):
    """What a package says of itself. `readme` is only a fingerprint of its `Readme`'s text."""

    description: _Line | None = None
    licence: _Line | None = None
    contact: _Line | None = None
    readme: str | None = None


class Readme(Item, frozen=True):
    """A package's README, named by the package's id. It is apart so that states stay small."""

    kind: ClassVar[str] = "readme"
    outlasts_rebuild: ClassVar[bool] = True

    text: Annotated[str, Meta(max_length=MAX_README_CHARACTERS)]


class Deprecation(Record, frozen=True):
    """Why consumers should leave a package, and which one to `use` instead."""

    reason: _Line
    use: _Line | None = None

    def __str__(self) -> str:
        stop = "" if self.reason.endswith((".", "!", "?")) else "."
        return self.reason + stop + (f' Use "{self.use}" instead.' if self.use else "")


class PackageState(Record, frozen=True):
    """All that consumers may know of a package's source. It is the only part that changes.

    Attributes:
        first: This package's first version number. Earlier ones belong to `former` packages.
        last: The highest version number. Below `first`, the name is claimed but not yet used.
        revision: The state of the source project that this was copied from.
        contents: The present content of each table and file that was ever packaged, by id.
        deleted_tables: The names of packaged tables and files that were deleted, by id.
        about: Descriptive metadata, by table id.
        audience: The users and groups that may read it. None is everyone in the realm.
        listed: Whether it may be found and injected by name.
        yanked: Why each withdrawn version was withdrawn.
        condemned: Versions that a clean-up is about to collect. They take no new pin.
        collected: First and last numbers of the runs of versions whose files were freed.
        former: Deleted packages of the same name, whose consumers may still be reading.
        freshness: How long after a version the next is due.
        idle_erasures: How far `erasure_count` has risen since an erasure last changed a row.
        erasing: Set until the last erasure's old files are gone from the hub.
        abandoned: Whether it was deleted, data and all, without its source project.
    """

    id: Id
    name: OwnedName
    source: ProjectRef
    first: int
    last: int
    revision: int = 0
    generation: int = 0
    contents: dict[str, str] = {}
    deleted_tables: dict[str, str] = {}
    about: dict[str, Description] = {}
    audience: tuple[str, ...] | None = None
    listed: bool = True
    memory_map: bool = False
    deleted: bool = False
    source_deleted: bool = False
    yanked: dict[int, str] = {}
    condemned: tuple[int, ...] = ()
    collected: tuple[tuple[int, int], ...] = ()
    former: "tuple[PackageState, ...]" = ()
    freshness: timedelta | None = None
    info: PackageInfo = PackageInfo()
    deprecation: Deprecation | None = None
    erasures: ErasureCounts = {}
    idle_erasures: int = 0
    erasing: bool = False
    abandoned: bool = False

    @property
    def erasure_count(self) -> int:
        """It rises whenever a version is amended, or consumers must look for leftovers."""
        return sum(self.erasures.values())

    @property
    def numbers(self) -> range:
        """Those of all its versions, yanked and collected ones too."""
        return range(self.first, self.last + 1)

    @property
    def uncollected(self) -> list[int]:
        """The numbers of the versions that still have their files."""
        gone = (range(first, last + 1) for first, last in self.collected)
        return sorted(set(self.numbers).difference(*gone))

    @property
    def latest(self) -> int | None:
        """The highest version that was neither withdrawn nor collected."""
        number, gone = self.last, [*self.collected, *((n, n) for n in self.yanked)]
        for first, last in sorted(gone, key=lambda run: -run[1]):
            if first <= number <= last:
                number = first - 1
        return number if number >= self.first else None

    @property
    def exists(self) -> bool:
        return not self.deleted and self.last >= self.first

    def ref(self, version: int) -> PackageRef:
        return PackageRef(self.name, self.id, version)

    def without_contents(self, ids: Collection[str]) -> "PackageState":
        """The state without the fingerprints of the tables that have these ids."""
        contents = {id_: content for id_, content in self.contents.items() if id_ not in ids}
        return replace(self, contents=contents)

    def is_collected(self, version: int) -> bool:
        return any(first <= version <= last for first, last in self.collected)

    def removal(self, table_id: str) -> str | None:
        """Why consumers must give up a table, if they must."""
        if self.abandoned:
            return f'package "{self.name}" was deleted with its data'
        if self.source_deleted:
            return f'its source project "{self.source.name}" was deleted'
        if table_id in self.deleted_tables:
            return f'it was deleted from its source project "{self.source.name}"'
        return None


class Published(Record, frozen=True):
    """A table's present name, and the ids of those of its columns that were ever packaged."""

    name: str
    columns: tuple[str, ...]


class LeftBehind(Record, frozen=True):
    """A consumer's own columns and derived tables, which stay when their source table goes."""

    consumer: ProjectRef
    built: tuple[str, ...]


class Output(Item, frozen=True):
    """A package that this project made, named by its id.

    Attributes:
        state: The state that the hub should show.
        published: Every table that any version held, by table id.
        upstream: The packages that the latest version reads from, at any distance.
        tables: The tables that its owner named. None is those of the latest version.
        reports: The reports that its owner named. None is all.
        everything: Whether its owner chose "*", so that each version takes every table.
        files: The attached files that its owner named. None is all, which "*" chooses.
        published_files: The name of every attached file that any version held, by id.
        collected_at_erasure: For each table id, how many versions had been collected when an
            erasure was last counted for it.
        left_behind: For each deleted table's id, what consumers had built on it and so kept.
    """

    kind: ClassVar[str] = "output package"

    state: PackageState
    published: dict[str, Published] = {}
    upstream: tuple[PackageRef, ...] = ()
    tables: tuple[str, ...] | None = None
    reports: tuple[str, ...] | None = None
    metadata: bool = True
    everything: bool = False
    files: tuple[str, ...] | None = ()
    published_files: dict[str, str] = {}
    collected_at_erasure: dict[str, int] = {}
    left_behind: dict[str, tuple[LeftBehind, ...]] = {}


class FileStamp(Record, frozen=True):
    """A file outside the realm as it was last seen. `path` is relative to the realm's folder
    where the file is inside it."""

    path: str
    size: int
    mtime_ns: int


class Input(Item, frozen=True):
    """A package that this project injected, named by the package's name.

    Attributes:
        prefix: What the names of tables and reports that it brings begin with.
        everything: Whether tables that later versions add are injected too.
        chosen: If not, the package's names for the tables that were asked for.
        detached: The package's names for tables that are not to come back.
        reports: The reports to inject. None is all.
        source_name: What to show as its source.
        forgotten: Whether it is left out of the dependencies, though still pinned.
        removed: Why each table that its source took away is gone.
        file: The package file that it came from, if any.
        home: Where that file's data is, if it was said.
        listed: Whether the hub has it.
        files: The attached files to inject. None is all.
    """

    kind: ClassVar[str] = "injected package"
    named_after_package: ClassVar[bool] = True
    listed_by: ClassVar[str] = "%deps"

    ref: PackageRef
    prefix: str = ""
    everything: bool = False
    chosen: tuple[str, ...] = ()
    detached: tuple[str, ...] = ()
    reports: tuple[str, ...] | None = None
    metadata: bool = True
    follow: bool = False
    source_name: str | None = None
    forgotten: bool = False
    removed: dict[str, str] = {}
    file: FileStamp | None = None
    home: str | None = None
    listed: bool = True
    files: tuple[str, ...] | None = None


class Kept(Item, frozen=True):
    """A version that this project keeps readable, and those that it reads from."""

    kind: ClassVar[str] = "kept version"
    named_after_package: ClassVar[bool] = True
    listed_by: ClassVar[str] = "%deps"
    outlasts_rebuild: ClassVar[bool] = True

    ref: PackageRef
    upstream: tuple[PackageRef, ...] = ()


class ColumnUse(Record, frozen=True):
    """Columns of a package's table that something of a consumer's own is built on.

    Attributes:
        by: That thing, as messages name it.
        kind: `COLUMN`, or the kind of item that it is.
    """

    COLUMN: ClassVar[str] = "column"

    by: str
    table: str
    columns: tuple[str, ...]
    kind: str = ""

    def __post_init__(self) -> None:
        if not self.kind:  # Format 1 has it only in `by`, before the quoted name.
            force_setattr(self, "kind", self.by.partition(' "')[0])


class Pin(Item, frozen=True):
    """A record that a project needs a package version's files.

    Attributes:
        purpose: Whether the project injected it, published from it, or just keeps it. A data
            product has `subscribed` from that version on, and has `awaited` assets in others.
        through: The compound package by way of which it is needed, if any.
        tables: The ids, in the source, of the injected tables and files.
        pending: Set while the consumer has not committed. Only gc takes notice of it.
        released: When the need ended.
        erasures: The package's `erasure_count` that the consumer has followed.
    """

    kind: ClassVar[str] = "pin"

    package: PackageRef
    consumer: ProjectRef
    purpose: Literal["injected", "packaged", "kept", "subscribed", "awaited"]
    created: datetime
    through: str | None = None
    tables: tuple[str, ...] = ()
    uses: tuple[ColumnUse, ...] = ()
    follow: bool = False
    pending: bool = False
    released: AwareTime | None = None
    erasures: int = 0
