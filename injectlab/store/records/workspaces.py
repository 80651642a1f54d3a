"""Client workspaces: their logical models, their output stages and what they were last sent."""

from typing import ClassVar, Literal

from injectlab.store.records.base import Item, ProjectRef, Record

PROCESS = "Automated Data Distribution"


class Dataset(Item, frozen=True):
    """A table as the logical model wants it.

    Attributes:
        columns: Each column's name and Polars type, in order.
        references: For each column that refers to a dataset's key, that dataset.
    """

    kind: ClassVar[str] = "dataset"
    listed_by: ClassVar[str] = "%model"
    outlasts_rebuild: ClassVar[bool] = True

    columns: tuple[tuple[str, str], ...]
    key: tuple[str, ...] = ()
    references: dict[str, str] = {}

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.columns]


class Stage(Record, frozen=True):
    """Where all clients' rows are.

    Attributes:
        location: A project's or a package's `owner/name`, a URI without its password, or a path,
            which is relative to the realm's folder where the file is inside it.
        version: That of a package. Without one, each run takes the latest.
    """

    form: Literal["project", "package", "sqlite", "postgres"]
    location: str
    schema: str | None = None
    version: int | None = None

    @property
    def is_database(self) -> bool:
        return self.form in ("sqlite", "postgres")

    def __str__(self) -> str:
        if self.form == "package":
            return f"{self.location.partition('/')[2]}@{self.version or 'latest'}"
        return f'schema "{self.schema}" of {self.location}' if self.schema else self.location


class Process(Item, frozen=True):
    """A workspace's one distribution process, named `PROCESS`. `operator` set it up.

    `common` names the tables that the operator has said are for every client.
    """

    kind: ClassVar[str] = "distribution process"
    outlasts_rebuild: ClassVar[bool] = True

    stage: Stage
    operator: str
    product: str
    client_id: str | None
    prefix: str
    time_zone: str
    common: tuple[str, ...] = ()


class Registration(Record, frozen=True):
    """An operator's own copy of a workspace's process."""

    workspace: ProjectRef
    process: Process


class Delivery(Item, frozen=True):
    """The last load of the dataset of this name.

    Attributes:
        by_client: Whether the rows were chosen by their client id.
        terms: A fingerprint of all that decided which rows and columns were loaded.
        result: A fingerprint of the table as the load left it.
        watermark: The latest time stamp loaded, in nanoseconds since 1970 UTC.
    """

    kind: ClassVar[str] = "delivery"

    by_client: bool = False
    terms: str = ""
    result: str = ""
    watermark: int | None = None
