"""The account of an erasure: what is done, what waits for whom, and what is beyond reach."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import polars as pl

from injectlab.errors import InjectlabError
from injectlab.results import listing
from injectlab.sharing.access.narrowing import packages_built_on
from injectlab.sharing.erasure.amend import Amended, describe_change
from injectlab.sharing.erasure.search import Matches
from injectlab.sharing.erasure.stored_tables import StoredTables
from injectlab.sharing.projects import all_projects
from injectlab.store.log.state import State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.containers import container_of, display_name
from injectlab.store.records.components import StoredComponent
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.exposure import Provenance
from injectlab.store.records.packages import AttachedFile, Output, PackageState, Pin
from injectlab.store.records.tables import Table
from injectlab.tables.awaited import package_states
from injectlab.wording import count, quoted

_Row = tuple[str, str, str | None, str | None]

_DONE, _WAITING, _BEYOND = "done", "waiting", "beyond reach"
_NEXT_ACCESS = "It follows when it is next used, or when root runs doctor."
_ERASE_THERE = "Its owner must erase the rows there."


@dataclass(frozen=True)
class Erased:
    """An erasure in its own project.

    Attributes:
        rows: How many the current table lost.
        ids: Those that the table has had.
        is_skipped: Whether nothing was done, as the condition matched nothing.
    """

    rows: int
    matches: Matches
    amended: Amended
    stored: StoredTables
    ids: Collection[str]
    is_skipped: bool = False


def list_reach(project: OpenProject, erased: Erased, *, dry_run: bool) -> pl.DataFrame:
    """For an erasure that is a repeat, it lists who has yet to follow the earlier ones."""
    amended = erased.amended
    outputs = [o for o in project.state().all(Output) if o.published.keys() & amended.ids]
    planned = amended.packages if dry_run else ()
    rows = [
        *_done(project, amended),
        *_consumers(project, [output.state for output in outputs], planned),
        *_left_behind(project, outputs, amended.ids),
        *_beyond_reach(project, erased),
    ]
    rows.sort(key=lambda row: (_DONE, _WAITING, _BEYOND).index(row[0]))
    return listing(
        dict.fromkeys(rows), dict.fromkeys(["status", "what", "owner", "note"], pl.String)
    )


def _done(project: OpenProject, amended: Amended) -> Iterator[_Row]:
    me = project.ref.owner
    for old, new in amended.tables:
        yield _DONE, f'table "{new.name}"', me, describe_change(old, new)
    numbers: dict[str, list[int]] = {}
    for version in reversed(amended.versions):
        numbers.setdefault(version.ref.name, []).append(version.ref.version)
    for name, own in numbers.items():
        which = ", ".join(map(str, own)) if len(own) <= 10 else f"from {own[0]} to {own[-1]}"
        yield _DONE, f'package "{name}"', me, f"{count(len(own), 'version')} amended: {which}"
    for name, rows in amended.forgotten.items():
        note = f"Values are forgotten for {count(rows, 'row')} that no version has."
        yield _DONE, f'added columns of "{name}"', me, note
    if amended.files:
        copies = "Arrow caches and copies on the hub" if project.realm.uploads else "Arrow caches"
        undo = " %undo cannot go back to a state that had the rows." if amended.tainted else ""
        yield _DONE, f"{count(amended.files, 'old file')}, with {copies}", me, f"Deleted.{undo}"


def _consumers(
    project: OpenProject, packages: list[PackageState], planned: Collection[str]
) -> Iterator[_Row]:
    """`planned` has the ids of the packages for which a dry run would count an erasure."""
    realm = project.realm
    openable = {each.ref.id for each in all_projects(realm)} if planned else set()
    pins = {state.id: _pins(project, state) for state in packages}
    direct = [pin for own in pins.values() for pin in own]
    held = [pin for pin in direct if not pin.released]
    holders = {pin.consumer.id for pin in held}
    built = [
        made for state in packages if pins[state.id] for made in packages_built_on(realm, state)
    ]
    behind = [pin for state in packages for pin in _behind(state, pins[state.id])]
    behind += _behind_downstream(project, built)
    behind += (pin for pin in held if pin.package.id in planned)
    waiting = {pin.consumer.id for pin in behind} - openable
    for pin in (*direct, *behind):
        what, owner = f'project "{display_name(pin.consumer, realm.user)}"', pin.consumer.owner
        if pin.consumer.id in waiting:
            yield _WAITING, what, owner, _NEXT_ACCESS
        elif pin.consumer.id in holders:
            yield _DONE, what, owner, None
        elif pin.released and container_of(pin.consumer) is None:
            yield _BEYOND, f"any tables that {what} detached", owner, _ERASE_THERE
        if pin.purpose == "subscribed":
            yield _BEYOND, f"warehouse tables of {what}", owner, _ERASE_THERE
    for made in built:
        if made.source.id in waiting:
            note = f'What it derived follows with "{made.source.name}", then its consumers.'
            yield _WAITING, f'package "{made.ref.name}"', made.source.owner, note


def _left_behind(
    project: OpenProject, outputs: list[Output], ids: Collection[str]
) -> Iterator[_Row]:
    """What consumers kept when the table was dropped. They may have no pin any more."""
    note = f"It was kept when its source table was dropped. {_ERASE_THERE}"
    for output, id_ in product(outputs, ids):
        for left in output.left_behind.get(id_, ()):
            whose = display_name(left.consumer, project.realm.user)
            for built in left.built:
                yield _BEYOND, f'{built} of project "{whose}"', left.consumer.owner, note


def _behind_downstream(project: OpenProject, built: list[Provenance]) -> list[Pin]:
    """The consumers of these packages may have only a derived table, and no pin on the source."""
    behind = []
    for state in package_states(project.realm, (made.ref for made in built)):
        with suppress(InjectlabError):
            behind += _behind(state, _pins(project, state))
    return behind


def _behind(state: PackageState, pins: list[Pin]) -> list[Pin]:
    return [pin for pin in pins if not pin.released and pin.erasures < state.erasure_count]


def _pins(project: OpenProject, state: PackageState) -> list[Pin]:
    try:
        pins = project.realm.hub.pins(state.name, released=True)
    except InjectlabError:  # Another user's damaged pin must not hide the others.
        pins = project.realm.hub.pins(state.name)
    return [pin for pin in pins if pin.package.id == state.id]


def _rejects(state: State, me: str, ids: Collection[str]) -> Iterator[_Row]:
    """A record that a parser rejected never reached the table, so no condition on it finds that.

    A file of them is loaded like any other, so only its columns tell a table that holds one.
    """
    stored = state.all(StoredComponent)
    if parsers := [each.name for each in stored if json.loads(each.definition).get("rejects_to")]:
        note = "They hold whole lines of the input. Remove the person's, or delete the files."
        yield _BEYOND, f"files of rejected records from parser {quoted(parsers)}", me, note
    for table in state.all(Table):
        if table.id not in ids and not table.via and {"reason", "record"} <= set(table.names):
            note = 'It holds rejected records. Erase there too, with a condition on "record".'
            yield _BEYOND, f'table "{table.name}"', me, note


def _beyond_reach(project: OpenProject, erased: Erased) -> Iterator[_Row]:
    me, stored = project.ref.owner, erased.stored
    for label in erased.matches.unsearched:
        yield _BEYOND, label, me, "The condition cannot be applied to it."
    state = project.state()
    for table in state.all(Table):
        was_derived = table.id in erased.amended.ids and table.id not in erased.ids
        if was_derived and not (table.via or state.get(Derivation, table.name)):
            yield _BEYOND, f'table "{table.name}"', me, "It was detached. Erase the rows there too."
    for table in (table for table, _ in stored.live if table.id in erased.ids):
        if table.base.link:
            yield _BEYOND, f'linked files in "{table.base.link.location}"', me, _ERASE_THERE
        for column in (column for column in table.columns if "Enum" in column.type):
            yield _BEYOND, f'categories of "{column.name}"', me, "They are part of its Enum type."
    yield from _rejects(state, me, erased.amended.ids)
    attached = [*state.all(AttachedFile), *(f for v in stored.versions for f in v.attached)]
    if names := list(dict.fromkeys(file.name for file in attached)):
        yield _BEYOND, f"attached file {quoted(names)}", me, "injectlab never opens these."
    if project.realm.uploads:
        yield _WAITING, "readers' caches", None, "Each is cleared when it next reads the package."
    yield _BEYOND, "backups and package files", None, "Delete them, or erase again after a restore."
    yield _BEYOND, "the files that were loaded", me, "Loading them again brings the rows back."
    copies = "exports, and copied, detached, warehouse and distributed tables"
    yield _BEYOND, copies, None, "Their owners must erase the rows there."
    yield _BEYOND, "notebooks and running kernels", None, "Clear outputs, and this command's cell."
