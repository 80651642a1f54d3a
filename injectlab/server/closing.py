"""Closing the user's packages soon after an origin is narrowed, with or without a browser open."""

import logging
import threading
import time
from pathlib import Path

from injectlab.notices import listening
from injectlab.sharing.access.narrowing import close_all_derived
from injectlab.store.files.mounts import read_record
from injectlab.store.realm.realm_store import RealmStore

POLL_SECONDS = 2
# With very many projects, it looks less often rather than take more than this share of the time.
MAX_SHARE = 0.01


def start_closing(path: Path, log: logging.Logger) -> None:
    """Keep looking for as long as the process lives. A commit is safe to cut off at its exit."""
    threading.Thread(target=_keep_closing, args=(str(path), log), daemon=True).start()


def _keep_closing(root: str, log: logging.Logger) -> None:
    said: list[str] = []
    while True:
        started = time.thread_time()
        before, said = said, _close(root)
        for text in said:
            if text not in before:
                log.warning("injectlab: %s", text)
        time.sleep(max(POLL_SECONDS, (time.thread_time() - started) / MAX_SHARE))


def _close(root: str) -> list[str]:
    """Return what there is to say. A realm that does not exist is not made."""
    said: list[str] = []
    try:
        with listening(said.append):
            if (record := read_record(root)) and record.shared:
                close_all_derived(RealmStore(root))
    except Exception as error:  # The next look may go better, so nothing ends the thread.
        said.append(f"Packages built on narrowed ones could not be closed. {error}")
    return said
