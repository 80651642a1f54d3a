"""A data product's own copy of what its providers offer, and its pipelines.

Nothing in the copy is deleted. `gone` says why a provider no longer offers a thing, and `off`
that the user disabled it.
"""

from datetime import date
from functools import cached_property
from typing import Any, ClassVar, Literal

from injectlab.store.records.base import Item, Record
from injectlab.store.records.loads import RowRange
from injectlab.store.records.tables import Description, PackageRef

Behavior = Literal[
    "ignored", "all_new_dates", "first_new_date", "last_new_date", "pending_up_to_valid_date"
]
PipelineMode = Literal["mirror", "append", "replace", "upsert"]


class Provider(Item, frozen=True):
    """A package that the product has subscribed to.

    Attributes:
        owner: Whose packages of this name are trusted, should it be deleted and made again.
        latest: The version that its entities were last read from, while it can be read.
    """

    kind: ClassVar[str] = "provider"
    named_after_package: ClassVar[bool] = True
    listed_by: ClassVar[str] = "%providers"
    outlasts_rebuild: ClassVar[bool] = True

    owner: str
    source: str
    subscribed: bool = True
    latest: PackageRef | None = None
    gone: str | None = None
    off: bool = False

    @property
    def is_read(self) -> bool:
        """Whether a sync looks at it."""
        return self.subscribed and not self.off


class Bookmark(Item, frozen=True):
    """How far a provider's versions have been read.

    Attributes:
        yanked: The versions that were yanked then.
        upstream: The packages that its tables came through.
        mark: A fingerprint of all that the hub said of it and of those.
    """

    kind: ClassVar[str] = "bookmark"
    named_after_package: ClassVar[bool] = True

    last: int = 0
    yanked: tuple[int, ...] = ()
    upstream: tuple[PackageRef, ...] = ()
    mark: str = ""


class Attribute(Record, frozen=True):
    """A column of an entity.

    Attributes:
        format: The last that it had. `about` has any present one.
        former: The names that it had before.
    """

    id: str
    name: str
    type: str
    key: bool = False
    about: Description = Description()
    format: str | None = None
    gone: str | None = None
    former: tuple[str, ...] = ()


class Entity(Item, frozen=True):
    """A provider's table. It keeps its name here when `table`, its name there, changes.

    `content` is the table's fingerprint in the provider's latest version.
    """

    kind: ClassVar[str] = "entity"
    listed_by: ClassVar[str] = "%entities"
    outlasts_rebuild: ClassVar[bool] = True

    provider: str
    table: str
    table_id: str
    description: str | None = None
    attributes: tuple[Attribute, ...] = ()
    gone: str | None = None
    off: bool = False
    content: str = ""

    @property
    def staging(self) -> str:
        return f"stg_{self.name}"

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(a.name for a in self.attributes if a.key and not a.gone)


class Import(Record, frozen=True):
    """What a run made of an asset. One that is `passed` over lost to a later date."""

    status: Literal["importing", "imported", "error", "passed"]
    run: int
    reason: str | None = None


class Place(Record, frozen=True):
    """Where an asset can be read, and how many of its `rows` are there."""

    version: int
    table_id: str
    span: RowRange
    rows: int


class Asset(Record, frozen=True):
    """One load of an entity.

    Attributes:
        load: The load's id. `dated` and `content` are the load's too.
        version: The first version that it was seen in.
        replaced: Whether the table has since been replaced with other rows for its date.
        imports: By pipeline.
        repeat: The id of the last load that brought the same rows again.
    """

    number: int
    entity: str
    load: str
    dated: bool
    content: str
    version: int
    place: Place
    replaced: bool = False
    gone: str | None = None
    off: bool = False
    imports: dict[str, Import] = {}
    repeat: str = ""

    @property
    def day(self) -> date:
        return self.place.span.day

    def status(self, pipeline: str) -> str | None:
        return found.status if (found := self.imports.get(pipeline)) else None


class AssetPage(Item, frozen=True, dict=True):
    """Assets with neighbouring numbers."""

    kind: ClassVar[str] = "page of assets"
    size: ClassVar[int] = 100

    entries: tuple[Asset, ...]

    @cached_property
    def by_entity(self) -> dict[str, list[Asset]]:
        grouped: dict[str, list[Asset]] = {}
        for asset in self.entries:
            grouped.setdefault(asset.entity, []).append(asset)
        return grouped


class Work(Record, frozen=True):
    """How a warehouse table's rows are made: by SQL, by a chain, or as a copy of an entity's."""

    how: Literal["sql", "chain", "copy"]
    what: str


class Pipeline(Item, frozen=True):
    """Entities, tied to work. `add_pipeline` explains the fields.

    Attributes:
        warehouse: The work for each warehouse table, in order.
        waiting: Whether a run would find assets to import.
        needs: The versions that hold assets which it means to import, now or later.
    """

    kind: ClassVar[str] = "pipeline"
    listed_by: ClassVar[str] = "%pipelines"
    outlasts_rebuild: ClassVar[bool] = True

    mandatory: tuple[str, ...]
    optional: tuple[str, ...] = ()
    behavior: Behavior = "all_new_dates"
    warehouse: dict[str, Work] = {}
    parameters: dict[str, Any] = {}
    mode: PipelineMode = "append"
    key: tuple[str, ...] | None = None
    date_column: str | None = None
    per_date: bool = False
    publish: str | None = None
    share_with: tuple[str, ...] | None = None
    waiting: bool = False
    needs: tuple[PackageRef, ...] = ()

    @property
    def entities(self) -> tuple[str, ...]:
        return (*self.mandatory, *self.optional)

    @property
    def is_mirror(self) -> bool:
        return self.mode == "mirror" and bool(self.warehouse)


class TableSources(Item, frozen=True):
    """What the warehouse table of this name was last made from. All are fingerprints.

    Attributes:
        basis: Of all that bears on every date: the work, the columns and the tables looked up.
        days: Of the rows of each date.
        ends: For each entity, the ids of its first and last loads.
        lookups: The names of the other tables and entities that the work reads.
        inputs: Of the work and all that it reads. While it is the same, there is nothing to do.
        result: Of the table as the run left it.
    """

    kind: ClassVar[str] = "warehouse sources"

    basis: str = ""
    days: dict[date, str] = {}
    ends: dict[str, tuple[str, ...]] = {}
    lookups: tuple[str, ...] = ()
    inputs: str = ""
    result: str = ""


class SourceNames(Item, frozen=True):
    """What the warehouse table of this name calls its providers' columns, by entity and id."""

    kind: ClassVar[str] = "warehouse column names"

    names: dict[str, str] = {}


class Template(Item, frozen=True):
    """The arguments for a pipeline, a trigger or both, with `${parameter}` in their texts."""

    kind: ClassVar[str] = "pipeline template"
    listed_by: ClassVar[str] = "%pipeline_templates"
    outlasts_rebuild: ClassVar[bool] = True

    defaults: dict[str, Any] = {}
    pipeline: dict[str, Any] = {}
    trigger: dict[str, Any] = {}


class Hold(Item, frozen=True):
    """A provider's version that the product still has to read, and those that it reads from.

    Attributes:
        onward: Whether it is the last one seen, so that all later ones are needed too.
    """

    kind: ClassVar[str] = "held version"
    named_after_package: ClassVar[bool] = True

    ref: PackageRef
    upstream: tuple[PackageRef, ...] = ()
    onward: bool = False
