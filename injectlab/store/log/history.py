"""Finding the files that a project's earlier states used, and clearing old log records."""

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

# Search the raw JSON, so that the files of unknown kinds of item are found too.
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
    """The files and packages that a project had at any time during a period.

    `known` is False if the log starts after the period does, as it may after a transfer or a
    restore.
    """

    files: frozenset[str]
    outputs: tuple[Output, ...]
    known: bool


@dataclass(frozen=True)
class _CommitSummary:
    project: str
    time: datetime
    files: dict[Address, frozenset[str]]
    outputs: dict[Address, Output]


class History:
    """A project's earlier states. Each commit is read only once."""

    def __init__(self, store: ProjectStore) -> None:
        self._store = store
        self._summary = cache(self._read_summary)

    def current(self, head: Snapshot) -> dict[Address, frozenset[str]]:
        """The files that each item of a state names."""
        return {
            address: self._summary(revision).files.get(address, frozenset())
            for address, revision in addresses(head.commit)
        }

    def since(self, time: datetime, head: Snapshot) -> Past:
        first = self.current_at(time, head)
        commit = self._store.log.read(first)
        held = [(address, n) for address, n in addresses(commit) if self._is_kept(n)]
        later = range(first + 1, head.revision + 1)
        held += [(address, n) for n in later for address in self._summary(n).files]
        summaries = [(address, self._summary(number)) for address, number in held]
        return Past(
            frozenset().union(*(summary.files.get(address, ()) for address, summary in summaries)),
            tuple(summary.outputs[at] for at, summary in summaries if at in summary.outputs),
            known=commit.time <= time or bool(commit.index),
        )

    def items(self, kind: type[T], head: Snapshot) -> Iterator[T]:
        """Every stored form of every item of a kind, from the log records that still exist."""
        for number in filter(self._is_kept, range(1, head.revision + 1)):
            for raw in self._store.log.read(number).items.get(kind.kind, {}).values():
                yield msgspec.json.decode(raw, type=kind)

    def empty_before(self, time: datetime, head: Snapshot) -> None:
        """Empty each log record that no state since `time` needs.

        The empty files stay. Otherwise a slow writer could commit under a number that had become
        free.
        """

        def is_newer(number: int) -> bool:
            return self._is_kept(number) and self._summary(number).time > time

        first = bisect_left(range(1, head.revision + 1), True, key=is_newer)
        if self._is_kept(first):
            needed = {revision for _, revision in addresses(self._store.log.read(first))}
            for number in range(1, first):
                if number not in needed and self._is_kept(number):
                    self._store.folder.replace(f"log/{number}", b"", durable=False)

    def current_at(self, time: datetime, head: Snapshot) -> int:
        """The revision that was current at `time`, or else the project's oldest one."""
        number = head.revision
        while (
            self._summary(number).time > time
            and self._is_kept(number - 1)
            and self._summary(number - 1).project == head.commit.header.id
        ):
            number -= 1
        return number

    def _is_kept(self, number: int) -> bool:
        with suppress(FileNotFoundError):
            return os.path.getsize(self._store.folder.describe(f"log/{number}")) > 0
        return False

    def _read_summary(self, number: int) -> _CommitSummary:
        commit = self._store.log.read(number)
        files = {
            (kind, name): files_in(raw)
            for kind, items in commit.items.items()
            if kind != Version.kind  # Versions are tracked through the hub instead.
            for name, raw in items.items()
        }
        outputs = {
            (Output.kind, name): msgspec.json.decode(raw, type=Output)
            for name, raw in commit.items.get(Output.kind, {}).items()
        }
        return _CommitSummary(commit.header.id, commit.time, files, outputs)
