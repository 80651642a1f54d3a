"""Checking that a package version's data is all there."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
from msgspec.structs import replace

from injectlab import display
from injectlab.arguments import PackageName
from injectlab.errors import InjectlabError
from injectlab.progress import progress
from injectlab.results import listing
from injectlab.sharing.carrying import sort_out
from injectlab.sharing.package import Package, find_package
from injectlab.store.realm_store import RealmStore
from injectlab.store.records.tables import Part, Table
from injectlab.tables.scanning import Scanner

_Problem = tuple[str, str | None, str | None, str]


@dataclass(frozen=True, repr=False, eq=False)
class Verification:
    """`problems` has a row for each table, column, join and report without valid data."""

    package: str
    ok: bool
    problems: pl.DataFrame
    deep: bool

    def __repr__(self) -> str:
        if self.ok:
            how = "every file was hashed" if self.deep else "sizes and time stamps were checked"
            return f"{self.package} is whole: {how}."
        return display.as_text(self.problems, display.Card(f"{self.package} has problems:"))


def verify_package(realm: RealmStore, /, ref: PackageName, deep: bool = False) -> Verification:
    """Check that every table, column and join of a package has valid data.

    Args:
        ref: The package, as name or name@3.
        deep: Hash every file, which also finds damage that left its size and time stamp alone.
    """
    package = find_package(realm, ref)
    columns = dict.fromkeys(["kind", "table", "name", "problem"], pl.String)
    problems = listing(_problems(package, deep), columns)
    return Verification(str(package.ref), problems.is_empty(), problems, deep)


def _problems(package: Package, deep: bool) -> Iterator[_Problem]:
    status, tables = package.inspect(), package.incoming()
    if status.word in ("invalid", "unknown"):
        yield "package", None, package.name, f"{status.word}: {status.reason}"
    sound = []
    total = sum(file.size for table in tables for file in table.files)
    with progress("Verifying", unit="B", total=total) as advance:
        for table in tables:
            whole = []
            for part in table.parts:
                if fault := _fault(package.realm, table, part, deep):
                    if part is table.base:
                        yield "table", table.name, table.name, fault
                    yield from (("column", table.name, name, fault) for name in part.names)
                else:
                    whole.append(part)
                advance(sum(file.size for file in part.files))
            sound.append(replace(table, parts=tuple(whole)))
    for (kind, name), cause in sort_out(package.attachments(), sound)[1].items():
        yield kind, None, name, f"{cause} has no valid data"


def _fault(realm: RealmStore, table: Table, part: Part, deep: bool) -> str | None:
    try:
        return "; ".join(Scanner(realm, table).faults(part, deep=deep)) or None
    except InjectlabError as error:
        return str(error)
