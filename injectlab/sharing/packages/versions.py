"""A package's history: listing, withdrawing, keeping and going back."""

from collections import Counter
from datetime import datetime

import polars as pl
from msgspec.structs import replace

from injectlab.arguments import PackageName, TableName
from injectlab.errors import InputError, RefusedError
from injectlab.metadata.renames import rename_working_columns
from injectlab.results import TIME, Outcome, listing
from injectlab.sharing.inject.pins import upstream_packages
from injectlab.sharing.inject.preconditions import require_kept
from injectlab.sharing.packages.consumers import consumer_listing, consumer_pins
from injectlab.sharing.packages.lookup import find_package, find_state, parse_ref
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.schema_drift import former_columns
from injectlab.sharing.projects import require_source
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.containers import container_of
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import new_id
from injectlab.store.records.packages import Input, Kept, Output, PackageState
from injectlab.store.records.tables import Description, Formula, KeyedColumns, PackageRef, Table
from injectlab.tables.derived.recompute import without_given
from injectlab.tables.derived.repair import repair_table
from injectlab.tables.load.batches import restore_batches
from injectlab.tables.load.put import added_column_notes, replaceable
from injectlab.tables.rename import follow_columns
from injectlab.tables.scan import Scanner
from injectlab.wording import count, quoted


def versions(realm: RealmStore, /, name: PackageName) -> pl.DataFrame:
    """List a package's versions, oldest first.

    Args:
        name: The package.

    Returns:
        One row per version, with its author, message, size, number of consumers, and whether it is
        the latest, yanked or collected. `amended` is when an erasure last changed it.

    Raises:
        NotFoundError: There is no such package.
        AccessError: The package is not shared with you.
    """
    state = find_state(realm, parse_ref(name)[0])
    pinned = {(pin.package.version, pin.consumer.id) for pin in consumer_pins(realm, state)}
    consumers, latest = Counter(number for number, _ in pinned), state.latest
    rows = [
        (
            *(number, version.created, version.author, version.message),
            *(len(version.tables), sum(table.rows for table in version.tables), consumers[number]),
            *(number == latest, state.yanked.get(number), state.is_collected(number)),
            version.amended,
        )
        for number in state.numbers
        for version in [realm.hub.version(state.ref(number))]
    ]
    return listing(
        rows,
        {
            "version": pl.Int64,
            "created": TIME,
            **dict.fromkeys(["author", "message"], pl.String),
            **dict.fromkeys(["tables", "rows", "consumers"], pl.Int64),
            "latest": pl.Boolean,
            "yanked": pl.String,
            "collected": pl.Boolean,
            "amended": TIME,
        },
    )


def yank(realm: RealmStore, /, ref: PackageName, reason: str) -> Outcome:
    """Withdraw a version. The one before is the latest again, and followers go back to it.

    Consumers that have pinned it can still read it. They are shown the reason.

    Args:
        ref: The version, as name@3.
        reason: What is wrong with it.

    Returns:
        A summary that names the latest version now. Its `details` list the yanked one's consumers.

    Raises:
        InputError: `ref` has no version, or `reason` is empty.
        NotFoundError: There is no such package or version.
        AccessError: The package's source project is not yours.
        RefusedError: The source project is deleted, or is in another realm.
    """
    if not reason.strip():
        raise InputError("A yank needs a reason, which consumers are shown. Give one.")
    version, state = _set_yanked(realm, ref, reason.strip())
    pins = [pin for pin in consumer_pins(realm, state) if pin.package == version]
    told = [f"{count(len(pins), 'consumer')} will be told."] if pins else []
    told += [
        f'Container "{container}" still points at it: %switch {container} {version.name} moves it.'
        for pin in pins
        if (container := container_of(pin.consumer))
    ]
    return Outcome(f"Yanked {version}. {_latest(state)}", told, consumer_listing(realm, pins))


def unyank(realm: RealmStore, /, ref: PackageName) -> Outcome:
    """Offer a yanked version again.

    Args:
        ref: The version, as name@3.

    Returns:
        A summary that names the latest version now.

    Raises:
        InputError: `ref` has no version.
        NotFoundError: There is no such package or version.
        AccessError: The package's source project is not yours.
        RefusedError: The source project is deleted, or is in another realm.
    """
    version, state = _set_yanked(realm, ref, None)
    return Outcome(f"{version} is no longer yanked. {_latest(state)}")


def keep(project: OpenProject, /, ref: PackageName) -> Outcome:
    """Pin a version permanently, so that a figure made from it can be made again next year.

    No refresh or clean-up touches it. `delete_dependencies` with its name@3 releases it.

    Args:
        ref: The version, as name@3. A bare name is the version that is injected, or the latest.

    Returns:
        A confirmation that names the version.

    Raises:
        NotFoundError: There is no such package or version.
        RefusedError: `gc` has already removed the version's data.
    """

    def edit(draft: Draft) -> Outcome:
        held = draft.get(Input, str(ref))
        package = find_package(draft.realm, str(held.ref if held else ref))
        upstream = upstream_packages(package.record.members)
        require_kept(draft, [package.ref, *upstream])
        draft.put(Kept(str(package.ref), package.ref, upstream))
        return Outcome(f"Keeping {package.ref}. %package {package.ref} reads it.")

    return project.change(edit)


def restore_table(project: OpenProject, /, name: TableName, ref: PackageName) -> Outcome:
    """Make a local table exactly what it was in a version. No data is copied.

    It gets that version's rows, key, column names, and derived and added columns. Columns that
    were derived or added since are removed, and the result names them.

    Args:
        name: The table, as that version calls it or, if it was renamed since, as it is called now.
        ref: A version of one of this project's packages, as name@3.

    Returns:
        A summary, with a note for each column that was renamed or removed.

    Raises:
        NotFoundError: There is no such package or version, or it lacks the table.
        RefusedError: The table is not this project's own data, or `gc` has removed the version's
            data.
        StorageError: A data file is missing or damaged.
    """

    def edit(draft: Draft) -> Outcome:
        package, now = find_package(draft.realm, ref), replaceable(draft, name)
        then = _in_version(package, name, now)
        if package.state.source.id != project.ref.id or then.via:
            raise RefusedError(
                f'Table "{name}" of {package.ref} is not this project\'s own data. Inject that '
                "version, or copy its rows with %load_table."
            )
        require_kept(draft, [package.ref])
        Scanner.of(project, then).paths()  # Refuses files that are missing or damaged.
        if now:
            table, notes = in_place_of(draft, now, then)
        else:
            about = package.state.about.get(then.id, Description())
            table, notes = replace(then, id=new_id(), about=about), []
        draft.put(table)
        notes += [*repair_table(draft, table), *added_column_notes(table)]
        summary = f'Restored "{name}" from {package.ref}: {count(table.rows, "row")}.'
        return Outcome(summary, notes, tables=[name])

    return project.change(edit)


def _in_version(package: Package, name: str, now: Table | None) -> Table:
    """Find the table in a version by name, or by id if it has been renamed since."""
    tables = package.record.tables
    if now and name not in package:
        name = next((table.name for table in tables if table.id == now.id), name)
    package.require(name)
    return next(table for table in tables if table.name == name)


def in_place_of(draft: Draft, now: Table, then: Table) -> tuple[Table, list[str]]:
    """Give a version's table the current table's name, id and descriptions. Also return notes."""
    former = former_columns(then, now, by_name=True)
    renamed = {name: column.name for name, column in former.items() if name != column.name}
    follow_columns(draft, now.name, renamed)
    rename_working_columns(draft, now, renamed)
    notes = [f'Column "{name}" is called "{was}" again.' for name, was in renamed.items()]
    for part in now.additions:
        if later := [name for name in part.names if name not in former]:
            formula = f" ({part.recipe.sql})" if isinstance(part.recipe, Formula) else ""
            notes.append(f"Removed column {quoted(later)}{formula}, which that version lacks.")

    version = now.version + (now.base.content != then.base.content)
    table = replace(then, name=now.name, id=now.id, version=version, about=now.about)
    if without_given(now).parts == then.parts:  # Keep added values whose rows are absent.
        return replace(restore_batches(draft, table, now), parts=now.parts), notes
    parts = (
        replace(part, recipe=replace(part.recipe, computed_on=table.version_label))
        if isinstance(part.recipe, KeyedColumns) and part.recipe.computed_on == then.version_label
        else part
        for part in then.parts
    )
    return replace(restore_batches(draft, table, now), parts=tuple(parts)), notes


def _set_yanked(realm: RealmStore, ref: str, reason: str | None) -> tuple[PackageRef, PackageState]:
    name, version = parse_ref(ref)
    if version is None:
        raise InputError(f"Name the version, as {name}@3. %versions {name} lists them.")
    if isinstance(version, datetime) and reason is None:
        raise InputError(f"A date passes over yanked versions. Give the number, as {name}@3.")
    package = find_package(realm, ref)
    number = package.version

    def edit(draft: Draft) -> PackageState:
        output = draft.require(Output, package.ref.id)
        yanked = {n: why for n, why in (output.state.yanked | {number: reason}).items() if why}
        state = replace(output.state, yanked=yanked)
        held = realm.hub.version(state.ref(state.latest)).members if state.latest else ()
        upstream = tuple(above for above in upstream_packages(held) if _has_data(realm, above))
        draft.put(replace(output, state=state, upstream=upstream))
        return state

    return package.ref, require_source(realm, package.state).change(edit)


def _has_data(realm: RealmStore, ref: PackageRef) -> bool:
    state = realm.hub.state_of(ref)
    return state is not None and not state.is_collected(ref.version)


def _latest(state: PackageState) -> str:
    if state.latest is None:
        return "No version with data is left: publish a new one."
    return f"The latest is {state.ref(state.latest)}."
