"""Amending a project for an erasure, its own or a source's: its tables and all its versions."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from msgspec.structs import replace

from injectlab.errors import AccessError
from injectlab.notices import notify
from injectlab.progress import progress
from injectlab.sharing.erasure.rewrite import TableRewriter
from injectlab.sharing.erasure.search import Removals
from injectlab.sharing.erasure.stored_tables import StoredTables
from injectlab.store.log.history import History
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile, now
from injectlab.store.records.derivations import Derivation, VersionInputs, inputs_first
from injectlab.store.records.erasures import Amendment
from injectlab.store.records.packages import Output, Version
from injectlab.store.records.tables import KeyedColumns, Table
from injectlab.tables.amendments import follow_amendments
from injectlab.tables.derived.recompute import without_additions, without_given
from injectlab.tables.derived_tables.compute import compute_table, source_fingerprint
from injectlab.tables.load.load_log import load_log_of
from injectlab.tables.scan import RemovedError, lineage


@dataclass
class Amended:
    """What an erasure changed in a project.

    Attributes:
        tables: The current tables that changed, as they were and as they are.
        versions: The amended versions.
        tainted: The earlier states in the log that may hold erased values.
        surplus: The tables that lost added values of rows which they do not have.
        ids: Those of all the tables that may have held erased values.
        files: How many files were deleted.
    """

    tables: list[tuple[Table, Table]] = field(default_factory=list)
    versions: list[Version] = field(default_factory=list)
    tainted: list[Table] = field(default_factory=list)
    surplus: list[str] = field(default_factory=list)
    ids: Collection[str] = ()
    files: int = 0

    def __bool__(self) -> bool:
        return bool(self.tables or self.versions or self.tainted or self.surplus)


def amend_project(
    draft: Draft, stored: StoredTables, ids: Collection[str], removals: Removals
) -> Amended:
    """Amend the tables with these `ids`, and what was derived from them, wherever they are."""
    amender = _Amender(draft, stored, ids, removals)
    amended = Amended(tainted=list(filter(amender.is_tainted, stored.past)), ids=amender.ids)
    before = draft.all(Table)
    after, derivations = amender.tables(before, draft.all(Derivation), date.today())
    for old, new in zip(before, after, strict=True):
        amended.tables += [(old, new)] if old.content != new.content else []
        amended.surplus += [old.name] if has_surplus(old) and not has_surplus(new) else []
    for item in (*after, *derivations):
        draft.put(item)
    with progress("Amending", unit="versions", total=len(stored.versions)) as advance:
        for version in stored.versions:
            if (new_version := amender.version(version)) != version:
                amended.versions.append(new_version)
                draft.put(new_version)
            advance(1)
    for output in draft.all(Output) if amended or removals else ():
        counts = output.state.erasures
        more = {id_: counts.get(id_, 0) + 1 for id_ in amender.ids if id_ in output.published}
        if more:
            state = replace(output.state, erasures=counts | more, erasing=True)
            draft.put(replace(output, state=state))
    return amended


class _Amender:
    """`ids` are those of all tables that may hold erased values."""

    def __init__(
        self, draft: Draft, stored: StoredTables, ids: Collection[str], removals: Removals
    ) -> None:
        self.draft, self.removals, self.time = draft, removals, now()
        self.rewriter = TableRewriter(draft, removals)
        self.ids = {*ids, *(table.id for table in stored if self._holds_rows(table))}
        self._derived = _derived_ids(draft, stored, self.ids)
        self.ids |= self._derived
        self._written: dict[str, DataFile] = {}

    def is_tainted(self, table: Table) -> bool:
        if table.id not in self.ids:
            return False
        if self._holds_rows(table) or table.id in self._derived or has_surplus(table):
            return True
        return self._is_lost(table) or follow_amendments(self.draft.realm, table) != table

    def version(self, version: Version) -> Version:
        day, computed = version.created.date(), {}
        if kept := self.draft.get(VersionInputs, version.name):
            inputs, derivations = self.tables(kept.tables, kept.derivations, day)
            self.draft.put(replace(kept, tables=tuple(inputs), derivations=tuple(derivations)))
            computed = {
                new.id: new for old, new in zip(kept.tables, inputs, strict=True) if new != old
            }
        tables = []
        for table in version.tables:
            if table.id in self._derived and (new := computed.get(table.id)):
                table = replace(table, parts=without_given(new).parts, ledger=new.ledger)
            elif table.id in self.ids and self._is_lost(table):
                table = without_additions(table)  # Nobody can tell which rows they belong to.
            else:
                table = self._table(table, day)
            tables.append(table)
        if tuple(tables) == version.tables:
            return version
        held = (file.id for table in version.tables for file in table.base.files)
        replaced = {
            id_: self.rewriter.replaced[id_] for id_ in held if id_ in self.rewriter.replaced
        }
        amendments = (*version.amendments, Amendment(self.time, replaced))
        return replace(version.with_tables(tables), amendments=amendments)

    def tables(
        self, tables: Sequence[Table], derivations: Iterable[Derivation], day: date
    ) -> tuple[list[Table], list[Derivation]]:
        """Amend tables that belong together, and compute the derived ones among them again."""
        new, done = {table.name: self._table(table, day) for table in tables}, []
        for derivation in inputs_first(derivations):
            old, source = new[derivation.name], source_fingerprint(derivation, new)
            if old.id in self._derived and source != derivation.computed_from:
                try:
                    new[old.name] = self._computed(derivation, new, old, day)
                    derivation = replace(derivation, computed_from=source)
                except RemovedError as error:
                    notify(f'Derived table "{old.name}" may still hold erased rows. {error}')
            done.append(derivation)
        return list(new.values()), done

    def _table(self, table: Table, day: date) -> Table:
        if table.id not in self.ids or self._is_unreadable(table):
            return table
        return without_given(self.rewriter.rewrite(table, day))

    def _computed(
        self, derivation: Derivation, inputs: dict[str, Table], old: Table, day: date
    ) -> Table:
        """The derived table with its new rows, as the same load that its old ones came by."""
        new = compute_table(self.draft, derivation, inputs, old)
        kept = set(old.base.files)
        files = (f if f in kept else self._written.setdefault(f.hash, f) for f in new.base.files)
        base, log = replace(new.base, files=tuple(files)), load_log_of(old, day)
        load = replace(log.recent[-1], number=0, start=0, rows=new.rows)
        log = replace(log, content=base.content, recent=(load,), older=(), updates=())
        return without_given(replace(new, parts=(base, *new.parts[1:]), ledger=log))

    def _holds_rows(self, table: Table) -> bool:
        return any(file.id in self.removals for file in table.base.files)

    def _is_unreadable(self, table: Table) -> bool:
        """Whether it is a deleted table of a version, and gc has freed some of its files."""
        own = (file for file in table.files if file.project == self.draft.project.ref.id)
        homes = {self.draft.project.ref.id: self.draft.project.ref}
        return self._is_deleted(table) and any(
            self.draft.realm.locator.find_damage(file, homes) for file in own
        )

    def _is_deleted(self, table: Table) -> bool:
        return any(table.id in output.state.deleted_tables for output in self.draft.all(Output))

    def _is_lost(self, table: Table) -> bool:
        """Whether a version that it came through was collected, or is closed to the project."""
        with suppress(AccessError):
            states = lineage(self.draft.realm, table)
            return any(s and s.is_collected(link.package.version) for link, s in states)
        return True


def _derived_ids(draft: Draft, stored: StoredTables, ids: Collection[str]) -> set[str]:
    """The tables that are, or ever were, derived from these at any distance."""
    derivations = [
        *History(draft.project.store).items(Derivation, draft.base),
        *draft.all(Derivation),
        *(each for kept in draft.all(VersionInputs) for each in kept.derivations),
    ]
    names, derived = {table.name for table in stored if table.id in ids}, set[str]()
    while more := {d.name for d in derivations if not names.isdisjoint(d.reads)} - derived:
        derived |= more
        names |= more
    return {table.id for table in stored if table.name in derived}


def has_surplus(table: Table) -> bool:
    """Whether it may remember added values for rows that it does not have."""
    return any(
        isinstance(part.recipe, KeyedColumns)
        and part.recipe.given
        and part.recipe.given.files != part.files
        for part in table.additions
    )
