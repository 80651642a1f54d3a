"""Sharing the service's threads, so that one user's requests cannot crowd out the others'."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from injectlab.errors import UnreachableError

MAX_RUNNING = 4
MAX_PENDING = 128
RETRY_SECONDS = 1

_MAX_TOKENS = 2**14


class BusyError(UnreachableError):
    """A request was refused before anything was done, so it can be sent again."""


@dataclass
class _Queue:
    turns: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_RUNNING))
    pending: int = 0


class Limits:
    """Queues of work, and whose each token is. Only the event loop's thread may use it.

    Tokens that have yet to sign in belong to nobody, and so share a queue. An address could not
    tell their senders apart: users share machines and proxies.
    """

    def __init__(self) -> None:
        self._queues: dict[Hashable, _Queue] = {}
        self._users: dict[bytes, str] = {}

    def user_of(self, token: str) -> str | None:
        """Who last signed in with a token. This only picks a queue, and grants nothing."""
        return self._users.get(_digest(token))

    def note_sign_in(self, token: str, user: str | None) -> None:
        """Record whose a token is, or with None that it was refused."""
        self._users.pop(key := _digest(token), None)
        if user:
            self._users[key] = user
        if len(self._users) > _MAX_TOKENS:
            del self._users[next(iter(self._users))]

    def admit(self, key: Hashable) -> None:
        """Raise BusyError if a queue is full."""
        if key in self._queues and self._queues[key].pending >= MAX_PENDING:
            raise BusyError(f"{MAX_PENDING} other requests are waiting in your queue")

    @asynccontextmanager
    async def turn(self, key: Hashable) -> AsyncIterator[None]:
        """Wait until fewer than MAX_RUNNING of a queue's blocks are running."""
        queue = self._queues.setdefault(key, _Queue())
        queue.pending += 1
        try:
            async with queue.turns:
                yield
        finally:
            queue.pending -= 1
            if not queue.pending:
                del self._queues[key]


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
