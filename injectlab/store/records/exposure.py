"""What a project remembers in order to keep its packages from the wrong people."""

from typing import ClassVar

from injectlab.store.records.base import Item
from injectlab.store.records.tables import PackageRef


class Exposure(Item, frozen=True):
    """A project has at most one. When it changes, all the project's rights are worked out anew.

    Attributes:
        closed_in: The last commit that changed an audience or took files out of a package.
        origins: For each output package, by id, the packages that any of its versions drew on.
    """

    kind: ClassVar[str] = "exposure"
    outlasts_rebuild: ClassVar[bool] = True

    name: str = "packages"
    closed_in: int = 0
    origins: dict[str, tuple[PackageRef, ...]] = {}
