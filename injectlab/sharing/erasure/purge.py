"""Deleting the files that hold erased rows.

The erasure's commit lists them. Deleting comes after it and can be repeated, so any later command
finishes an erasure that was killed.
"""

from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from injectlab.errors import RefusedError
from injectlab.sharing.erasure.amend import Amended
from injectlab.sharing.erasure.old_records import prepare_redaction, redact_old_records
from injectlab.sharing.erasure.pending import erasure_log
from injectlab.sharing.erasure.stored_tables import StoredTables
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


def doom_files(draft: Draft, stored: StoredTables, amended: Amended) -> frozenset[str]:
    """List every file that is neither needed nor known to be clean, and return the list.

    That takes in the leftovers of killed commands, which no record explains.
    """
    project, unclean = draft.project, set(map(id, amended.tainted))
    versions = [own_version(draft.realm, draft, version.ref) for version in stored.versions]
    tables = [
        table for version in versions for table in version.tables if table not in stored.freed
    ]
    tables += (table for table in stored.past if id(table) not in unclean)
    kept = [
        [draft.all(kind) for kind in Item.kinds.values() if kind is not Version],
        [table for table in tables if not table.is_redacted],
        [version.attached for version in versions],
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
    all_ids = log.tables.union(amended.ids)
    log = replace(log, awaited=log.awaited | amended.awaited)
    draft.put_whole(replace(log, doomed=log.doomed | doomed, tables=all_ids, unfinished=True))
    # No later commit may name one of them, nor a file that a running gc has yet to delete.
    mark = draft.get(GcMark, ONLY)
    draft.put(GcMark(ONLY, new_id(), doomed | (mark.doomed & ids if mark else set())))
    prepare_redaction(draft, {table.name for table in stored if table.id in all_ids})
    return doomed


def finish_erasure(project: OpenProject) -> None:
    """Give the hub the amended versions, delete the doomed files, and redact old records."""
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
    redact_old_records(project, head.index(ErasureLog.kind)[log.name], log.tables)

    def note_finished(draft: Draft) -> None:
        if draft.base.index(log.kind) == head.index(log.kind):  # No other erasure came between.
            draft.put(replace(log, doomed=frozenset(), tables=frozenset(), unfinished=False))
            for output in draft.all(Output):
                draft.put(replace(output, state=replace(output.state, erasing=False)))

    project.change(note_finished)
    for package in (output.state for output in project.state().all(Output)):
        if package.memory_map and package.exists:
            with suppress(RefusedError), project.transaction():  # The disk may be too full.
                write_arrow_caches(project, latest_tables(project.realm, package))
