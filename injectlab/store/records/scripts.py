"""Saved scripts."""

from typing import Any, ClassVar

from injectlab.store.records.base import Item


class Script(Item, frozen=True):
    """JSON calls, saved in a project or shared on the hub."""

    kind: ClassVar[str] = "script"
    listed_by: ClassVar[str] = "%scripts"
    outlasts_rebuild: ClassVar[bool] = True

    calls: list[dict[str, Any]]
    author: str


class SetupProgress(Item, frozen=True):
    """How far a set-up script has run in this project.

    Attributes:
        calls: A fingerprint of each call that has run.
    """

    kind: ClassVar[str] = "set-up script"

    calls: tuple[str, ...] = ()
    finished: bool = False
