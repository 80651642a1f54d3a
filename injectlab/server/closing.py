"""A thread that keeps the user's packages in step with narrowed or erased origins."""

import logging
import threading
import time
from pathlib import Path

from injectlab.maintenance.restored_hub import mend_restored_hub
from injectlab.notices import listening
from injectlab.sharing.access.narrowing import close_derived
from injectlab.sharing.inject.source_changes import obey_for_readers
from injectlab.sharing.projects import all_projects
from injectlab.store.files.mounts import read_record
from injectlab.store.realm.realm_store import RealmStore

POLL_SECONDS = 2
MAX_POLL_SECONDS = 60  # A remote hub is asked this often.
# With very many projects, it polls less often, to use at most this share of a processor.
MAX_SHARE = 0.01


def start_closing(path: Path, log: logging.Logger) -> None:
    """Poll for as long as the process lives. It is safe for the exit to cut off a commit."""
    threading.Thread(target=_keep_closing, args=(str(path), log), daemon=True).start()


def _keep_closing(root: str, log: logging.Logger) -> None:
    messages: list[str] = []
    while True:
        started = time.thread_time()
        before = messages
        messages, is_remote = _close(root)
        for text in messages:
            if text not in before:
                log.warning("injectlab: %s", text)
        pause = max(POLL_SECONDS, (time.thread_time() - started) / MAX_SHARE)
        time.sleep(MAX_POLL_SECONDS if is_remote else min(pause, MAX_POLL_SECONDS))


def _close(root: str) -> tuple[list[str], bool]:
    """Return the messages to log, and whether the hub is remote. This never creates a realm."""
    messages, is_remote = list[str](), False
    try:
        with listening(messages.append):
            if (record := read_record(root)) and (record.shared or record.hub):
                realm = RealmStore(root)
                is_remote = realm.hub.is_remote
                mend_restored_hub(realm)
                for project in all_projects(realm):
                    close_derived(project)
                    obey_for_readers(project)
    except Exception as error:  # The next poll may succeed, so nothing ends the thread.
        messages.append(f"Packages built on others could not be brought up to date. {error}")
    return messages, is_remote
