"""Items that refer to tables, and travel with them in packages."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Literal

import msgspec

from injectlab.store.records.base import Item, Record


class Attachment(Item, frozen=True, kw_only=True):
    """An item that travels in a package when everything it refers to does.

    It calls things by names of its own, which stay as they are wherever it goes. Injection with
    a prefix changes only what those names stand for.

    Attributes:
        tables: The project's tables, by the names that it calls them.
        columns: The columns that it uses, by the same names.
        needs: Other attachments of its kind, by the names that it calls them.
        renamed: The project's names for those columns, where they are not the ones it uses.
        package: The package that brought it, if any.
    """

    tables: dict[str, str] = {}
    columns: dict[str, tuple[str, ...]] = {}
    needs: dict[str, str] = {}
    renamed: dict[str, dict[str, str]] = {}
    package: str | None = None

    def columns_here(self, table: str) -> tuple[str, ...]:
        """The project's names for the columns that it uses of the table that it calls `table`."""
        names = self.renamed.get(table, {})
        return tuple(names.get(name, name) for name in self.columns.get(table, ()))

    @staticmethod
    def types() -> "list[type[Attachment]]":
        return [kind for kind in Item.kinds.values() if issubclass(kind, Attachment)]


class Packed(Record, frozen=True):
    """An attachment of any kind, as a package version holds it."""

    kind: str
    body: msgspec.Raw


def pack(attachments: Iterable[Attachment]) -> tuple[Packed, ...]:
    return tuple(Packed(a.kind, msgspec.Raw(msgspec.json.encode(a))) for a in attachments)


def unpack(packed: Iterable[Packed]) -> Iterator[Attachment]:
    kinds = {kind.kind: kind for kind in Attachment.types()}
    return (msgspec.json.decode(p.body, type=kinds[p.kind]) for p in packed if p.kind in kinds)


Cardinality = Literal["many_to_one", "one_to_one", "one_to_many", "many_to_many"]


class Join(Attachment, frozen=True):
    """A relationship between the tables and columns that it calls "left" and "right"."""

    kind: ClassVar[str] = "join"
    listed_by: ClassVar[str] = "%joins"

    cardinality: Cardinality


class Chart(Record, frozen=True):
    """How a report's result is drawn. It names columns and nothing else."""

    mark: Literal["bar", "line", "point", "area"]
    x: str
    y: str
    color: str | None = None


class Report(Attachment, frozen=True):
    """Saved SQL or, with none, a dashboard of the reports that it `needs`.

    `parameters` holds each parameter's default, or null where it has none.
    """

    kind: ClassVar[str] = "report"
    listed_by: ClassVar[str] = "%reports"

    sql: str | None = None
    parameters: dict[str, Any] = {}
    chart: Chart | None = None
    description: str | None = None
    dataset: bool = False

    @property
    def form(self) -> str:
        if self.sql is None:
            return "dashboard"
        return "dataset" if self.dataset else "template" if self.parameters else "report"
