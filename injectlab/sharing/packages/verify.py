"""Checking that a package version's data is all there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl
from msgspec.structs import replace

from injectlab import display
from injectlab.arguments import PackageName
from injectlab.engine import Engine, Workers, workers_of
from injectlab.errors import InjectlabError
from injectlab.progress import progress
from injectlab.results import Outcome, Result, listing
from injectlab.sharing.packages.attachments import partition_by_satisfied
from injectlab.sharing.packages.lookup import find_package
from injectlab.sharing.packages.package import Package
from injectlab.store.files.locator import FileLocator, Homes
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import DataFile
from injectlab.store.records.packages import Member
from injectlab.store.records.tables import Table
from injectlab.tables.scan import Scanner, file_finder

_Problem = tuple[str, str | None, str | None, str]
_Check = tuple[FileLocator, Homes, DataFile]


@dataclass(frozen=True, repr=False, eq=False)
class Verification(Result):
    """`problems` has a row for each table, column, file, join and report without valid data."""

    package: str
    ok: bool
    problems: pl.DataFrame
    deep: bool
    has_links: bool = False

    def as_outcome(self) -> Outcome:
        return Outcome(repr(self).partition("\n")[0], ok=self.ok)

    def __repr__(self) -> str:
        if self.ok:
            how = (
                "files were hashed, and formulas checked"
                if self.deep
                else "sizes and time stamps were checked"
            )
            if self.deep and self.has_links:
                how += ". Of linked files, only the footers were hashed"
            return f"{self.package} is whole: {how}."
        return display.as_text(self.problems, display.Card(f"{self.package} has problems:"))


def verify_package(
    realm: RealmStore, /, ref: PackageName, deep: bool = False, *, engine: Engine | None = None
) -> Verification:
    """Check that every table, column, file and join of a package has valid data.

    Args:
        ref: The package, as name or name@3.
        deep: Hash every file, which also finds damage that left its size and time stamp alone,
            and compute each derived column again to compare it with the stored values.
        engine: A Dask client or a scheduler's address, whose workers then check the files.

    Returns:
        A result whose `ok` says whether all is well, and whose `problems` lists what is not.

    Raises:
        NotFoundError: There is no such package or version.
    """
    package = find_package(realm, ref)
    columns = dict.fromkeys(["kind", "table", "name", "problem"], pl.String)
    with workers_of(engine, realm.root) as workers:
        problems = listing(_problems(package, deep, workers), columns)
    has_links = any(table.links for table in package.incoming())
    return Verification(str(package.ref), problems.is_empty(), problems, deep, has_links)


def _problems(package: Package, deep: bool, workers: Workers) -> Iterator[_Problem]:
    status, tables = package.inspect(), package.incoming()
    if status.code in ("invalid", "unknown"):
        yield "package", None, package.name, f"{status.code}: {status.reason}"
    attached = package.incoming_files()
    faults = _faults(package.realm, [*tables, *attached], deep, workers)
    for each in attached:
        if fault := faults[each.id, each.data]:
            yield "file", None, each.name, fault
    sound = []
    for table in tables:
        whole = []
        unlinked = _link_fault(package.realm, table)
        has_all_files = not unlinked and not any(faults[table.id, file] for file in table.files)
        for part in table.parts:
            found = dict.fromkeys(faults[table.id, file] for file in part.all_files)
            fault = "; ".join(filter(None, [*found, unlinked if part.links else None]))
            if deep and has_all_files:
                fault = Scanner(package.realm, table).formula_fault(part) or ""
            if fault:
                if part is table.base:
                    yield "table", table.name, table.name, fault
                yield from (("column", table.name, name, fault) for name in part.names)
            else:
                whole.append(part)
        sound.append(replace(table, parts=tuple(whole)))
    for (kind, name), cause in partition_by_satisfied(package.attachments(), sound)[1].items():
        yield kind, None, name, f"{cause} has no valid data"


def _faults(
    realm: RealmStore, members: Sequence[Member], deep: bool, workers: Workers
) -> dict[tuple[str, DataFile], str | None]:
    """What is wrong with each data file of each member, by its id, if anything."""
    faults: dict[tuple[str, DataFile], str | None] = {}
    checks: dict[tuple[str, DataFile], _Check] = {}
    for member in members:
        try:
            finder = file_finder(realm, member)
            checks |= {(member.id, f): (finder.locator, finder.homes, f) for f in member.files}
        except InjectlabError as error:
            faults |= {(member.id, file): str(error) for file in member.files}
    results = workers.map(partial(_fault, deep=deep), checks.values())
    with progress("Verifying", unit="B", total=sum(file.size for _, file in checks)) as advance:
        for (id_, file), fault in zip(checks, results, strict=True):
            faults[id_, file] = fault
            advance(file.size)
    return faults


def _link_fault(realm: RealmStore, table: Table) -> str | None:
    try:
        return "; ".join(Scanner(realm, table).link_faults(table.base)) if table.links else None
    except InjectlabError as error:
        return str(error)


def _fault(check: _Check, deep: bool) -> str | None:
    locator, homes, file = check
    try:
        return locator.find_damage(file, homes, deep=deep)
    except InjectlabError as error:
        return str(error)
