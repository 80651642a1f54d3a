"""Deleting the files that hold erased rows.

The erasure's commit lists them. Deleting comes after it and can be repeated, so any later command
finishes an erasure that was killed.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from injectlab.errors import RefusedError
from injectlab.sharing.erasure.pending import erasure_log
from injectlab.sharing.erasure.stored_tables import StoredTables
from injectlab.sharing.erasure.traces import redact_current, redact_history
from injectlab.sharing.hub_sync import sync_hub
from injectlab.sharing.packages.memory_maps import latest_tables, write_arrow_caches
from injectlab.sharing.packages.outputs import own_version
from injectlab.store.backends import request_cache
from injectlab.store.backends.local import sync
from injectlab.store.files import arrow_cache, disk_usage
from injectlab.store.log.history import History
from injectlab.store.log.leases import busy_since
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.base import Item, data_files, new_id
from injectlab.store.records.erasures import ErasureLog
from injectlab.store.records.maintenance import ONLY, GcMark
from injectlab.store.records.packages import AttachedFile, Output, Version
from injectlab.store.records.tables import Table


def doom_files(draft: Draft, stored: StoredTables, tainted: Sequence[Table]) -> frozenset[str]:
    """List every file that is neither needed nor known to be clean, and return the list.

    That takes in the leftovers of killed commands, which no record explains.
    """
    project, unclean = draft.project, set(map(id, tainted))
    versions = [own_version(draft.realm, draft, version.ref) for version in stored.versions]
    kept = [
        [draft.all(kind) for kind in Item.kinds.values() if kind is not Version],
        [each for version in versions for each in version.members if each not in stored.freed],
        [table for table in stored.past if id(table) not in unclean],
        list(History(project.store).items(AttachedFile, draft.base)),
    ]
    files = disk_usage.stored_files(project.store)
    ids = {file.id for file in files}
    if busy := busy_since(project.store.folder.root, but=draft.lease):
        running = {file.id for file in files if file.written >= datetime.fromtimestamp(busy, UTC)}
        ids -= running - {file.id for file in data_files(list(stored))}
    if uploads := draft.realm.uploads:
        ids.update(set(uploads.ids(project.ref.id)) - {file.id for file in files})
    doomed = frozenset(ids - {file.id for file in data_files(kept)})
    log = erasure_log(draft)
    draft.put(replace(log, doomed=log.doomed | doomed, unfinished=True))
    # No later commit may name one of them, nor a file that a running gc has yet to delete.
    mark = draft.get(GcMark, ONLY)
    draft.put(GcMark(ONLY, new_id(), doomed | (mark.doomed & ids if mark else set())))
    redact_current(draft)
    return doomed


def finish_erasure(project: OpenProject) -> None:
    """Give the hub the amended versions, delete the doomed files, and note that it is done."""
    head = project.head()
    if not (log := erasure_log(State(head, ""))).unfinished:
        return
    sync_hub(project.realm, project.store)
    request_cache.forget()
    files = disk_usage.stored_files(project.store)
    disk_usage.remove(file for file in files if file.id in log.doomed)
    sync(project.data.root)
    arrow_cache.mapped.cache_clear()
    if uploads := project.realm.uploads:
        uploads.remove(project.ref.id, log.doomed)
    redact_history(project, head.index(ErasureLog.kind)[log.name])

    def note_finished(draft: Draft) -> None:
        if erasure_log(draft) == log:
            draft.put(replace(log, doomed=frozenset(), unfinished=False))
            for output in draft.all(Output):
                draft.put(replace(output, state=replace(output.state, erasing=False)))

    project.change(note_finished)
    for package in (output.state for output in project.state().all(Output)):
        if package.memory_map and package.exists:
            with suppress(RefusedError), project.transaction():  # The disk may be too full.
                write_arrow_caches(project, latest_tables(project.realm, package))
