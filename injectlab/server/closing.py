"""A background thread that closes the user's packages when access to their origin narrows."""

import logging
import threading
import time
from pathlib import Path

from injectlab.notices import listening
from injectlab.sharing.access.narrowing import close_all_derived
from injectlab.store.files.mounts import read_record
from injectlab.store.realm.realm_store import RealmStore

POLL_SECONDS = 2
# With very many projects, it polls less often, to use at most this share of a processor.
MAX_SHARE = 0.01


def start_closing(path: Path, log: logging.Logger) -> None:
    """Poll for as long as the process lives. It is safe for the exit to cut off a commit."""
    threading.Thread(target=_keep_closing, args=(str(path), log), daemon=True).start()


def _keep_closing(root: str, log: logging.Logger) -> None:
    messages: list[str] = []
    while True:
        started = time.thread_time()
        before, messages = messages, _close(root)
        for text in messages:
            if text not in before:
                log.warning("injectlab: %s", text)
        time.sleep(max(POLL_SECONDS, (time.thread_time() - started) / MAX_SHARE))


def _close(root: str) -> list[str]:
    """Return the messages to log. This never creates a missing realm."""
    messages: list[str] = []
    try:
        with listening(messages.append):
            if (record := read_record(root)) and record.shared:
                close_all_derived(RealmStore(root))
    except Exception as error:  # The next poll may succeed, so nothing ends the thread.
        messages.append(f"Packages built on narrowed ones could not be closed. {error}")
    return messages
