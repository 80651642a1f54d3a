"""Tables: which columns they have, in which files, and where they came from."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal

from msgspec.structs import replace

from injectlab.store.records.base import (
    Compression,
    DataFile,
    Id,
    Item,
    OwnedName,
    ProjectRef,
    Record,
    fingerprint,
)
from injectlab.store.records.batches import Batch, ReadSettings
from injectlab.store.records.links import LinkedData
from injectlab.store.records.loads import LoadLog, RowRange


class Column(Record, frozen=True):
    """A column. `stored` is its name in the files, where that is not `name`."""

    id: str
    name: str
    type: str
    stored: str | None = None

    @property
    def in_files(self) -> str:
        return self.name if self.stored is None else self.stored


class Formula(Record, frozen=True, tag="formula"):
    """A column is computed by a SQL expression over the columns that it `reads`.

    Attributes:
        rowwise_in: Set if each value depends on its own row alone. It names the SQL engine that
            computed the values, which gives the same again for any subset of the rows.
        trusted: False if injectlab 0.1 stored the values and they have not been checked since.
            That release could put them on the wrong rows, or let integers wrap.
    """

    sql: str
    reads: tuple[str, ...]
    rowwise_in: str | None = None
    trusted: bool = False


class AddedValues(Record, frozen=True):
    """Added values as they were given, with those of rows that the table does not have now.

    Attributes:
        key: The names of the key columns in the files.
        columns: The added columns. Their ids say which of the table's they are now.
    """

    files: tuple[DataFile, ...]
    key: tuple[str, ...]
    columns: tuple[Column, ...]


class KeyedColumns(Record, frozen=True, tag="keyed"):
    """Columns were computed elsewhere, and belong to rows by the key in `reads`.

    What was `given` is the project's own, and never in a package.
    """

    reads: tuple[str, ...]
    computed_on: str
    given: AddedValues | None = None


class Lookup(Record, frozen=True, tag="lookup"):
    """A column labels the one that it `reads`, by a list of `labels` that its project holds.

    `unmatched` counts the rows that have a value but no label.
    """

    reads: tuple[str, ...]
    labels: str
    unmatched: int = 0


class RowSelection(Record, frozen=True):
    """The `rows` that some loads put in one version of a provider's table, by reference.

    `updates` come from that table's load log. `date_column` is to hold each row's asset date.
    """

    parts: "tuple[Part, ...]"
    spans: tuple[RowRange, ...]
    rows: int
    updates: tuple[DataFile, ...] = ()
    date_column: str | None = None

    @property
    def files(self) -> list[DataFile]:
        return [*(file for part in self.parts for file in part.all_files), *self.updates]


class OlderFiles(Record, frozen=True):
    """The hashes of files that have one earlier schema.

    Their `empty` columns hold only nulls, and have since been given another type.
    """

    hashes: tuple[str, ...]
    empty: tuple[str, ...] = ()


class Evolution(Record, frozen=True):
    """Which of a part's files are `older` than its present schema, and a file of just that."""

    schema: DataFile
    older: tuple[OlderFiles, ...]


class Stale(Record, frozen=True):
    """A part's files date from before an erasure, and its owner has yet to write them again.

    Attributes:
        removed: The packed positions of the erased rows. None if the other rows' values may be
            wrong as well.
    """

    removed: bytes | None


class Part(Record, frozen=True):
    """Columns that are stored together, with one row for each row of the table, in order.

    Attributes:
        content: A fingerprint of the values. It outlasts a compaction of the files.
        injected: Whether a package brought it.
        recipe: How it follows from earlier parts. A table's first part has none.
        key: Copies of key columns in the same files, which outlast the earlier parts.
        aligned: A fingerprint of what the recipe was last applied to.
        inputs: If it is computed file by file, a fingerprint of what each was made from.
        excerpts: What a staging table has in place of files of its own.
        link: What a linked table has in place of them.
        evolution: Set while some of its files lack columns, or have narrower types.
        stale: Set while its files still have rows that were erased from the table.
    """

    columns: tuple[Column, ...]
    files: tuple[DataFile, ...]
    content: str
    injected: bool = False
    recipe: Formula | KeyedColumns | Lookup | None = None
    key: tuple[Column, ...] = ()
    aligned: str = ""
    excerpts: tuple[RowSelection, ...] = ()
    inputs: tuple[str, ...] = ()
    link: LinkedData | None = None
    evolution: Evolution | None = None
    stale: Stale | None = None

    @property
    def is_withheld(self) -> bool:
        """Whether an erasure has left it only the rows that have added values, if any."""
        return bool(self.stale) and not self.aligned

    @property
    def is_trusted(self) -> bool:
        return not isinstance(self.recipe, Formula) or self.recipe.trusted

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def rows(self) -> int:
        if self.link:
            return self.link.rows
        return sum(file.rows for file in self.files) + sum(e.rows for e in self.excerpts)

    @property
    def links(self) -> list[LinkedData]:
        """All the linked data that it reads."""
        parts = (part for selection in self.excerpts for part in selection.parts)
        return [self.link] if self.link else [link for part in parts for link in part.links]

    @property
    def all_files(self) -> list[DataFile]:
        selected = dict.fromkeys(file for e in self.excerpts for file in e.files)
        return [*self.schema_files, *self.files, *selected]

    @property
    def schema_files(self) -> tuple[DataFile, ...]:
        """The file of no rows that has its schema, if it needs one."""
        return (self.evolution.schema,) if self.evolution else ()

    @property
    def older_hashes(self) -> set[str]:
        """Those of its files that have an earlier schema."""
        groups = self.evolution.older if self.evolution else ()
        return {hash_ for group in groups for hash_ in group.hashes}

    def with_files(self, files: tuple[DataFile, ...]) -> "Part":
        """The part with these files. Any that it does not have yet are of its present schema."""
        is_mixed = self.evolution and not self.older_hashes.isdisjoint(f.hash for f in files)
        return replace(self, files=files, evolution=self.evolution if is_mixed else None)


class PackageRef(Record, frozen=True):
    """One version of one package. A name that is made again has another `id`."""

    name: OwnedName
    id: Id
    version: int

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def identity(self) -> tuple[str, str]:
        """Which package it is. An id alone does not say: on a folder, a publisher can take any."""
        return self.name, self.id


class Link(Record, frozen=True):
    """One step of an injected table's way here: the package, and the table as it is there.

    A package that came as a file and is not on this hub is not `listed`. A `staged` table
    was extracted by a pipeline, and belongs to no injection.
    """

    package: PackageRef
    source: ProjectRef
    table_id: Id
    table_name: str
    listed: bool = True
    staged: bool = False


class Description(Record, frozen=True):
    """Descriptive metadata of a table or a column. A table's `columns` are by column id."""

    description: str | None = None
    label: str | None = None
    unit: str | None = None
    format: str | None = None
    tags: tuple[str, ...] | None = None
    columns: "dict[str, Description]" = {}


class Table(Item, frozen=True):
    """A table: its base rows in the first part, and derived or added columns in the others.

    Attributes:
        version: Counts the changes to a local table's rows.
        via: The packages that brought it, nearest first. A local table has none.
        aliases: Own names for injected columns, by the name that the package gives them.
        recent_batches: The last of the files and batch ids that it holds.
        older_batches: The others, a row each.
        batches: What format 1 has instead: only their ids.
        reading: How its first load was read.
        compression: That of the files in which its loaded rows are written.
        derived_from: The packages, other than those in `via`, that its values were derived from.
        data_home: Where the files of a package that came as a file are, if not in this realm.
        stale: Whether it is a derived table that waits to catch up with its inputs.
        emptied: Why an erasure left a stale table without rows. It is `withheld` until a closed
            package opens again, or its query has `failed`.
    """

    kind: ClassVar[str] = "table"
    listed_by: ClassVar[str] = "%tables"

    id: Id
    parts: tuple[Part, ...]
    key: tuple[str, ...] = ()
    version: int = 1
    via: tuple[Link, ...] = ()
    aliases: dict[str, str] = {}
    batches: tuple[str, ...] = ()
    about: Description = Description()
    derived_from: tuple[PackageRef, ...] = ()
    data_home: str | None = None
    ledger: LoadLog = LoadLog()
    older_batches: tuple[DataFile, ...] = ()
    compression: Compression = "lz4"
    recent_batches: tuple[Batch, ...] = ()
    reading: ReadSettings | None = None
    stale: bool = False
    emptied: Literal["withheld", "failed"] | None = None

    @property
    def base(self) -> Part:
        return self.parts[0]

    @property
    def rows(self) -> int:
        return self.base.rows

    @property
    def is_redacted(self) -> bool:
        """Whether it is an old record from which an erasure has removed the checksums."""
        return not self.base.content

    @property
    def is_withheld(self) -> bool:
        """Whether it has followed an erasure in a package that was closed to its project."""
        return not all(file.hash for file in self.base.all_files)

    @property
    def is_emptied(self) -> bool:
        return self.stale and self.emptied is not None

    @property
    def awaits_rows(self) -> bool:
        """Whether it is a derived table whose right rows will come when a project has followed."""
        return self.stale and (self.emptied == "withheld" if self.emptied else bool(self.via))

    @property
    def columns(self) -> list[Column]:
        return [column for part in self.parts for column in part.columns]

    @property
    def names(self) -> list[str]:
        return [column.name for part in self.parts for column in part.columns]

    @property
    def files(self) -> list[DataFile]:
        """Every file that a reader of the table, or of its loads, needs."""
        files = (file for part in self.parts for file in part.all_files)
        return [*files, *self.ledger.older, *self.ledger.updates, *self.older_batches]

    @property
    def links(self) -> list[LinkedData]:
        """All the linked data that it reads."""
        return [link for part in self.parts for link in part.links]

    @property
    def additions(self) -> tuple[Part, ...]:
        """The parts that this project derived or added."""
        return tuple(part for part in self.parts[1:] if not part.injected)

    @property
    def package(self) -> PackageRef | None:
        """The package that this project injected it from."""
        return self.via[0].package if self.via else None

    @property
    def origins(self) -> tuple[PackageRef, ...]:
        """Every package that its values came from. Their audiences limit who may get the table."""
        injected = (link.package for link in self.via if link.listed)
        return distinct_packages([*injected, *self.derived_from])

    def with_base(self, files: tuple[DataFile, ...]) -> "Table":
        """The table with these files for its rows, and with no other part."""
        return replace(self, parts=(self.base.with_files(files),))

    def without_batches(self) -> "Table":
        return replace(self, batches=(), recent_batches=(), older_batches=())

    def with_places(self, places: Sequence[int]) -> "Table":
        """The table with only the files at these places in each part. All parts must be aligned."""
        parts = (replace(part, files=tuple(part.files[at] for at in places)) for part in self.parts)
        return replace(self, parts=tuple(parts))

    def is_aligned(self, part: Part) -> bool:
        """Whether each file of a part holds the rows of one file of the base."""
        sizes = [[file.rows for file in each.files] for each in (part, self.base)]
        return not (part.excerpts or part.link) and sizes[0] == sizes[1]

    def with_origins(self, origins: Iterable[PackageRef]) -> "Table":
        """A copy of the table that also has these packages as origins."""
        own = self.origins
        added = (ref for ref in distinct_packages([*own, *origins]) if ref not in own)
        return replace(self, derived_from=distinct_packages([*self.derived_from, *added]))

    @property
    def version_label(self) -> str:
        """The version of the rows, as messages show it."""
        return str(self.package or f"{self.name} version {self.version}")

    @property
    def content(self) -> str:
        """Equal for two tables with the same rows and asset dates, whichever files hold them."""
        parts = [(part.content, part.names) for part in self.parts]
        return fingerprint(self.name, self.key, parts, self.ledger.dates)


def distinct_packages(refs: Iterable[PackageRef]) -> tuple[PackageRef, ...]:
    """The newest version named of each package.

    All its versions have one audience, but a hub that has lost the newest cannot know it.
    """
    newest: dict[tuple[str, str], PackageRef] = {}
    for ref in refs:
        if newest.setdefault(ref.identity, ref).version < ref.version:
            newest[ref.identity] = ref
    return tuple(newest.values())
