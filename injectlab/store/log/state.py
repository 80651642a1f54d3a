"""A project's state: the items of one commit, read lazily, plus uncommitted changes."""

from collections.abc import Callable, Iterator
from typing import TypeVar, cast

import msgspec

from injectlab.errors import InputError, not_found
from injectlab.store.log import patches
from injectlab.store.log.commits import Commits
from injectlab.store.realm.names import check_new_name
from injectlab.store.records.attachments import Attachment
from injectlab.store.records.base import Item, now
from injectlab.store.records.projects import Commit, Header

T = TypeVar("T", bound=Item)


class Snapshot:
    """One commit, with the means to fetch the items that earlier commits hold."""

    def __init__(
        self,
        revision: int,
        commit: Commit,
        commits: Commits,
        fetch: Callable[[int, type[Item], str], Item],
    ) -> None:
        self.revision, self.commit, self.commits, self._fetch = revision, commit, commits, fetch
        self._indexes: dict[str, dict[str, int]] = {}

    def index(self, kind: str) -> dict[str, int]:
        """The revision in which each item of a kind last changed."""
        if kind not in self._indexes:
            is_used = kind in self.commit.index
            self._indexes[kind] = self.commits.revisions(self.revision, kind) if is_used else {}
        return self._indexes[kind]

    def get(self, kind: type[T], name: str) -> T | None:
        revision = self.index(kind.kind).get(name)
        return None if revision is None else cast(T, self._fetch(revision, kind, name))

    def changed_since(self, revision: int, kind: type[T]) -> list[T]:
        names = [name for name, changed in self.index(kind.kind).items() if changed > revision]
        return [item for name in names if (item := self.get(kind, name))]

    def store_item(self, kind: str, name: str, item: msgspec.Raw) -> msgspec.Raw:
        """What the next commit stores for an item that has changed."""
        if len(item) < patches.MIN_BYTES or not (holder := self.index(kind).get(name)):
            return item
        return self.commits.item(holder, (kind, name)).next_form(item)

    def store_index(self, kind: str, changed: dict[str, int] | None) -> msgspec.Raw:
        """What the next commit stores for an index, which is `changed` or else as it is here."""
        if changed is None:
            stored = self.commit.index[kind]
            is_large = len(stored) >= patches.MIN_BYTES or patches.is_patch(stored)
            return _raw(self.revision) if is_large else stored
        if len(index := _raw(changed)) < patches.MIN_BYTES or kind not in self.commit.index:
            return index
        return self.commits.index(self.revision, kind).next_form(index)


class State:
    """A project's items by type and name. Changes last only if a transaction commits them."""

    def __init__(self, base: Snapshot, where: str) -> None:
        self.base = base
        self.where = where
        self.header: Header = base.commit.header
        self.changes: dict[tuple[type[Item], str], Item | None] = {}
        self._whole: set[tuple[type[Item], str]] = set()

    @property
    def is_changed(self) -> bool:
        return bool(self.changes) or self.header != self.base.commit.header

    def get(self, kind: type[T], name: str) -> T | None:
        if (kind, name) in self.changes:
            return cast(T | None, self.changes[kind, name])
        return self.base.get(kind, name)

    def require(self, kind: type[T], name: str) -> T:
        """The item, or an error that offers a close match."""
        if item := self.get(kind, name):
            return item
        hint = f"{kind.listed_by} lists them." if kind.listed_by else ""
        raise not_found(kind.kind, str(name), self.names(kind), where=self.where, next_step=hint)

    def names(self, kind: type[Item]) -> list[str]:
        """In the order in which the items were first made."""
        names: dict[str, object] = dict(self.base.index(kind.kind))
        for (of_kind, name), item in self.changes.items():
            if of_kind is kind and item:
                names[name] = item
            elif of_kind is kind:
                del names[name]
        return list(names)

    def all(self, kind: type[T]) -> list[T]:
        return [item for name in self.names(kind) if (item := self.get(kind, name))]

    def attachments(self) -> list[Attachment]:
        return [item for kind in Attachment.types() for item in self.all(kind)]

    def put(self, item: Item) -> None:
        """Add an item, or replace the one with its name. A new name is validated."""
        if self.get(type(item), item.name) is None:
            taken = self.names(type(item))
            check_new_name(item.kind, item.name, taken, has_owner=item.named_after_package)
        self._set(type(item), item.name, item)

    def put_whole(self, item: Item) -> None:
        """Store an item again, and not as a patch, so that it needs none of its earlier forms."""
        self.changes[type(item), item.name] = item
        self._whole.add((type(item), item.name))

    def remove(self, kind: type[Item], name: str) -> None:
        self._set(kind, name, None)

    def changed(self, kind: type[T]) -> Iterator[tuple[T | None, T | None]]:
        """Each changed item of a kind or its subclasses, as it was and as it is."""
        for (of_kind, name), item in list(self.changes.items()):
            if issubclass(of_kind, kind):
                yield self.base.get(of_kind, name), cast(T | None, item)

    def as_commit(self, author: str) -> Commit:
        """The commit record that applies these changes to the base.

        Each of the `changes` becomes the item that a reader of that record will get.
        """
        indexes: dict[str, dict[str, int]] = {}
        items: dict[str, dict[str, msgspec.Raw]] = {}
        for (kind, name), item in self.changes.items():
            if kind.kind not in indexes:
                indexes[kind.kind] = dict(self.base.index(kind.kind))
            if item is None:
                del indexes[kind.kind][name]
            else:
                indexes[kind.kind][name] = self.base.revision + 1
                raw, self.changes[kind, name] = _round_trip(item)
                if (kind, name) not in self._whole:
                    raw = self.base.store_item(kind.kind, name, raw)
                items.setdefault(kind.kind, {})[name] = raw
        kinds = dict.fromkeys([*self.base.commit.index, *indexes])
        index = {kind: self.base.store_index(kind, indexes.get(kind)) for kind in kinds}
        return Commit(self.header, now(), author, index, items)

    def _set(self, kind: type[Item], name: str, item: Item | None) -> None:
        if item == self.base.get(kind, name) and not (item and (kind, name) in self._whole):
            self.changes.pop((kind, name), None)
        else:
            self.changes[kind, name] = item


def _round_trip(item: Item) -> tuple[msgspec.Raw, Item]:
    """Encode an item and decode it again. One that did not decode would break its project."""
    try:
        return (raw := _raw(item)), msgspec.json.decode(raw, type=type(item))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f'The {item.kind} "{item.name}" cannot be stored: {error}. Nothing was changed. Check '
            "the types of the arguments."
        ) from None


def _raw(value: object) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(value))
