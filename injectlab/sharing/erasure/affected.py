"""Which of a project's tables may hold values of the erased rows."""

from collections.abc import Set
from dataclasses import dataclass

from injectlab.sharing.erasure.stored_tables import StoredTables
from injectlab.store.log.history import History
from injectlab.store.log.transactions import Draft
from injectlab.store.records.derivations import Derivation, VersionInputs


@dataclass(frozen=True)
class Affected:
    """Those tables.

    Attributes:
        ids: The ids of all of them.
        derived: Of those that were computed from the others.
        copies: Of those that stay as they are. Only their records from before a detach go.
    """

    ids: Set[str]
    derived: Set[str]
    copies: Set[str] = frozenset()

    @classmethod
    def of(cls, draft: Draft, stored: StoredTables, ids: Set[str]) -> "Affected":
        """These tables, and those that are or ever were derived from them, at any distance."""
        derivations = [
            *History(draft.project.store).items(Derivation, draft.base),
            *draft.all(Derivation),
            *(each for kept in draft.all(VersionInputs) for each in kept.derivations),
        ]
        names, found = {table.name for table in stored if table.id in ids}, set[str]()
        while more := {d.name for d in derivations if not names.isdisjoint(d.reads)} - found:
            found |= more
            names |= more
        derived = {table.id for table in stored if table.name in found}
        return cls(derived.union(ids), derived)

    def sparing(self, copies: Set[str]) -> "Affected":
        return Affected(self.ids - (self.derived & copies), self.derived - copies, copies)
