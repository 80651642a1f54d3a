"""How much of the service's disk each user may fill."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from injectlab import wording
from injectlab.errors import RefusedError, StorageError
from injectlab.service.store import Store
from injectlab.store.realm.pins import consumer_id

RECORD_ALLOWANCE = 2**26
"""Records may go this far past the quota, so that a user who is at it can still delete."""

_BLOCK = 4096  # What even the smallest file takes.


class QuotaError(RefusedError):
    """A write would take a user past the quota."""


class Quota:
    """Counts writes, and measures the disk again before it refuses one. Use it under the lock."""

    def __init__(self, store: Store, limit: int) -> None:
        self.store, self.limit = store, limit
        self._used: dict[str, int] = {}

    def charge(self, user: str, size: int, *, is_record: bool = False) -> None:
        """Count a write that is about to be made, or refuse it."""
        size = max(size, _BLOCK)
        self.check(user, size, RECORD_ALLOWANCE if is_record else 0)
        self._used[user] += size

    def check(self, user: str, size: int, allowance: int = 0) -> None:
        """Raise QuotaError unless `size` more bytes would fit."""
        limit = self.limit + allowance
        if user not in self._used or self._used[user] + size > limit:
            self._used[user] = self._measure(user)
        if self._used[user] + size > limit:
            raise QuotaError(
                f"You have {wording.size(self._used[user])} on the hub, and "
                f"{wording.size(size)} more would pass your quota of {wording.size(self.limit)}. "
                "Free some with %gc, or ask the administrator to raise the quota."
            )

    def _measure(self, user: str) -> int:
        total = 0
        for path in self._files(user):
            with suppress(FileNotFoundError):
                total += max(path.stat().st_size, _BLOCK)
        return total

    def _files(self, user: str) -> Iterator[Path]:
        """A user's uploads, finished or not, and their packages, pins and scripts."""
        store, root = self.store, Path(self.store.root)
        projects = store.projects_of(user)
        for project in projects:
            yield root / "projects" / project
            yield from root.glob(f"data/{project}/*")
            yield from root.glob(f"incoming/{project}-*")
        for name in store.hub.names():
            package = root / store.hub.package_key(name)
            if store.owner_of_package(name) == user:
                yield from package.glob("*")
                yield from (path for path in package.glob("*/*") if path.parent.name != "pins")
            yield from (
                p for p in package.glob("pins/*/*") if consumer_id(p.parent.name) in projects
            )
        for name in store.hub.scripts():
            with suppress(StorageError):
                if (script := store.hub.script(name)) and script.author == user:
                    yield root / "scripts" / name
