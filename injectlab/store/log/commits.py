"""Reading the items and indexes of a project's commits, however each is stored."""

from collections.abc import Callable, Iterator

import msgspec

from injectlab.store.log import codec
from injectlab.store.log.patches import StoredValue
from injectlab.store.records.projects import Commit

Address = tuple[str, str]
"""An item's kind and name."""


class Commits:
    """A project's commits. `read` gives one by its number, and `folder` is where they are."""

    def __init__(self, read: Callable[[int], Commit], folder: str) -> None:
        self.read, self._folder = read, folder

    def item(self, revision: int, address: Address) -> StoredValue:
        """An item that the commit `revision` holds."""
        kind, name = address
        return self._follow(revision, lambda commit: commit.items.get(kind, {}).get(name))

    def index(self, revision: int, kind: str) -> StoredValue:
        """The index of a kind that the state `revision` has."""
        holder = _holder(self.read(revision).index[kind]) or revision
        return self._follow(holder, lambda commit: commit.index.get(kind))

    def revisions(self, revision: int, kind: str) -> dict[str, int]:
        """That index, decoded: the commit that holds each item, by name."""
        index = self.index(revision, kind)
        return codec.decode(index.value(), dict[str, int], index.where)

    def addresses(self, revision: int) -> Iterator[tuple[Address, int]]:
        """Every item of a state, with the number of the commit that holds it."""
        for kind in self.read(revision).index:
            for name, holder in self.revisions(revision, kind).items():
                yield (kind, name), holder

    def needed_by(self, revision: int) -> set[int]:
        """The commits that it takes to read all of a state."""
        values = [self.index(revision, kind) for kind in self.read(revision).index]
        values += [self.item(holder, address) for address, holder in self.addresses(revision)]
        return {revision}.union(*(value.revisions for value in values))

    def _follow(self, revision: int, pick: Callable[[Commit], msgspec.Raw | None]) -> StoredValue:
        def stored(number: int) -> msgspec.Raw:
            if (raw := pick(self.read(number))) is None:
                raise codec.damaged(f"{self._folder}/{number}", "it lacks what later ones need")
            return raw

        return StoredValue.read(stored, revision, f"{self._folder}/{revision}")


def _holder(stored: msgspec.Raw) -> int | None:
    """The commit that an entry of `Commit.index` points to, if it is only a number."""
    start = bytes(memoryview(stored)[:18])
    return int(start) if start.isdigit() else None
