"""The account of an erasure: what is done, what waits for whom, and what is beyond reach."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from injectlab.errors import InjectlabError
from injectlab.results import listing
from injectlab.sharing.access.narrowing import packages_built_on
from injectlab.sharing.erasure.amend import Amended
from injectlab.sharing.erasure.search import Matches
from injectlab.sharing.erasure.stored_tables import StoredTables
from injectlab.sharing.projects import all_projects
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.containers import display_name
from injectlab.store.records.packages import AttachedFile, Output, PackageState, Pin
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
    """

    rows: int
    matches: Matches
    amended: Amended
    stored: StoredTables
    ids: Collection[str]


def list_reach(project: OpenProject, erased: Erased, *, dry_run: bool) -> pl.DataFrame:
    """Without any new match, it lists who has yet to follow earlier erasures."""
    ids = {*erased.ids, *erased.amended.ids}
    packages = [
        output.state
        for output in project.state().all(Output)
        if not ids.isdisjoint(output.published if erased.amended else output.state.erasures)
    ]
    rows = [
        *_done(project, erased.amended),
        *_consumers(project, packages, is_planned=dry_run and bool(erased.amended)),
        *(_beyond_reach(project, erased) if erased.amended or packages else ()),
    ]
    rows.sort(key=lambda row: (_DONE, _WAITING, _BEYOND).index(row[0]))
    return listing(
        dict.fromkeys(rows), dict.fromkeys(["status", "what", "owner", "note"], pl.String)
    )


def _done(project: OpenProject, amended: Amended) -> Iterator[_Row]:
    me = project.ref.owner
    for old, new in amended.tables:
        yield _DONE, f'table "{new.name}"', me, f"{old.rows:,} → {count(new.rows, 'row')}"
    numbers: dict[str, list[int]] = {}
    for version in reversed(amended.versions):
        numbers.setdefault(version.ref.name, []).append(version.ref.version)
    for name, own in numbers.items():
        which = ", ".join(map(str, own)) if len(own) <= 10 else f"from {own[0]} to {own[-1]}"
        yield _DONE, f'package "{name}"', me, f"{count(len(own), 'version')} amended: {which}"
    for name in amended.surplus:
        yield _DONE, f'added columns of "{name}"', me, "Values for absent rows are forgotten."
    if amended:
        copies = "Arrow caches and copies on the hub" if project.realm.uploads else "Arrow caches"
        undo = " %undo cannot go back to a state that had the rows." if amended.tainted else ""
        yield _DONE, f"{count(amended.files, 'old file')}, with {copies}", me, f"Deleted.{undo}"


def _consumers(
    project: OpenProject, packages: list[PackageState], *, is_planned: bool
) -> Iterator[_Row]:
    realm = project.realm
    openable = {each.ref.id for each in all_projects(realm)} if is_planned else set()
    for state in packages:
        pins = [pin for pin in _pins(project, state) if pin.package.id == state.id]
        holders = {pin.consumer.id for pin in pins if not pin.released}
        behind = {
            pin.consumer.id
            for pin in pins
            if not pin.released and pin.erasures < state.erasure_count
        }
        waiting = holders - openable if is_planned else behind
        for pin in pins:
            what, owner = f'project "{display_name(pin.consumer, realm.user)}"', pin.consumer.owner
            if pin.consumer.id in waiting:
                yield _WAITING, what, owner, _NEXT_ACCESS
            elif pin.consumer.id in holders:
                yield _DONE, what, owner, None
            else:
                yield _BEYOND, f"tables that {what} detached", owner, _ERASE_THERE
            if pin.purpose == "subscribed":
                yield _BEYOND, f"warehouse tables of {what}", owner, _ERASE_THERE
        for made in packages_built_on(realm, state) if waiting else ():
            if made.source.id in waiting:
                note = f'What it derived follows with "{made.source.name}", then its consumers.'
                yield _WAITING, f'package "{made.ref.name}"', made.source.owner, note


def _pins(project: OpenProject, state: PackageState) -> list[Pin]:
    with suppress(InjectlabError):  # Another user's damaged pin must not hide the others.
        return project.realm.hub.pins(state.name, released=True)
    return project.realm.hub.pins(state.name)


def _beyond_reach(project: OpenProject, erased: Erased) -> Iterator[_Row]:
    me, stored = project.ref.owner, erased.stored
    for label in erased.matches.unsearched:
        yield _BEYOND, label, me, "The condition cannot be applied to it."
    for table, _ in stored.live:
        if table.id in erased.ids and table.base.link:
            yield _BEYOND, f'linked files in "{table.base.link.location}"', me, _ERASE_THERE
    attached = [
        *project.state().all(AttachedFile),
        *(f for v in stored.versions for f in v.attached),
    ]
    if names := list(dict.fromkeys(file.name for file in attached)):
        yield _BEYOND, f"attached file {quoted(names)}", me, "injectlab never opens these."
    if project.realm.uploads:
        yield _WAITING, "readers' caches", None, "Each is cleared when it next reads the package."
    yield _BEYOND, "backups and package files", None, "Delete them, or erase again after a restore."
    yield _BEYOND, "the files that were loaded", me, "Loading them again brings the rows back."
    copies = "exports, loaded copies, detached and warehouse tables"
    yield _BEYOND, copies, None, "Their owners must erase the rows there."
    yield _BEYOND, "notebooks and running kernels", None, "Clear outputs, and this command's cell."
