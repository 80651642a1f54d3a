"""What a project's earlier states needed, and emptying the records that none of them needs."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import TypeVar

import msgspec

from injectlab.store.log.state import Snapshot
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.records.base import Item
from injectlab.store.records.packages import Output, Version
from injectlab.store.records.projects import Commit

T = TypeVar("T", bound=Item)

# Found in the JSON itself, so that items of a kind that this process does not know count too.
_DATA_FILE = re.compile(rb'"id":"([0-9a-f]{24})","project":"')

Address = tuple[str, str]
"""An item's kind and name."""


def files_in(encoded: bytes | msgspec.Raw) -> frozenset[str]:
    """The ids of the data files that an encoded record names."""
    return frozenset(map(bytes.decode, _DATA_FILE.findall(encoded)))


def addresses(commit: Commit) -> Iterator[tuple[Address, int]]:
    """Every item of a state, with the number of the commit that holds it."""
    for kind, index in commit.index.items():
        for name, revision in msgspec.json.decode(index, type=dict[str, int]).items():
            yield (kind, name), revision


@dataclass(frozen=True)
class Past:
    """All that was part of a project at some moment of a period.

    It is not `known` if the log begins later, as that of a transferred or restored project may.
    """

    files: frozenset[str]
    outputs: tuple[Output, ...]
    known: bool


@dataclass(frozen=True)
class _Digest:
    project: str
    time: datetime
    files: dict[Address, frozenset[str]]
    outputs: dict[Address, Output]


class History:
    """Reads each commit once, so that asking again after a few more costs little."""

    def __init__(self, store: ProjectStore) -> None:
        self._store = store
        self._digest = cache(self._read_digest)

    def current(self, head: Snapshot) -> dict[Address, frozenset[str]]:
        """The files that each item of a state names."""
        return {
            address: self._digest(revision).files.get(address, frozenset())
            for address, revision in addresses(head.commit)
        }

    def since(self, moment: datetime, head: Snapshot) -> Past:
        first = self.current_at(moment, head)
        commit = self._store.log.read(first)
        held = [(address, n) for address, n in addresses(commit) if self._is_kept(n)]
        later = range(first + 1, head.revision + 1)
        held += [(address, n) for n in later for address in self._digest(n).files]
        digests = [(address, self._digest(number)) for address, number in held]
        return Past(
            frozenset().union(*(digest.files.get(address, ()) for address, digest in digests)),
            tuple(digest.outputs[at] for at, digest in digests if at in digest.outputs),
            known=commit.time <= moment or bool(commit.index),
        )

    def items(self, kind: type[T], head: Snapshot) -> Iterator[T]:
        """Every item of a kind, in each form that a record which is still kept has of it."""
        for number in filter(self._is_kept, range(1, head.revision + 1)):
            for raw in self._store.log.read(number).items.get(kind.kind, {}).values():
                yield msgspec.json.decode(raw, type=kind)

    def empty_before(self, moment: datetime, head: Snapshot) -> None:
        """Empty each record that no state since `moment` needs.

        The files stay: a slow writer could commit under a number that had become free.
        """

        def is_later(number: int) -> bool:
            return self._is_kept(number) and self._digest(number).time > moment

        first = bisect_left(range(1, head.revision + 1), True, key=is_later)
        if self._is_kept(first):
            needed = {revision for _, revision in addresses(self._store.log.read(first))}
            for number in range(1, first):
                if number not in needed and self._is_kept(number):
                    self._store.folder.replace(f"log/{number}", b"", durable=False)

    def current_at(self, moment: datetime, head: Snapshot) -> int:
        """The state that was current then, or else the project's first that is still kept."""
        number = head.revision
        while (
            self._digest(number).time > moment
            and self._is_kept(number - 1)
            and self._digest(number - 1).project == head.commit.header.id
        ):
            number -= 1
        return number

    def _is_kept(self, number: int) -> bool:
        with suppress(FileNotFoundError):
            return os.path.getsize(self._store.folder.describe(f"log/{number}")) > 0
        return False

    def _read_digest(self, number: int) -> _Digest:
        commit = self._store.log.read(number)
        files = {
            (kind, name): files_in(raw)
            for kind, items in commit.items.items()
            if kind != Version.kind  # It is only on its way to the hub, which answers for it.
            for name, raw in items.items()
        }
        outputs = {
            (Output.kind, name): msgspec.json.decode(raw, type=Output)
            for name, raw in commit.items.get(Output.kind, {}).items()
        }
        return _Digest(commit.header.id, commit.time, files, outputs)
