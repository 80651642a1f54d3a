"""Which of a project's tables may hold values of the erased rows."""

from collections.abc import Set
from typing import NamedTuple

from injectlab.sharing.erasure.stored_tables import StoredTables
from injectlab.store.log.history import History
from injectlab.store.log.transactions import Draft
from injectlab.store.records.derivations import Derivation, VersionInputs


class Scope(NamedTuple):
    """The `ids` of all those tables, and of the ones among them that were `derived` from others."""

    ids: Set[str]
    derived: Set[str]

    @classmethod
    def of(cls, draft: Draft, stored: StoredTables, ids: Set[str]) -> "Scope":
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
