"""Amending a project for an erasure, its own or a source's: its tables and all its versions."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from msgspec.structs import replace

from injectlab.errors import StorageError
from injectlab.progress import progress
from injectlab.sharing.erasure.added_values import AbsentRows, has_given
from injectlab.sharing.erasure.affected import Affected
from injectlab.sharing.erasure.checksums import (
    redacted,
    with_amended_tables,
    without_load_checksums,
)
from injectlab.sharing.erasure.counts import count_erasure
from injectlab.sharing.erasure.pending import erasure_log, is_shut_out
from injectlab.sharing.erasure.recompute import Recomputer, as_same_load, is_lost
from injectlab.sharing.erasure.rewrite import TableRewriter
from injectlab.sharing.erasure.search import Matches
from injectlab.sharing.erasure.stored_tables import StoredTables
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import now
from injectlab.store.records.derivations import Derivation, VersionInputs, inputs_first
from injectlab.store.records.erasures import Amendment
from injectlab.store.records.loads import LoadLog
from injectlab.store.records.packages import Version, origins_of
from injectlab.store.records.tables import PackageRef, Table
from injectlab.tables.derived.recompute import without_additions, without_given
from injectlab.tables.derived_tables.compute import source_fingerprint
from injectlab.tables.scan import removal
from injectlab.wording import count


@dataclass
class Amended:
    """What an erasure changed in a project.

    Attributes:
        tables: The current tables that changed, as they were and as they are.
        versions: The versions whose rows changed.
        packages: The ids of the packages whose consumers must follow.
        tainted: The earlier states in the log that may hold erased values.
        forgotten: For each table's name, how many rows that no version has lost added values.
        ids: Those of all the tables that may have held erased values.
        files: How many files were deleted.
        losses: A note on each derived table or column that could not be computed again.
        shut_out: The packages that its tables came from, and that are closed to it.
        awaited: As in `ErasureLog`.
    """

    tables: list[tuple[Table, Table]] = field(default_factory=list)
    versions: list[Version] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    tainted: list[Table] = field(default_factory=list)
    forgotten: dict[str, int] = field(default_factory=dict)
    ids: Collection[str] = ()
    files: int = 0
    losses: list[str] = field(default_factory=list)
    shut_out: frozenset[PackageRef] = frozenset()
    awaited: frozenset[tuple[PackageRef, ...]] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.tables or self.packages or self.tainted or self.forgotten)


def amend_project(
    draft: Draft, stored: StoredTables, affected: Affected, matches: Matches
) -> Amended:
    """Amend the tables in `affected`, wherever they are."""
    amender, amended = _Amender(draft, stored, affected, matches), Amended(ids=affected.ids)
    clean: list[Table] = []
    for table in stored.past:
        (amended.tainted if amender.is_tainted(table) else clean).append(table)

    before = draft.all(Table)
    after, derivations = amender.tables(before, draft.all(Derivation), date.today())
    pairs = list(zip(before, after, strict=True))
    amended.tables = [(old, new) for old, new in pairs if _values(old) != _values(new)]
    for item in (*after, *derivations):
        draft.put(item)
    published = _amend_versions(draft, stored, amender, amended)

    absent = AbsentRows(
        draft, [*after, *published, *clean], matches.condition, amender.recomputer.is_closed
    )
    _forget_added_values(absent, affected.ids - affected.copies, pairs, clean, amended)
    amended.losses = amender.recomputer.describe_losses()
    amended.shut_out = amender.recomputer.shut_out
    amended.awaited = frozenset(amender.recomputer.awaited)
    amended.packages = count_erasure(draft, affected.ids, amended.versions)
    return amended


def _amend_versions(
    draft: Draft, stored: StoredTables, amender: "_Amender", amended: Amended
) -> list[Table]:
    """Returns the versions' tables as they now are."""
    tables: list[Table] = []
    with progress("Amending", unit="versions", total=len(stored.versions)) as advance:
        for version in stored.versions:
            if (new := amender.version(version)) != version:
                amended.versions += [new] if new.amendments[-1].changes_rows else []
                draft.put(new)
            tables += new.tables
            advance(1)
    return tables


def _forget_added_values(
    absent: AbsentRows,
    ids: Collection[str],
    pairs: Iterable[tuple[Table, Table]],
    past: Iterable[Table],
    amended: Amended,
) -> None:
    """Remove those that may be of erased rows, and give up the `past` states that have any."""
    changed = {new.id for _, new in amended.tables}
    for old, new in pairs:
        if new.id in ids:
            new, forgotten = absent.without_unknown(old, new)
            absent.draft.put(new)
            if forgotten:
                amended.forgotten[new.name] = forgotten
    for table in (t for t in past if t.id in ids and has_given(t)):
        if table.id in changed or absent.has_unknown(table):
            amended.tainted.append(table)


class _Amender:
    def __init__(
        self, draft: Draft, stored: StoredTables, affected: Affected, matches: Matches
    ) -> None:
        self.draft, self.affected, self.matches, self.time = draft, affected, matches, now()
        built = (t for t, _ in stored.live if t.via or t.id in affected.derived)
        origins = origins_of(table for table in built if table.id in affected.ids)
        origins += tuple(erasure_log(draft).shut_out)
        shut_out = frozenset(ref for ref in origins if is_shut_out(draft.project, ref))
        self.recomputer, self._freed = Recomputer(draft, shut_out, matches), stored.freed
        self.rewriter = TableRewriter(draft, matches.removals, self.recomputer)
        self._local = {table.id for table in stored if not table.via}
        self._injected = {table.id for table, _ in stored.live if table.via}

    def is_tainted(self, table: Table) -> bool:
        """Whether an earlier state may hold erased values, or checksums that could confirm them."""
        if table.base.files in self.matches.doubtful:
            return True
        if table.id not in self.affected.ids or table.is_redacted:
            return False
        if self.matches.are_in(table) or table.id in self.affected.derived:
            return True
        if any(part.stale for part in table.parts):
            return True
        if table.via:
            realm = self.draft.realm
            was_detached = table.id in self._local or table.id not in self._injected
            return was_detached or is_lost(realm, table) or self.rewriter.followed(table) != table
        if table.id in self.affected.copies:
            return False
        with suppress(StorageError):
            return without_load_checksums(self.draft, table).files != table.files
        return True

    def version(self, version: Version) -> Version:
        day, self.recomputer.place = version.created.date(), version.name
        computed, tables = self._inputs(version, day), []
        for table in version.tables:
            if table.id in self.affected.derived and (new := computed.get(table.id)):
                new = replace(table, parts=new.parts, stale=new.stale, emptied=new.emptied)
                tables.append(as_same_load(table, new, day))
            else:
                tables.append(without_given(self._table(self._given_up(table), day)))
        if tuple(tables) == version.tables:
            return version
        held, known = (f.id for t in version.tables for f in t.base.files), self.rewriter.replaced
        replaced = {id_: known[id_] for id_ in held if id_ in known}
        changes_rows = list(map(_values, version.tables)) != list(map(_values, tables))
        amendments = (*version.amendments, Amendment(self.time, replaced, changes_rows))
        return with_amended_tables(replace(version, amendments=amendments), tables)

    def tables(
        self, tables: Sequence[Table], derivations: Iterable[Derivation], day: date
    ) -> tuple[list[Table], list[Derivation]]:
        """Amend tables that belong together, and compute the derived ones among them again."""
        new = {table.name: self._table(table, day) for table in tables}
        done: list[Derivation] = []
        for derivation in inputs_first(derivations):
            name, source = derivation.name, source_fingerprint(derivation, new)
            if new[name].id in self.affected.derived and source != derivation.computed_from:
                new[name], derivation = self.recomputer.derived_table(derivation, new, day)
            done.append(derivation)
        return list(new.values()), done

    def _inputs(self, version: Version, day: date) -> dict[str, Table]:
        """Amend a version's `VersionInputs`, if it has any. Return the changed tables, by id."""
        if not (kept := self.draft.get(VersionInputs, version.name)):
            return {}
        tables = list(map(self._given_up, kept.tables))
        tables, derivations = self.tables(tables, kept.derivations, day)
        tables = [replace(without_given(table), ledger=LoadLog()) for table in tables]
        self.draft.put(replace(kept, tables=tuple(tables), derivations=tuple(derivations)))
        return {new.id: new for old, new in zip(kept.tables, tables, strict=True) if new != old}

    def _table(self, table: Table, day: date) -> Table:
        if (
            table.id not in self.affected.ids
            or table.id in self.affected.copies
            or table.is_redacted
        ):
            return table
        return self.rewriter.rewrite(table, day)

    def _given_up(self, table: Table) -> Table:
        """Redact a version's table if it cannot be read again, and so cannot be amended."""
        if table.id not in self.affected.ids or self.recomputer.is_closed(table):
            return table
        realm = self.draft.realm
        is_gone = table in self._freed or is_lost(realm, table)
        if is_gone or (table.id in self._local and removal(realm, table)):
            return redacted(without_additions(table))
        return table


def _values(table: Table) -> object:
    """What changes with a table's values, but not if it only loses checksums."""
    return [file.id for part in table.parts for file in part.all_files], table.rows, table.stale


def describe_change(old: Table, new: Table) -> str:
    rows = count(new.rows, "row")
    return f"{old.rows:,} → {rows}" if old.rows != new.rows else f"still {rows}, brought up to date"
