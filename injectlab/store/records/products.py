"""A data product's own copy of what its providers offer, and its pipelines."""

from typing import ClassVar

from injectlab.store.records.base import Item
from injectlab.store.records.tables import PackageRef


class Hold(Item, frozen=True):
    """A provider's version that the product still has to read, and those that it reads from.

    Attributes:
        onward: Whether it is the last one seen, so that all later ones are needed too.
    """

    kind: ClassVar[str] = "held version"

    ref: PackageRef
    upstream: tuple[PackageRef, ...] = ()
    onward: bool = False
