"""Checks that a table must pass before it is published."""

from datetime import datetime
from typing import ClassVar, Literal

from injectlab.store.records.base import Item


class Check(Item, frozen=True):
    """A rule for a table. `subject` holds its columns, its SQL condition or its join's name.

    `tolerance` is the share of the rows that may be at fault.
    """

    kind: ClassVar[str] = "check"
    listed_by: ClassVar[str] = "%checks"
    outlasts_rebuild: ClassVar[bool] = True

    table: str
    rule: Literal["unique", "not_null", "condition", "row_count", "join"]
    subject: tuple[str, ...] = ()
    tolerance: float = 0.0


class FailedChecks(Item, frozen=True):
    """The checks that stopped the package of this name when it was last to be published.

    Attributes:
        reasons: What was wrong, by the check's name.
    """

    kind: ClassVar[str] = "failed checks"

    time: datetime
    reasons: dict[str, str]
