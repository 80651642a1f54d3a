"""Adding sources and importing their metadata."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Unpack, cast

import polars as pl
from msgspec.structs import replace

from injectlab.arguments import FilePath, destructive
from injectlab.errors import (
    InjectlabError,
    InputError,
    NotFoundError,
    RefusedError,
    UnreachableError,
)
from injectlab.failures import explained
from injectlab.metadata.profiles import TableProfile
from injectlab.metadata.review.working_copy import WorkingCopy
from injectlab.metadata.sources import cache
from injectlab.metadata.sources.locations import Location, open_location
from injectlab.progress import progress
from injectlab.readers import ReadOptions
from injectlab.readers.bad_content import BadContentError
from injectlab.readers.databases.connect import without_password
from injectlab.readers.databases.sqlite import sqlite_path
from injectlab.readers.options import checked, data_type
from injectlab.readers.patterns import absolute_location, is_pattern
from injectlab.results import TIME, Outcome, listing
from injectlab.store.files.stamps import stamp_file
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm import approvals
from injectlab.store.realm.names import check_new_name
from injectlab.store.realm.tasks import declare_task, forget_tasks
from injectlab.store.records.base import new_id
from injectlab.store.records.sources import Source
from injectlab.wording import count, quoted

Report = Callable[[int, int], None]
"""Hears how many of how many tables are done."""

# URIs as they were given, by their stored form: a password lasts as long as the process.
_GIVEN: dict[str, str] = {}


def add_source(
    project: OpenProject,
    /,
    name: str,
    location: FilePath,
    *,
    as_table: str | None = None,
    **options: Unpack[ReadOptions],
) -> Outcome:
    """Add a source and import its metadata. That is also a task, which can be scheduled.

    Adding a name again points it at the new location, and keeps its working copy.

    Args:
        name: What to call the source.
        location: A folder of files, a workbook, a SQLite file or a PostgreSQL URI; or a pattern.
        as_table: Read all the files in the folder and below it as one table of this name, as suits
            daily files. A pattern's files are always one table, by default named as the source.

    Returns:
        An outcome that counts tables and columns, with a note for each table that was skipped.

    Raises:
        NotFoundError: There is no such folder or file.
        InputError: The name or a read option is not valid.
        UnreachableError: The source cannot be opened.
    """
    check_new_name(Source.kind, name, project.state().names(Source))
    if chosen := {"sheet", "table", "query"} & options.keys():
        raise InputError(f"A source has all its tables, so leave out {quoted(chosen)}.")
    given = dict(checked(options))
    if "schema" in options:
        given["schema"] = {column: str(data_type(t)) for column, t in options["schema"].items()}
    stored = _stored_location(project, str(location))
    if as_table and "://" in stored:
        raise InputError("Only files can be read as one table. Leave out as_table.")
    as_table = as_table or (name if is_pattern(str(location)) else None)
    old = project.state().get(Source, name)
    working = cache.read_working(project, old) if old else WorkingCopy()
    address = _address(project, stored, str(location))
    with open_location(address, cast(ReadOptions, given), as_table) as place:
        tables, notes = profile_tables(place, place.names, {}, working)
    if "://" in stored and stored != str(location):
        _GIVEN[stored] = str(location)
        notes.append("The password is not stored. Elsewhere, set PGPASSWORD or fill in ~/.pgpass.")

    def edit(draft: Draft) -> None:
        source = draft.get(Source, name) or Source(name, stored, place.kind, new_id())
        source = replace(source, location=stored, form=place.kind, options=given, as_table=as_table)
        cache.put_cache(draft, source, tables)
        declare_task(draft, f"Import Metadata {name}", "import_metadata", {"name": name})

    project.change(edit)
    approvals.approve_location(project, Source.kind, stored)
    return Outcome(
        f'Source "{name}": {_describe_size(tables)}. %synchronize {name} reviews them.', notes
    )


def import_metadata(project: OpenProject, /, name: str) -> Outcome:
    """Read a source's present tables and columns into the cache. The working copy stays as it is.

    Args:
        name: The source.

    Returns:
        An outcome that counts tables and columns. If a table cannot be read, a note says why and
        `ok` is false.

    Raises:
        NotFoundError: There is no such source.
        UnreachableError: The source cannot be opened.
    """
    return run_import(project, name)


def run_import(project: OpenProject, name: str, report: Report | None = None) -> Outcome:
    """The Import Metadata task, for a caller that draws its own progress."""
    source = project.state().require(Source, name)
    cached = {table.name: table for table in cache.read_cache(project, source)}
    working = cache.read_working(project, source)
    with opened(project, source) as place:
        tables, notes = profile_tables(place, place.names, cached, working, report)
    project.change(
        lambda draft: cache.put_cache(draft, require_same_location(draft, source), tables)
    )
    return Outcome(
        f'Imported the metadata of "{name}": {_describe_size(tables)}.', notes, ok=not notes
    )


def sources(project: OpenProject, /) -> pl.DataFrame:
    """List this project's sources.

    Returns:
        One row per source, with its kind, its location and the time of its last import.
    """
    rows = [
        (s.name, s.form, s.location, sum(file.rows for file in s.cache), s.imported)
        for s in project.state().all(Source)
    ]
    texts = dict.fromkeys(("name", "kind", "location"), pl.String)
    return listing(rows, texts | {"tables": pl.Int64, "imported": TIME})


@destructive
def remove_source(project: OpenProject, /, name: str, *, dry_run: bool = False) -> Outcome:
    """Forget a source, with its working copy and tasks. The tables transferred from it stay.

    Args:
        name: The source.
        dry_run: Only say what would happen.

    Returns:
        An outcome that says what was removed, or would be.

    Raises:
        NotFoundError: There is no such source.
    """

    def edit(draft: Draft) -> None:
        draft.remove(Source, draft.require(Source, name).name)
        for command in ("import_metadata", "synchronize", "transfer"):
            forget_tasks(draft, command, {"name": name})

    project.change(edit, dry_run=dry_run)
    verb = "Would remove" if dry_run else "Removed"
    return Outcome(f'{verb} source "{name}" and its working copy. Its tables stay.')


@contextmanager
def opened(project: OpenProject, source: Source) -> Iterator[Location]:
    """A source's location, open for reading."""
    approvals.check_location(project, Source.kind, source.location, "add_source")
    address = _address(project, source.location, _GIVEN.get(source.location, source.location))
    with open_location(address, cast(ReadOptions, source.options), source.as_table) as place:
        yield place


def profile_tables(
    place: Location,
    names: Sequence[str],
    cached: dict[str, TableProfile],
    working: WorkingCopy,
    report: Report | None = None,
) -> tuple[list[TableProfile], list[str]]:
    """Profile tables. One that cannot be read keeps its `cached` profile, and gets a note.

    The note quotes no value from a column that the `working` copy excludes.
    """
    tables, notes = [], []
    with progress("Importing metadata", unit="tables", total=len(names)) as advance:
        for done, name in enumerate(names, 1):
            try:
                tables.append(_profile(place, name, cached.get(name)))
            except UnreachableError:
                raise
            except InjectlabError as error:
                quotable, shown = working.quotable_columns(name), error
                if isinstance(error, BadContentError) and quotable is not None:
                    shown = error.limited_to(quotable)
                notes.append(f'Skipped "{name}": {shown}')
                tables += [cached[name]] if name in cached else []
            advance(1)
            if report:
                report(done, len(names))
    return tables, notes


def require_same_location(draft: Draft, source: Source) -> Source:
    """The source as the draft has it, provided that it still points at what was read."""
    current = draft.require(Source, source.name)
    where = attrgetter("location", "options", "as_table")
    if where(current) != where(source):
        raise RefusedError(f'Source "{source.name}" was pointed elsewhere meanwhile. Try again.')
    return current


def _profile(place: Location, name: str, cached: TableProfile | None) -> TableProfile:
    stamp = place.stamp(name)
    if cached and stamp and stamp == cached.stamp:
        return cached
    with explained(f'"{name}" cannot be read', "Correct it in the source."):
        return replace(place.profile(name), stamp=stamp)


def _stored_location(project: OpenProject, location: str) -> str:
    if location.lower().startswith("sqlite") and "://" in location:
        location = str(sqlite_path(location))
    if "://" in location:
        return without_password(location)
    if is_pattern(location):
        return absolute_location(location, str(Path.cwd()))
    if not location or not Path(location).expanduser().exists():
        raise NotFoundError(f'No folder or file "{location}". Paths are relative to {Path.cwd()}.')
    return stamp_file(project.realm.root, location).path


def _address(project: OpenProject, stored: str, given: str) -> str:
    return given if "://" in stored else str(Path(project.realm.root, stored))


def _describe_size(tables: Sequence[TableProfile]) -> str:
    columns = sum(len(table.columns) for table in tables)
    return f"{count(len(tables), 'table')}, {count(columns, 'column')}"
