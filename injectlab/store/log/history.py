"""Finding the files that a project's earlier states used, and clearing old log records."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache, lru_cache
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from injectlab.errors import StorageError
from injectlab.store.backends import nfs
from injectlab.store.log import codec
from injectlab.store.log.commits import Address, Commits
from injectlab.store.log.patches import is_patch
from injectlab.store.log.state import Snapshot
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.records.base import FILE_ID, Item
from injectlab.store.records.derivations import VersionInputs
from injectlab.store.records.packages import Output, Version
from injectlab.store.records.projects import Commit

T = TypeVar("T", bound=Item)

# Search the raw JSON, so that the files of unknown kinds of item are found too.
_DATA_FILE = re.compile(f'"id":"({FILE_ID})","project":"'.encode())


def files_in(encoded: bytes | msgspec.Raw) -> frozenset[str]:
    """The ids of the data files that an encoded record names."""
    return frozenset(map(bytes.decode, _DATA_FILE.findall(encoded)))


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
    items: list[Address]


class _EmptiedError(StorageError):
    """A record was emptied. Older states may need it, but their grace is over."""


class History:
    """A project's earlier states."""

    def __init__(self, store: ProjectStore) -> None:
        self._store = store
        self._commits = Commits(lru_cache(maxsize=256)(self._read), store.folder.describe("log"))
        self._summary = cache(self._read_summary)
        self._files = cache(self._read_files)

    def current(self, head: Snapshot) -> dict[Address, frozenset[str]]:
        """The files that each item of a state names."""
        held = self._commits.addresses(head.revision)
        return {address: self._files(holder, address) for address, holder in held}

    def since(self, time: datetime, head: Snapshot) -> Past:
        first = self.current_at(time, head)
        later = range(first + 1, head.revision + 1)
        held = [*self._commits.addresses(first)]
        held += [(address, n) for n in later for address in self._summary(n).items]
        files, outputs = set[str](), []
        for address, holder in held:
            with suppress(_EmptiedError):
                files |= self._files(holder, address)
                if address[0] == Output.kind:
                    outputs.append(self._item(holder, Output, address[1]))
        commit = self._commits.read(first)
        return Past(frozenset(files), tuple(outputs), commit.time <= time or bool(commit.index))

    def items(self, kind: type[T], head: Snapshot) -> Iterator[T]:
        """Every stored form of every item of a kind, from the log records that still exist."""
        for number in filter(self._is_kept, range(1, head.revision + 1)):
            for name in self._commits.read(number).items.get(kind.kind, ()):
                with suppress(_EmptiedError):
                    yield self._item(number, kind, name)

    def rewrite(
        self, kinds: Sequence[type[Item]], edit: Callable[[Item], Item], *, before: int
    ) -> None:
        """Apply `edit` to the forms that items had before a commit. This is only for erasures.

        An item that it changes must be whole in that commit, or absent. Its forms in between are
        made whole too, latest first, so that no patch is ever left without its base.
        """
        changed: set[Address] = set()
        due: dict[int, dict[Address, msgspec.Raw]] = {}
        for number in filter(self._is_kept, range(1, before)):
            stored = self._commits.read(number).items
            for kind, name in ((k, name) for k in kinds for name in stored.get(k.kind, ())):
                with suppress(_EmptiedError):
                    new, address = edit(old := self._item(number, kind, name)), (kind.kind, name)
                    if new != old or (address in changed and is_patch(stored[kind.kind][name])):
                        changed.add(address)
                        whole = msgspec.Raw(msgspec.json.encode(new))
                        due.setdefault(number, {})[address] = whole
        for number, forms in reversed(due.items()):
            commit = self._read(number)
            items = {
                kind: {name: forms.get((kind, name), raw) for name, raw in own.items()}
                for kind, own in commit.items.items()
            }
            self._store.folder.replace(f"log/{number}", codec.seal(replace(commit, items=items)))

    def empty_before(self, time: datetime, head: Snapshot) -> None:
        """Empty each log record that no state since `time` needs.

        The empty files stay. Otherwise a slow writer could commit under a number that had become
        free.
        """

        def is_newer(number: int) -> bool:
            return self._is_kept(number) and self._summary(number).time > time

        first = bisect_left(range(1, head.revision + 1), True, key=is_newer)
        with suppress(_EmptiedError):  # An earlier clean-up went further than this one would.
            needed = self._commits.needed_by(first)
            for number in range(1, first):
                if number not in needed and self._is_kept(number):
                    self._store.folder.replace(f"log/{number}", b"", durable=False)

    def current_at(self, time: datetime, head: Snapshot) -> int:
        """The revision that was current at `time`, or else the project's oldest one."""
        number = head.revision
        while (
            self._summary(number).time > time
            and self._has_indexes(number - 1)
            and self._summary(number - 1).project == head.commit.header.id
        ):
            number -= 1
        return number

    def _has_indexes(self, number: int) -> bool:
        """Whether the records that say which items a state had still exist."""
        with suppress(_EmptiedError):
            for kind in self._commits.read(number).index:
                self._commits.index(number, kind)
            return True
        return False

    def _is_kept(self, number: int) -> bool:
        with suppress(FileNotFoundError):
            return nfs.stat(self._store.folder.describe(f"log/{number}")).st_size > 0
        return False

    def _read(self, number: int) -> Commit:
        if not self._is_kept(number):
            where = self._store.folder.describe(f"log/{number}")
            raise _EmptiedError(str(codec.damaged(where, "it is missing or empty")))
        return self._store.log.read(number)

    def _read_summary(self, number: int) -> _CommitSummary:
        commit = self._commits.read(number)
        items = [(kind, name) for kind, names in commit.items.items() for name in names]
        return _CommitSummary(commit.header.id, commit.time, items)

    def _read_files(self, number: int, address: Address) -> frozenset[str]:
        if address[0] in (Version.kind, VersionInputs.kind):  # Their files last as a version does.
            return frozenset()
        return files_in(self._commits.item(number, address).value())

    def _item(self, number: int, kind: type[T], name: str) -> T:
        stored = self._commits.item(number, (kind.kind, name))
        return codec.decode(stored.value(), kind, stored.where)
