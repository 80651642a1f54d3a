"""A growing list in a project's state, kept in pages so that a commit writes only what changed."""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, Protocol, TypeVar

from injectlab.store.log.state import State


class _Numbered(Protocol):
    @property
    def number(self) -> int: ...


E = TypeVar("E", bound=_Numbered)


class Pages(Generic[E]):
    """Entries numbered from 1. `page` is an item type with a `size` and a field `entries`."""

    def __init__(self, state: State, page: Any) -> None:
        self.state, self.page = state, page

    def __iter__(self) -> Iterator[E]:
        for index in self._indexes():
            yield from self._entries(index)

    def __reversed__(self) -> Iterator[E]:
        for index in reversed(self._indexes()):
            yield from reversed(self._entries(index))

    def next_number(self) -> int:
        return next((entry.number for entry in reversed(self)), 0) + 1

    def put(self, entries: Iterable[E]) -> None:
        """Add entries, or replace those of the same numbers."""
        pages: dict[int, dict[int, E]] = {}
        for entry in entries:
            if (index := entry.number // self.page.size) not in pages:
                pages[index] = {known.number: known for known in self._entries(index)}
            pages[index][entry.number] = entry
        for index, page in pages.items():
            self.state.put(self.page(str(index), tuple(page[number] for number in sorted(page))))

    def keep_last(self, entries: int) -> None:
        """Drop old pages, keeping at least the last `entries` entries."""
        for index in self._indexes()[: -(entries // self.page.size + 1)]:
            self.state.remove(self.page, str(index))

    def _indexes(self) -> list[int]:
        return sorted(map(int, self.state.names(self.page)))

    def _entries(self, index: int) -> tuple[E, ...]:
        page = self.state.get(self.page, str(index))
        return page.entries if page else ()
