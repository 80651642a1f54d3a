"""Realms and the numbered states of projects."""

from datetime import datetime
from typing import Any

import msgspec

from injectlab.store.records.base import Id, Record, Segment


class RealmRecord(Record, frozen=True):
    """`realm.json`. Administrators may edit it, so it alone has no checksum.

    Attributes:
        hub: Where the hub is, unless it is inside the realm.
        hub_id: Tells that hub from any other, wherever it is mounted.
        shared: Whether other Unix users may enter: those of `group`, or else all.
        mounts: Where other realms of the hub are on this side, by their ids.
        cache_bytes: How much of a remote hub's data each user may keep on the local disk.
        share_with: The audience of a new package whose author names none. None is everyone.
        user: Whose realm it is, as its hub service knows them.
    """

    format: int
    id: Id
    hub: str | None = None
    settings: dict[str, Any] = {}
    hub_id: Id | None = None
    shared: bool = False
    group: str | None = None
    mounts: dict[Id, str] = {}
    cache_bytes: int = 0
    share_with: tuple[str, ...] | None = None
    user: Segment | None = None

    @property
    def memory_map(self) -> bool:
        """Whether a new package is memory-mapped, unless its author says otherwise."""
        return self.settings.get("memory_map") is True

    @property
    def members_in_words(self) -> str:
        if self.group:
            return f'the group "{self.group}"'
        return "every user of this machine" if self.shared else "its owner alone"


class Header(Record, frozen=True):
    """What is true of a project as a whole.

    Attributes:
        generation: How often it has been rebuilt.
        container: Whether it exists only to publish a container package.
        group: The Unix group whose members own it together, if any.
        formulas_trusted: Whether its derived columns need no check for the faults of injectlab 0.1.
    """

    id: Id
    name: Segment
    created: datetime
    generation: int = 0
    locked: bool = False
    deleted: bool = False
    container: bool = False
    group: str | None = None
    formulas_trusted: bool = False


Piece = str | tuple[int, int]
"""New text, or the start and end of some characters of the earlier text."""


class Patch(Record, frozen=True, array_like=True):
    """A value's JSON, told by how it differs from the same value in the commit `base`.

    Attributes:
        number: How often the value has changed since it was last stored whole.
        checksum: Of the JSON that results.
    """

    base: int
    number: int
    checksum: str
    pieces: tuple[Piece, ...]


class Commit(Record, frozen=True):
    """One state of a project.

    It holds only the items that it changed, so its size does not grow with the others. A large
    item or index may be stored as a `Patch`.

    Attributes:
        index: For each kind, the number of the commit that holds each item, by name. In place
            of a large index that did not change, the number of the commit that holds it.
        items: For each kind, the items that this commit holds, by name.
    """

    header: Header
    time: datetime
    author: str
    index: dict[str, msgspec.Raw] = {}
    items: dict[str, dict[str, msgspec.Raw]] = {}
