"""The queries behind derived tables. They stay in their project, and never reach a hub."""

from collections.abc import Iterable
from graphlib import TopologicalSorter
from typing import ClassVar

from injectlab.store.records.base import Item, Record
from injectlab.store.records.tables import PackageRef, Table


class QueryInput(Record, frozen=True):
    """A table that a query reads. The query's text stays as it is through renames.

    Attributes:
        table: The table's present name.
        columns: The columns that the query names, as it calls them.
        renamed: The present name of each column that was renamed since, by its name then.
        has_wildcard: Whether it may read columns that it does not name, as with `*`.
    """

    table: str
    columns: tuple[str, ...] = ()
    renamed: dict[str, str] = {}
    has_wildcard: bool = False

    @property
    def columns_here(self) -> tuple[str, ...]:
        return tuple(self.renamed.get(name, name) for name in self.columns)


class Derivation(Item, frozen=True):
    """How the table of the same name follows from other tables.

    Attributes:
        inputs: By the names that the query calls them.
        wait: Whether it is computed again only on request.
        computed_from: A fingerprint of the query and the inputs that gave the table's rows.
    """

    kind: ClassVar[str] = "derived table"
    listed_by: ClassVar[str] = "%tables"

    sql: str
    inputs: dict[str, QueryInput] = {}
    wait: bool = False
    computed_from: str = ""

    @property
    def reads(self) -> list[str]:
        """The present names of its inputs."""
        return list(dict.fromkeys(each.table for each in self.inputs.values()))


class VersionInputs(Item, frozen=True):
    """All that is needed to compute a package version's derived tables again.

    It has the version's name, and lasts until gc collects that version.

    Attributes:
        derivations: Of the version's derived tables and of those that they read, inputs first.
        tables: The records of those tables and of all their inputs, under their names then.
    """

    kind: ClassVar[str] = "inputs of version"
    named_after_package: ClassVar[bool] = True
    outlasts_rebuild: ClassVar[bool] = True

    ref: PackageRef
    derivations: tuple[Derivation, ...]
    tables: tuple[Table, ...]

    @property
    def tables_by_name(self) -> dict[str, Table]:
        return {table.name: table for table in self.tables}


def inputs_first(derivations: Iterable[Derivation]) -> list[Derivation]:
    """The derivations in an order in which they can be computed. Raises `CycleError`."""
    by_name = {derivation.name: derivation for derivation in derivations}
    order = TopologicalSorter({name: each.reads for name, each in by_name.items()}).static_order()
    return [by_name[name] for name in order if name in by_name]


def upstream_tables(derivations: Iterable[Derivation], names: Iterable[str]) -> list[str]:
    """Those of these tables that are derived, and all that they read at any distance."""
    reads = {derivation.name: derivation.reads for derivation in derivations}
    found = [name for name in names if name in reads]
    for name in found:
        found += [each for each in reads.get(name, ()) if each not in found]
    return found
