"""What is remembered in order to keep packages from the wrong people."""

from typing import ClassVar

from injectlab.store.records.base import Id, Item, ProjectRef, Record
from injectlab.store.records.packages import PackageState, Version, origins_of
from injectlab.store.records.tables import PackageRef


class Exposure(Item, frozen=True):
    """A project has at most one. When it changes, all the project's rights are worked out anew.

    Attributes:
        closed_in: Grows with each commit that changes an audience or takes files out of a package.
            A revision would not do, since a restored log is numbered anew.
        origins: For each output package, by id, the packages that any of its versions drew on.
    """

    kind: ClassVar[str] = "exposure"
    outlasts_rebuild: ClassVar[bool] = True

    name: str = "packages"
    closed_in: int = 0
    origins: dict[str, tuple[PackageRef, ...]] = {}


class Provenance(Record, frozen=True):
    """The ids of the packages that a version draws on. Like a pin, it is open to everyone.

    It tells their owners where their data went, even if they may not read the version.
    """

    ref: PackageRef
    source: ProjectRef
    origins: tuple[Id, ...]

    @classmethod
    def of(cls, version: Version, state: PackageState) -> "Provenance":
        return cls(version.ref, state.source, tuple(ref.id for ref in origins_of(version.members)))
