"""Amending a project for an erasure, its own or a source's: its tables and all its versions."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date

from msgspec.structs import replace

from injectlab.progress import progress
from injectlab.sharing.erasure.recompute import Recomputer, is_lost
from injectlab.sharing.erasure.rewrite import TableRewriter
from injectlab.sharing.erasure.search import Removals
from injectlab.sharing.erasure.stored_tables import StoredTables
from injectlab.store.log.history import History
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import now
from injectlab.store.records.derivations import Derivation, VersionInputs, inputs_first
from injectlab.store.records.erasures import Amendment
from injectlab.store.records.packages import Output, Version
from injectlab.store.records.tables import KeyedColumns, Table
from injectlab.tables.amendments import follow_amendments
from injectlab.tables.derived.recompute import without_additions, without_given
from injectlab.tables.derived_tables.compute import source_fingerprint
from injectlab.wording import count, quoted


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
        losses: A note on each derived table or column that could not be computed again.
    """

    tables: list[tuple[Table, Table]] = field(default_factory=list)
    versions: list[Version] = field(default_factory=list)
    tainted: list[Table] = field(default_factory=list)
    surplus: list[str] = field(default_factory=list)
    ids: Collection[str] = ()
    files: int = 0
    losses: list[str] = field(default_factory=list)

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
    amender.note_losses(draft.project.name)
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
            amender.note_losses(version.name)
            advance(1)
    amended.losses = amender.describe_losses()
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
        self.recomputer, self._freed = Recomputer(draft), stored.freed
        self.rewriter = TableRewriter(draft, removals, self.recomputer)
        self.ids = {*ids, *(table.id for table in stored if self._holds_rows(table))}
        self._derived = _derived_ids(draft, stored, self.ids)
        self.ids |= self._derived
        self._losses: dict[str, dict[str, str]] = {}

    def is_tainted(self, table: Table) -> bool:
        if table.id not in self.ids:
            return False
        if self._holds_rows(table) or table.id in self._derived or has_surplus(table):
            return True
        realm = self.draft.realm
        return is_lost(realm, table) or follow_amendments(realm, table) != table

    def note_losses(self, place: str) -> None:
        """Record that what was given up since the last call was in this place."""
        for what, cause in self.recomputer.losses:
            self._losses.setdefault(what, {})[place] = cause
        self.recomputer.losses.clear()

    def describe_losses(self) -> list[str]:
        return [
            f"{what} in {quoted(causes, most=5)}, as it cannot be computed again. "
            f"{next(iter(causes.values()))}"
            for what, causes in self._losses.items()
        ]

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
                parts = without_given(new).parts
                table = replace(table, parts=parts, ledger=new.ledger, stale=new.stale)
            elif table.id in self.ids and is_lost(self.draft.realm, table):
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
        new = {table.name: self._table(table, day) for table in tables}
        done: list[Derivation] = []
        for derivation in inputs_first(derivations):
            name, source = derivation.name, source_fingerprint(derivation, new)
            if new[name].id in self._derived and source != derivation.computed_from:
                emptied = {each.name for each in done if not each.computed_from}
                new[name], derivation = self.recomputer.derived_table(derivation, new, day, emptied)
            done.append(derivation)
        return list(new.values()), done

    def _table(self, table: Table, day: date) -> Table:
        if table.id not in self.ids or table in self._freed:
            return table
        return without_given(self.rewriter.rewrite(table, day))

    def _holds_rows(self, table: Table) -> bool:
        return any(file.id in self.removals for file in table.base.files)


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


def describe_change(old: Table, new: Table) -> str:
    rows = count(new.rows, "row")
    return f"{old.rows:,} → {rows}" if old.rows != new.rows else f"still {rows}, brought up to date"


def has_surplus(table: Table) -> bool:
    """Whether it may remember added values for rows that it does not have."""
    return any(
        isinstance(part.recipe, KeyedColumns)
        and part.recipe.given
        and part.recipe.given.files != part.files
        for part in table.additions
    )
