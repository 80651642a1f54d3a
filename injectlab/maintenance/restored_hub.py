"""Noticing that a hub service may have been restored from a backup. Every command asks.

A service cannot tell a restore from a restart. So after each of its starts, a realm compares its
projects with the hub once.
"""

import time
from contextlib import suppress

from injectlab.errors import InjectlabError
from injectlab.store.realm.realm_store import CHECKED_RUN, RealmStore
from injectlab.store.realm.service_hub import ServiceHub

MIN_PAUSE_SECONDS = 1.0
MAX_SHARE = 0.1  # Of the caller's time, so that local work goes on while the hub hangs.

_next_check: dict[str, float] = {}


def mend_restored_hub(realm: RealmStore) -> None:
    """If the hub service has restarted, send it what it has lost of this realm's projects."""
    hub, started = realm.hub, time.monotonic()
    if not isinstance(hub, ServiceHub) or started < _next_check.get(realm.root, 0):
        return
    with suppress(InjectlabError, OSError):  # Local work goes on while the hub is down.
        if (run := hub.sign_in().run_id.encode()) != realm.folder.read(CHECKED_RUN):
            from injectlab.maintenance.doctor.resend import resend_lost  # Slow to import.

            if resend_lost(realm):
                realm.folder.replace(CHECKED_RUN, run, durable=False)
                started = time.monotonic()  # A long upload is no reason to miss the next restore.
    ended = time.monotonic()
    _next_check[realm.root] = ended + max(MIN_PAUSE_SECONDS, (ended - started) / MAX_SHARE)
