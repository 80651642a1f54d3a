"""From a table's record to a LazyFrame over its checked files."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from typing import Literal

import polars as pl
from msgspec.structs import replace

from injectlab.errors import InjectlabError, NotFoundError, RefusedError, UnreachableError
from injectlab.failures import cause
from injectlab.notices import notify
from injectlab.store.files import linked
from injectlab.store.files.datafiles import ROW_GROUP_ROWS
from injectlab.store.files.locator import ExternalFileLocator
from injectlab.store.log.state import State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import DataFile, ProjectRef
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.links import LinkedData
from injectlab.store.records.packages import Member, PackageState
from injectlab.store.records.tables import Column, Formula, Link, Part, Table
from injectlab.tables import sql
from injectlab.tables.awaited import WaitingError, check_erasures_followed
from injectlab.tables.columns import col, unused_name
from injectlab.tables.derived import formulas
from injectlab.tables.derived.audit import Audit
from injectlab.tables.evolution import scan_evolved
from injectlab.tables.gather import gather_columns
from injectlab.tables.last_use import note_use
from injectlab.tables.links.trust import find_distrust
from injectlab.tables.positions import unpack, without_rows
from injectlab.tables.provenance import mark_origins
from injectlab.tables.row_ranges import scan_selections
from injectlab.wording import count, quoted


class RemovedError(NotFoundError):
    """A source has deleted the table, so it may no longer be read."""


def lineage(realm: RealmStore, member: Member) -> Iterator[tuple[Link, PackageState | None]]:
    """Each package that brought a table or a file, with its state if the hub can give it."""
    for link in member.via:
        try:
            yield link, realm.hub.state_of(link.package) if link.listed else None
        except UnreachableError:
            yield link, None


def removal(realm: RealmStore, member: Member) -> str | None:
    """Why an injected table or file must be given up, if it must."""
    reasons = (state.removal(link.table_id) for link, state in lineage(realm, member) if state)
    return next(filter(None, reasons), None)


class FileFinder:
    """Finds the data files of a table or an attached file, which is in the project `holder`."""

    def __init__(self, realm: RealmStore, member: Member, holder: ProjectRef | None = None) -> None:
        self.realm, self._member = realm, member
        self.what = f'{member.kind.capitalize()} "{member.name}"'
        self.locator = ExternalFileLocator(member.data_home) if member.data_home else realm.locator
        self.homes: dict[str, ProjectRef] = {}
        for link, state in lineage(realm, member):
            if state and (reason := state.removal(link.table_id)):
                raise RemovedError(f"{self.what} of {member.package} is gone: {reason}.")
            if state:
                realm.purge_cache(state)
            source = state.source if state else link.source
            self.homes[source.id] = source
        if holder:
            self.homes[holder.id] = holder

    def paths(self) -> list[str]:
        """Where its data files are. Refuses one that is missing or damaged."""
        return self.locator.paths(self._member.files, self.homes, what=self.what)

    def local_path(self, file: DataFile) -> str:
        return self.locator.local_path(file, self.homes, what=self.what)

    def is_damaged(self) -> bool:
        return any(self.locator.find_damage(file, self.homes) for file in self._member.files)


class Scanner(FileFinder):
    """Reads one table."""

    def __init__(self, realm: RealmStore, table: Table, holder: ProjectRef | None = None) -> None:
        super().__init__(realm, table, holder)
        self.table = table
        for origin in table.derived_from if table.via else ():
            with suppress(UnreachableError):  # Raises if the reader has left that audience.
                realm.hub.state_of(origin)

    @classmethod
    def of(cls, project: OpenProject, table: Table) -> "Scanner":
        return cls(project.realm, table, project.ref)

    def frame(self, row_number: str | None = None) -> pl.LazyFrame:
        """All columns, in row order, in a plan that lets filters reach the files.

        `row_number` names a first column of positions. `unused_column` gives a name for it.
        """
        if self.table.via:
            check_erasures_followed(self.realm, self.table)
        return self._rows(row_number)

    def unused_column(self) -> str:
        """A name that no column has, here or in the files."""
        return unused_name({*self.table.names, *(c.in_files for c in self.table.base.columns)})

    def wrong_columns(self) -> set[str]:
        """The columns for which injectlab 0.1 stored wrong values. `frame` does not serve those."""
        audit = Audit(self.realm, self.table)
        self._join_parts(audit)
        return audit.wrong

    def formula_fault(self, part: Part) -> str | None:
        """Compute a derived column again, and say how its stored values differ, if they do."""
        recipe = part.recipe
        if not isinstance(recipe, Formula) or formulas.is_volatile(recipe.sql) or part.stale:
            return None
        try:
            rows = self.whole(self.table.parts[: self.table.parts.index(part)])
            computed = Audit(self.realm, self.table).recomputed(rows, part)
            wrong = formulas.count_differences(self.part(part), computed)
        except (InjectlabError, pl.exceptions.PolarsError) as error:
            return f"its formula cannot be computed again: {cause(error)}"
        return f"its formula gives other values in {count(wrong, 'row')}" if wrong else None

    def part(
        self, part: Part, columns: Sequence[Column] | None = None, row_number: str | None = None
    ) -> pl.LazyFrame:
        """Scan a part's own columns, or the given `columns` of its files."""
        frame = self.stored(part, row_number=row_number)
        if columns is None and not part.key and all(c.stored is None for c in part.columns):
            return frame
        named = [col(c.in_files).alias(c.name) for c in columns or part.columns]
        return frame.select([row_number, *named] if row_number else named)

    def stored(
        self, part: Part, files: Sequence[DataFile] | None = None, row_number: str | None = None
    ) -> pl.LazyFrame:
        """Scan all or some of a part's files in its present schema, under their column names."""
        files = part.files if files is None else files
        if part.evolution:
            return scan_evolved(part.evolution, files, self.files, row_number)
        if part.link:
            frame = linked.scan(self._trusted(part.link), self.what)
        elif part.excerpts:
            frame = scan_selections(part, self.whole, self.files)
        elif part.stale and not self.table.rows:
            frame = self.files(files).head(0)
        elif part.stale:
            if part.stale.removed is None:
                raise self._waiting_error(part)
            frame = without_rows(self.files(files), unpack(part.stale.removed, part.rows))
        else:
            frame = self.files(files)
        # Only right after the scan does a row index let filters reach the files.
        return frame.with_row_index(row_number) if row_number else frame

    def whole(self, parts: Sequence[Part]) -> pl.LazyFrame:
        """The table of just these parts, even if it waits for an erasure. Not for users' eyes."""
        scanner = copy(self)
        scanner.table = replace(self.table, parts=tuple(parts))
        return scanner._rows()

    def files(self, files: Sequence[DataFile]) -> pl.LazyFrame:
        return self.locator.scan(files, self.homes, what=self.what)

    def paths(self) -> list[str]:
        """Where all its data files are. Refuses one that is missing or damaged, or a stale link."""
        self.check_links()
        return super().paths()

    def is_damaged(self) -> bool:
        return any(map(self.faults, self.table.parts))

    def faults(self, part: Part, *, deep: bool = False) -> list[str]:
        found = (self.locator.find_damage(file, self.homes, deep=deep) for file in part.all_files)
        return list(filter(None, [*found, *self.link_faults(part)]))

    def link_faults(self, part: Part) -> list[str]:
        return list(filter(None, (linked.find_damage(self._trusted(link)) for link in part.links)))

    def require_fresh(self) -> None:
        """Refuse to hand out files that still hold erased rows, or that an erasure emptied."""
        check_erasures_followed(self.realm, self.table)
        if part := next((part for part in self.table.parts if part.stale), None):
            raise self._waiting_error(part)

    def check_links(self) -> None:
        """Refuse linked files that have changed or gone."""
        for link in self.table.links:
            linked.require_unchanged(self._trusted(link), self.what)

    def is_mapped(self, *parts: Part) -> bool:
        return all(not p.link and self.locator.is_cached(p.all_files, self.homes) for p in parts)

    def _waiting_error(self, part: Part) -> WaitingError:
        home = self.homes.get(part.files[0].project)
        whose = f'project "{home.name}" of {home.owner}' if home else "its source"
        if part.is_withheld:
            return WaitingError(
                f"{self.what} has column {quoted(part.names)}, which {whose} could not bring up to "
                "date after an erasure. It returns once that project may read its sources again."
            )
        return WaitingError(
            f"{self.what} has column {quoted(part.names)}, whose files wait for {whose} to follow "
            "an erasure. Ask its owner to open that project, or root to run doctor."
        )

    def _trusted(self, link: LinkedData) -> LinkedData:
        """The link, unless a package brought it whose publisher could not read its files."""
        if not all(step.listed for step in self.table.via):
            raise RefusedError(
                f"{self.what} is linked to outside files, which a package file cannot vouch for. "
                "Inject the package from its hub, or link the files yourself with %link_table."
            )
        if found := find_distrust(self.realm, link, (step.source.owner for step in self.table.via)):
            raise RefusedError(f"{self.what} is not read: {found}. Ask for a new version.")
        return link

    def _rows(self, row_number: str | None = None) -> pl.LazyFrame:
        audit = Audit(self.realm, self.table)
        frame = self._join_parts(audit, row_number)
        audit.refuse_lost()
        return mark_origins(frame, self.table.origins) if self.realm.has_audiences else frame

    def _join_parts(self, audit: Audit, row_number: str | None = None) -> pl.LazyFrame:
        methods = [(part, self._read_method(part)) for part in self.table.parts[1:]]
        is_gathered = any(method == "gather" for _, method in methods)
        row = row_number or (self.unused_column() if is_gathered else "")
        frame = self.part(self.table.base, row_number=row)
        for part, method in methods:
            correction = None
            if part.stale and part.stale.removed is None and isinstance(part.recipe, Formula):
                rows = frame.drop(row) if row else frame
                correction = formulas.evaluate(rows, part.names[0], part.recipe.sql)
            elif audit.is_suspect(part):
                stored = self.part(part, [*part.key, *part.columns])
                correction = audit.correction(frame, part, stored)
            if correction is not None:
                frame = pl.concat([frame, correction], how="horizontal")
            elif isinstance(method, Formula):
                frame = sql.with_column(frame, part.columns[0].name, method.sql)
            elif method == "gather":
                frame = frame.with_columns(gather_columns(self.part(part), row))
            else:
                frame = pl.concat([frame, self.part(part)], how="horizontal")
        return frame.drop(row) if row and not row_number else frame

    def _read_method(self, part: Part) -> Formula | Literal["gather", "concat"]:
        """Choose how to read a part. A formula is chosen only if it gives the stored values."""
        if part.stale or (not self.table.base.excerpts and self.is_mapped(self.table.base, part)):
            return "concat"
        if isinstance(part.recipe, Formula) and part.recipe.rowwise_in == formulas.ENGINE:
            return part.recipe
        return "gather" if self.table.rows > ROW_GROUP_ROWS else "concat"


def file_finder(realm: RealmStore, member: Member, holder: ProjectRef | None = None) -> FileFinder:
    """A finder that, for a table, also checks its linked files and its origins."""
    if isinstance(member, Table):
        return Scanner(realm, member, holder)
    return FileFinder(realm, member, holder)


def scan(project: OpenProject, table: Table) -> pl.LazyFrame:
    """Scan a project's table, as of this record."""
    note_use(project, table)
    return Scanner.of(project, table).frame()


def note_read(project: OpenProject, state: State, table: Table) -> None:
    """Call this when a user is given a table's rows. It warns if they are stale."""
    project.note_read(table.name)
    if state.get(Derivation, table.name):
        check_erasures_followed(project.realm, table)
    if table.stale and not table.via:
        notify(describe_stale(table.name))


def describe_stale(name: str) -> str:
    return f'Derived table "{name}" is stale. %refresh {name} brings it up to date.'


def scan_own(project: OpenProject, files: Sequence[DataFile]) -> pl.LazyFrame:
    """Scan files that this project wrote."""
    homes = {project.ref.id: project.ref}
    return project.realm.locator.scan(files, homes, what=f'Data of project "{project.name}"')
