"""Numbered, immutable records of which the highest is current. Appending one is a commit."""

from collections.abc import Hashable
from contextlib import suppress
from typing import Generic, TypeVar

from injectlab.store.access.users import NOBODY, People
from injectlab.store.backends.base import ObjectStore
from injectlab.store.log import codec

R = TypeVar("R")

HINT = "hint"
HINT_EVERY = 8


class Log(Generic[R]):
    """The records `prefix/1`, `prefix/2`, …

    Every few commits a hint notes the number reached, so finding the end of a long log takes no
    listing. The hint is disposable.
    """

    def __init__(
        self, objects: ObjectStore, prefix: str, kind: type[R], *, hint_for: People = NOBODY
    ) -> None:
        self.objects, self.prefix, self.kind = objects, prefix, kind
        self._hint_for = hint_for
        self._seen: tuple[int, Hashable, R] | None = None

    def latest(self) -> tuple[int, R] | None:
        """The last record and its number. If nothing changed, a repeat costs two `stamp` calls."""
        if (seen := self._seen) and self._stamp(seen[0]) == seen[1]:
            if self._stamp(seen[0] + 1) is None:
                return seen[0], seen[2]
            number = self._end_after(max(seen[0], self._hinted()))
        elif hinted := self._hinted():
            number = self._end_after(hinted)
        elif not (number := max(self.numbers(), default=0)):
            return None
        stamp, record = self._stamp(number), self.read(number)
        self._seen = number, stamp, record
        return number, record

    def numbers(self) -> list[int]:
        return [int(name) for name in self.objects.names(self.prefix) if name.isdecimal()]

    def read(self, number: int) -> R:
        key = f"{self.prefix}/{number}"
        if (record := codec.load(self.objects, key, self.kind)) is None:
            raise codec.damaged(self.objects.describe(key), "it is missing")
        return record

    def append(self, number: int, record: R, *, readers: People = NOBODY) -> bool:
        """Commit record `number`. False means that another writer did so first."""
        if not self.objects.create(f"{self.prefix}/{number}", codec.seal(record), readers=readers):
            return False
        with suppress(OSError):
            self._seen = number, self._stamp(number), record
            if number % HINT_EVERY == 0:
                hint = f"{self.prefix}/{HINT}"
                self.objects.replace(hint, b"%d" % number, readers=self._hint_for, durable=False)
        return True

    def _stamp(self, number: int) -> Hashable | None:
        return self.objects.stamp(f"{self.prefix}/{number}")

    def _hinted(self) -> int:
        hint = (self.objects.read(f"{self.prefix}/{HINT}") or b"")[:18]
        return int(hint) if hint.isdigit() and self._stamp(int(hint)) is not None else 0

    def _end_after(self, number: int) -> int:
        while self._stamp(number + 1) is not None:
            number += 1
        return number
