"""What clean-up and administration note in a project."""

from datetime import timedelta
from typing import ClassVar

from injectlab.store.records.base import Id, Item, ProjectRef

ONLY = "only"
"""The name of an item of which a project has at most one."""


class GcMark(Item, frozen=True):
    """The last run of gc. After its commit, no commit may refer to one of the `doomed` files.

    Each mark has a new `id`, so it always makes a commit. That forces concurrent writers to retry.
    """

    kind: ClassVar[str] = "clean-up"
    outlasts_rebuild: ClassVar[bool] = True

    id: Id
    doomed: frozenset[str] = frozenset()


class Retention(Item, frozen=True):
    """Which versions of a package are kept although nobody pins them. Named by the package's id.

    Attributes:
        versions: How many of the latest.
        age: Also all that are younger than this.
    """

    kind: ClassVar[str] = "retention"
    outlasts_rebuild: ClassVar[bool] = True

    versions: int = 1
    age: timedelta = timedelta(0)


class Handover(Item, frozen=True):
    """The project is being transferred to another owner, and accepts no changes here."""

    kind: ClassVar[str] = "handover"

    to: ProjectRef


class Arrival(Item, frozen=True):
    """The project came here whole from another owner's folder, `origin`."""

    kind: ClassVar[str] = "arrival"
    outlasts_rebuild: ClassVar[bool] = True

    origin: ProjectRef
