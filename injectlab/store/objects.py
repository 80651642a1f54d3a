"""The little that records need of a place to live in. A folder and a bucket both offer it."""

from collections.abc import Hashable
from typing import Protocol


class Objects(Protocol):
    """Small values under keys such as `packages/sales/state/3`.

    Every write is atomic, and durable once it returns. Failures are `OSError`s.
    """

    def read(self, key: str) -> bytes | None:
        """The value, or None if there is none."""

    def stamp(self, key: str) -> Hashable | None:
        """Something that changes with the value, or None if there is none."""

    def names(self, prefix: str) -> list[str]:
        """The next segment of each key under `prefix`, in no order."""

    def create(self, key: str, value: bytes) -> bool:
        """Write only if absent. Of several racing writers, exactly one gets True."""

    def replace(self, key: str, value: bytes, *, durable: bool = True) -> None:
        """Write. A value that is not `durable` may be stale or empty after a power cut."""

    def delete(self, key: str) -> None:
        """Remove the value, if there is one."""

    def describe(self, key: str) -> str:
        """The key's path or URL, for messages."""
