"""Optimistic transactions: edit a draft and commit it, or retry if another writer was first."""

import os
import random
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol, TypeVar, cast

import polars as pl

from injectlab.errors import NotFoundError, RefusedError
from injectlab.results import Receipt, with_notes
from injectlab.store.backends import nfs
from injectlab.store.log import disk_reserve
from injectlab.store.log.leases import lease
from injectlab.store.log.locks import is_worked_on, working_on
from injectlab.store.log.state import Snapshot, State
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import Compression, DataFile, ProjectRef, data_files
from injectlab.store.records.maintenance import ONLY, GcMark, Handover
from injectlab.store.records.packages import Version
from injectlab.store.records.projects import Commit
from injectlab.store.records.tables import Table

R = TypeVar("R")

COMMIT_TIMEOUT_SECONDS = 120
_URGENT = "urgent commit"


class Draft(State):
    """The state that an edit changes.

    An edit may run again, on a newer state, so it must have no other effect. `once` saves it
    from repeating long work.
    """

    def __init__(self, transaction: "Transaction", base: Snapshot) -> None:
        super().__init__(base, str(transaction.project))
        self.project = transaction.project
        self.realm = transaction.project.realm
        self.lease = transaction.lease
        self._transaction = transaction
        self.is_dry_run = False

    def make_urgent(self) -> None:
        """If another writer commits first, make all others wait during the next attempt."""
        self._transaction.is_urgent = True

    def write(
        self,
        frame: pl.LazyFrame,
        *,
        reuse: Sequence[DataFile] = (),
        sizes: Sequence[int] | None = None,
        compression: Compression = "lz4",
    ) -> tuple[DataFile, ...]:
        """Store a frame, as `DataFolder.write` does.

        New files are removed again unless a committed item names them.
        """
        files = self.project.data.write(frame, reuse=reuse, sizes=sizes, compression=compression)
        self.adopt(tuple(set(files).difference(reuse)))
        return files

    def adopt(self, files: tuple[DataFile, ...]) -> tuple[DataFile, ...]:
        """Treat files that were written elsewhere as if `write` had made them."""
        self._transaction.written.update(file.id for file in files)
        if sum(file.size for file in files) >= disk_reserve.MIN_WRITE_BYTES:
            disk_reserve.keep_reserve(self.project.store)
        return files

    def once(self, key: Hashable, compute: Callable[[], R]) -> R:
        """`compute()`, or its result from an earlier attempt with the same `key`."""
        results = self._transaction.results
        if key not in results:
            results[key] = compute()
        return cast(R, results[key])


class HubLink(Protocol):
    """Completes each edit, and keeps the hub up to date before and after a project commits."""

    def finish_edit(self, draft: Draft) -> Sequence[str]:
        """Make the changes that follow from an edit's. Return notes for its result."""

    def prepare(self, draft: Draft) -> bool:
        """Complete the draft and reserve what it needs. False asks for the edits to run again."""

    def abandon(self, draft: Draft) -> None:
        """Release what `prepare` reserved for a draft that was not committed."""

    def announce(self, draft: Draft) -> None:
        """Update the hub for a draft that was committed."""


class OpenProject:
    """A project as commands see it. Each thread has its own transaction.

    Attributes:
        commits_begun: How many of its commits have succeeded, or may have.
    """

    def __init__(
        self, realm: RealmStore, store: ProjectStore, ref: ProjectRef, link: HubLink
    ) -> None:
        self.realm, self.store, self.ref, self.link = realm, store, ref, link
        self.name = ref.seen_by(realm.user)
        self.data = store.data(ref.id)
        self.commits_begun = 0
        self._thread = threading.local()

    def __str__(self) -> str:
        return f'project "{self.name}" of {self.realm}'

    @property
    def _current(self) -> "Transaction | None":
        return getattr(self._thread, "transaction", None)

    def head(self) -> Snapshot:
        """The last commit."""
        head = self.store.head()
        if head is None or head.commit.header.id != self.ref.id or head.commit.header.deleted:
            raise NotFoundError(
                f"The {self} was deleted after it was opened. %projects lists those that exist."
            )
        return head

    def state(self) -> State:
        """The current state, with this thread's uncommitted changes. Do not modify it."""
        current = self._current
        return current.draft if current else State(self.head(), str(self))

    def note_read(self, table: str) -> None:
        """Remember that the caller saw a table's rows, and may base the transaction on them."""
        if current := self._current:
            current.note_read(table)

    def change(self, edit: Callable[[Draft], R], *, dry_run: bool = False) -> R:
        """Apply `edit` whole or not at all, and commit unless a transaction is under way."""
        with self.transaction() as transaction:
            step = transaction.apply(edit, dry_run=dry_run)
        return cast(R, step.result)

    @contextmanager
    def transaction(self) -> Iterator["Transaction"]:
        """Commit the block's changes together. A nested block that fails undoes only its own."""
        if outer := self._current:
            with outer.savepoint():
                yield outer
            return
        with lease(self.store.folder.root) as held:
            transaction = self._thread.transaction = Transaction(self, held)
            try:
                yield transaction
                transaction.commit()
            finally:
                self._thread.transaction = None
                self.data.discard(transaction.written)


class _Edit:
    def __init__(self, edit: Callable[[Draft], Any]) -> None:
        self.edit = edit
        self.result: Any = None

    def run(self, draft: Draft, *, is_outermost: bool) -> None:
        """Run the edit. On a retry, update the result that the caller may already hold."""
        result = self.edit(draft)
        if is_outermost and (notes := draft.project.link.finish_edit(draft)):
            result = with_notes(result, notes)
        if isinstance(self.result, Receipt) and type(result) is type(self.result):
            self.result.correct(result)
        else:
            self.result = result


class Transaction:
    """A draft, and the edits that can make it again from a newer state."""

    def __init__(self, project: OpenProject, lease: str) -> None:
        self.project, self.lease = project, lease
        self.draft = Draft(self, project.head())
        self.written: set[str] = set()
        self.results: dict[Hashable, object] = {}
        self._steps: list[_Edit] = []
        self._read: dict[str, int | None] = {}
        self._editing = False
        self.is_urgent = False

    def note_read(self, table: str) -> None:
        """Record the revision that was read, also under the table's name before any rename."""
        if not self._editing:
            seen, revisions = self.draft.get(Table, table), self.draft.base.index(Table.kind)
            changed = self.draft.changed(Table)
            former = [old.name for old, _ in changed if old and seen and old.id == seen.id]
            self._read |= {name: revisions.get(name) for name in (table, *former)}

    @contextmanager
    def savepoint(self, *, keep: bool = True) -> Iterator[None]:
        """Undo the block's changes if it fails, or in any case unless `keep`."""
        saved = self.draft.header, dict(self.draft.changes), len(self._steps)
        kept, was_dry_run = False, self.draft.is_dry_run
        self.draft.is_dry_run |= not keep
        try:
            yield
            kept = keep
        finally:
            self.draft.is_dry_run = was_dry_run
            if not kept:
                self.draft.header, self.draft.changes, steps = saved
                del self._steps[steps:]

    def apply(self, edit: Callable[[Draft], Any], *, dry_run: bool) -> _Edit:
        step = _Edit(edit)
        with self.savepoint(keep=not dry_run):
            if not self._editing:  # An inner edit runs again as a part of the outer one.
                self._steps.append(step)
            self._run(step)
        return step

    def commit(self) -> None:
        deadline, pause = time.monotonic() + COMMIT_TIMEOUT_SECONDS, 0.002
        store, has_priority = self.project.store, False
        with ExitStack() as stack:
            while self.draft.is_changed:
                must_wait = not has_priority and is_worked_on(store, _URGENT)
                if not must_wait and self._try_commit():
                    return
                if self.is_urgent and not has_priority:
                    has_priority = stack.enter_context(working_on(store, _URGENT, wait=True))
                if time.monotonic() > deadline and not self.is_urgent:
                    raise RefusedError(
                        f"Others kept changing {self.project} for {COMMIT_TIMEOUT_SECONDS} "
                        "seconds, so nothing was changed. Try again."
                    )
                time.sleep(random.uniform(0, pause))
                pause = min(pause * 2, 0.1)
                if not must_wait:
                    self._start_again()

    def _try_commit(self) -> bool:
        project, draft = self.project, self.draft
        removable = self.written
        won: bool | None = False
        _check_not_handed_over(draft)
        _check_not_collected(draft)
        try:
            if project.link.prepare(draft):
                record = draft.as_commit(project.realm.user)
                # From here on, the commit may succeed despite an error, so its files must stay.
                won, self.written = None, self._unused_files()
                won = self._append(record)
        finally:
            if won is False:
                self.written = removable
                project.link.abandon(draft)
            else:
                project.commits_begun += 1
        if won:
            project.store.remember(draft.base.revision + 1, draft.changes.values())
            project.link.announce(draft)
        return bool(won)

    def _append(self, record: Commit) -> bool:
        """Append the commit. On a full disk, one that drops a table may use the disk reserve."""
        store, revision = self.project.store, self.draft.base.revision
        try:
            return store.log.append(revision + 1, record)
        except OSError as error:
            is_stuck = disk_reserve.is_full(error) and self.project.head().revision == revision
            makes_room = any(new is None for _, new in self.draft.changed(Table))
            if not (is_stuck and makes_room and disk_reserve.release_reserve(store)):
                raise
        return store.log.append(revision + 1, record)

    def _unused_files(self) -> set[str]:
        if self._read:  # A frame that was handed out may still need them.
            return set()
        unused = set(self.written)
        for file in data_files(self.draft.changes) if unused else ():
            unused.discard(file.id)
            if not unused:
                break
        return unused

    def _start_again(self) -> None:
        self.draft = Draft(self, self.project.head())
        revisions = self.draft.base.index(Table.kind)
        for table, revision in self._read.items():
            if revisions.get(table) != revision:
                raise RefusedError(
                    f'Table "{table}" was changed by someone else after this transaction read '
                    "it, so nothing was changed. Run the transaction again."
                )
        for step in self._steps:
            self._run(step)

    def _run(self, step: _Edit) -> None:
        was_editing, self._editing = self._editing, True
        try:
            step.run(self.draft, is_outermost=not was_editing)
        finally:
            self._editing = was_editing


def _check_not_handed_over(draft: Draft) -> None:
    if handover := draft.base.get(Handover, ONLY):
        raise RefusedError(
            f"The {draft.project} is being transferred to {handover.to.owner}, so nothing was "
            "changed. If the transfer was interrupted, run %transfer_project again."
        )


def _check_not_collected(draft: Draft) -> None:
    """Refuse a commit that refers to a file that gc has taken.

    gc commits before it deletes. So either the draft's base has gc's mark, or this commit loses the
    race and is retried. An amended version is not new, and may name files that are long gone.
    """
    if mark := draft.base.get(GcMark, ONLY):
        data = draft.project.data
        before = [draft.base.get(kind, name) for kind, name in draft.changes]
        after = [i for i in draft.changes.values() if not (isinstance(i, Version) and i.amendments)]
        for file in set(data_files(after)).difference(data_files(before)):
            is_own = file.project == data.project
            if is_own and (file.id in mark.doomed or not nfs.access(data.path(file.id), os.F_OK)):
                raise RefusedError(
                    f"A clean-up of {draft.project} has freed data that this change needs, so "
                    "nothing was changed. Run the command again."
                )
