"""Keeping a query's links alive while it reads, since Polars cannot fetch new ones part-way."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass

MAX_SECONDS = 6 * 3600
"""However busy a lease is. Otherwise whoever finds a link could keep it working for good."""

_SHARED_SECONDS = 60


@dataclass
class _Lease:
    granted: float
    last_used: float
    may_read: Callable[[str], bool]


class Leases:
    """A lease lapses once its links have gone unused for `idle_seconds`, or on a restart.

    The links that a token gets within one minute share a lease. So a query that reads one table
    keeps the links to its next table alive.
    """

    def __init__(self, idle_seconds: float) -> None:
        self.idle_seconds = idle_seconds
        self._leases: dict[str, _Lease] = {}

    def grant(self, token: str, may_read: Callable[[str], bool]) -> str:
        """The id of a lease. `may_read` says whether the token opens a file, by its key."""
        time_now = time.time()
        for lease_id, lease in list(self._leases.items()):
            if self._has_lapsed(lease):
                self._leases.pop(lease_id, None)
        period = time_now // min(_SHARED_SECONDS, max(self.idle_seconds, 1))
        lease_id = hashlib.sha256(f"{period}/{token}".encode()).hexdigest()[:16]
        self._leases[lease_id] = _Lease(time_now, time_now, may_read)
        return lease_id

    def renew(self, lease_id: str) -> Callable[[str], bool] | None:
        """Note a use of a lease, and return its `may_read`. None if it has lapsed."""
        if (lease := self._leases.get(lease_id)) is None or self._has_lapsed(lease):
            return None
        lease.last_used = time.time()
        return lease.may_read

    def _has_lapsed(self, lease: _Lease) -> bool:
        return time.time() >= min(lease.last_used + self.idle_seconds, lease.granted + MAX_SECONDS)
