"""Computing derived tables and columns again without the erased rows.

An old version cannot be corrected, and a consumer's query must not hold an erasure up. So what can
never be computed again is given up: a table is emptied, and a column is dropped. What only
waits for another project is marked as stale, and computed once that project has followed. What
reads a package that is closed to the project is `withheld`, and so is whatever is built on that, in
any project: the wait may never end, and its old files must not last as long.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from typing import Literal

import polars as pl
from msgspec.structs import replace

from injectlab.errors import AccessError, InjectlabError, InputError, RefusedError
from injectlab.failures import without_next_step
from injectlab.progress import collect
from injectlab.sharing.erasure.search import Matches
from injectlab.sharing.erasure.withheld import with_withheld
from injectlab.store.log.transactions import Draft
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import DataFile
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.loads import LoadLog
from injectlab.store.records.tables import PackageRef, Part, Stale, Table
from injectlab.tables.awaited import WaitingError
from injectlab.tables.derived.recompute import with_additions, without_additions
from injectlab.tables.derived_tables.compute import compute_table, source_fingerprint, with_result
from injectlab.tables.load.load_log import load_log_of
from injectlab.tables.scan import Scanner, lineage, removal, scan_own
from injectlab.wording import quoted

_FAILURES = (InjectlabError, PermissionError)  # Deleting a table closes its files to consumers.


class _WithheldError(RefusedError):
    """A derived table cannot be computed until a closed package opens again."""


class Recomputer:
    """Computes for one erasure.

    Attributes:
        place: The name of the project or the version that it is at work on.
        shut_out: The packages that are closed to the project.
        awaited: As in `ErasureLog`.
    """

    def __init__(self, draft: Draft, shut_out: frozenset[PackageRef], matches: Matches) -> None:
        self.draft, self.place, self.shut_out = draft, draft.project.name, shut_out
        self.awaited: set[tuple[PackageRef, ...]] = set()
        self._condition, self._is_own_erasure = matches.condition, bool(matches.removals)
        self._losses: dict[str, dict[str, str]] = {}
        self._written: dict[str, DataFile] = {}

    def is_closed(self, table: Table) -> bool:
        """Whether its rows are, or must be computed from, those of a closed package."""
        closed = {ref.identity for ref in self.shut_out} if table.via or table.stale else ()
        return any(ref.identity in closed for ref in table.origins)

    def with_part(self, table: Table, part: Part) -> Table:
        """The table with this derived or added part, which is computed from the earlier ones."""
        if self.is_closed(table) or (table.is_emptied and table.awaits_rows):
            return with_withheld(self.draft, table, part, self._condition)
        try:
            rows = replace(_readable(self.draft.realm, table), stale=False)  # It may be emptied.
            return replace(table, parts=with_additions(self.draft, rows, [part]).parts)
        except WaitingError as error:
            self._note_wait(error)
            if _has_withheld_part(table):
                return with_withheld(self.draft, table, part, self._condition)
            return replace(table, parts=(*table.parts, replace(part, stale=Stale(None))))
        except _FAILURES as error:
            if not self._is_final(error, [table]):
                raise
            for name in part.names:
                self._note_loss(f'Column "{name}" of "{table.name}" is dropped', error)
            return table

    def derived_table(
        self, derivation: Derivation, tables: Mapping[str, Table], day: date
    ) -> tuple[Table, Derivation]:
        """A derived table that is up to date with `tables`, or else empty and stale."""
        old, read = tables[derivation.name], [tables[name] for name in derivation.reads]
        inputs = {table.name: _readable(self.draft.realm, table) for table in read}
        bare = without_additions(old)
        try:
            new = self._computed(derivation, inputs, bare)
            derivation = replace(derivation, computed_from=source_fingerprint(derivation, tables))
        except WaitingError:
            return replace(old, stale=True), derivation
        except _FAILURES as error:
            if not self._is_final(error, read):
                raise
            has_failed = not isinstance(error, _WithheldError)
            derivation = replace(derivation, computed_from="", wait=derivation.wait or has_failed)
            why: Literal["withheld", "failed"] = "failed" if has_failed else "withheld"
            if old.stale and old.emptied == why:
                return old, derivation
            self._note_loss(f'Derived table "{old.name}" is emptied', error)
            no_rows = self.draft.write(scan_own(self.draft.project, old.base.files).head(0))
            new = with_result(self.draft, derivation, inputs, bare, no_rows)
            new = replace(new, stale=True, emptied=why)
        new = self._as_same_load(old, new, day)
        for part in old.additions:
            new = self.with_part(new, part)
        return new, derivation

    def describe_losses(self) -> list[str]:
        """A note on each table or column that it has given up: where, and why."""
        return [
            f"{what} in {quoted(causes, most=5)}, as it cannot be computed again. "
            f"{next(iter(causes.values()))}"
            for what, causes in self._losses.items()
        ]

    def _computed(self, derivation: Derivation, inputs: Mapping[str, Table], old: Table) -> Table:
        if any(map(self.is_closed, inputs.values())):
            raise _WithheldError("It comes back when its source package can be read again.")
        if failed := [name for name, t in inputs.items() if t.stale and t.emptied == "failed"]:
            raise RefusedError(f"It reads {quoted(failed)}.")
        if not (held_up := [name for name, table in inputs.items() if table.awaits_rows]):
            try:
                return compute_table(self.draft, derivation, inputs, old)
            except WaitingError as error:
                self._note_wait(error)
                if self._is_own_erasure:  # Its rows must go now.
                    raise _WithheldError(
                        f"{without_next_step(error)} It then comes back."
                    ) from None
                if not (held_up := [name for name, t in inputs.items() if _has_withheld_part(t)]):
                    raise
        raise _WithheldError(f"It comes back when {quoted(held_up)} can be read again.")

    def _note_wait(self, error: WaitingError) -> None:
        if error.origins:
            self.awaited.add(error.origins)

    def _note_loss(self, what: str, error: Exception) -> None:
        self._losses.setdefault(what, {})[self.place] = without_next_step(error)

    def _as_same_load(self, old: Table, new: Table, day: date) -> Table:
        """As `as_same_load`. Versions share equal files."""
        kept = set(old.base.files)
        files = (f if f in kept else self._written.setdefault(f.hash, f) for f in new.base.files)
        return as_same_load(old, replace(new, parts=(replace(new.base, files=tuple(files)),)), day)

    def _is_final(self, error: Exception, inputs: Iterable[Table]) -> bool:
        """Whether it is of no use to try again later."""
        return isinstance(error, InputError | RefusedError) or any(map(self._is_gone, inputs))

    def _is_gone(self, table: Table) -> bool:
        if is_lost(self.draft.realm, table) or removal(self.draft.realm, table):
            return True
        return any(map(Scanner.of(self.draft.project, table).link_faults, table.parts))


def as_same_load(old: Table, new: Table, day: date) -> Table:
    """A derived table's new rows, as the load that its old ones came by."""
    log, content = load_log_of(old, day), new.base.content
    load = replace(log.recent[-1], number=0, content=content, start=0, rows=new.rows)
    return replace(new, ledger=LoadLog(content, recent=(load,)))


def is_lost(realm: RealmStore, table: Table) -> bool:
    """Whether a version that it came through was collected, or is closed to the project."""
    with suppress(AccessError):
        return any(s and s.is_collected(link.package.version) for link, s in lineage(realm, table))
    return True


def has_files_left(realm: RealmStore, table: Table) -> bool:
    """Whether the injected columns of a table that its source has deleted can still be read."""
    with suppress(*_FAILURES):
        rows = Scanner(realm, _readable(realm, table)).whole(without_additions(table).parts)
        collect(rows.select(pl.len()))  # This opens each file.
        return True
    return False


def _has_withheld_part(table: Table) -> bool:
    return any(part.is_withheld for part in table.parts)


def _readable(realm: RealmStore, table: Table) -> Table:
    """A table that its source has deleted is read this once more, to leave out the erased rows."""
    if is_lost(realm, table) or not removal(realm, table):
        return table
    return replace(table, via=tuple(replace(link, listed=False) for link in table.via))
