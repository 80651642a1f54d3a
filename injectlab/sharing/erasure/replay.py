"""Repeating erasures in a project that was restored from an older backup."""

from collections.abc import Sequence
from functools import partial

from injectlab.sharing.erasure.affected import Affected
from injectlab.sharing.erasure.amend import amend_project
from injectlab.sharing.erasure.purge import doom_files, finish_erasure
from injectlab.sharing.erasure.search import Matches
from injectlab.sharing.erasure.stored_tables import StoredTables
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.packages import PackageState
from injectlab.tables.positions import follow_files
from injectlab.wording import quoted


def erase_again(project: OpenProject, on_hub: Sequence[PackageState]) -> list[str]:
    """Remove the rows that the hub's amended versions have lost. Return a note if any were here."""
    erased = [package for package in on_hub if package.erasures]
    notes = project.change(partial(_erase_again, erased)) if erased else []
    finish_erasure(project)
    return notes


def _erase_again(packages: Sequence[PackageState], draft: Draft) -> list[str]:
    refs = (state.ref(n) for state in packages for n in state.numbers)
    amendments = (each for ref in refs for each in draft.realm.hub.version(ref).amendments)
    replaced = {id_: new for each in amendments for id_, new in each.replaced.items()}
    stored = StoredTables.of(draft)
    hit = {file for table in stored for file in table.base.files if file.id in replaced}
    matches = Matches({file.id: follow_files([file], replaced)[1] for file in hit})
    affected = Affected.of(draft, stored, {table.id for table in stored if matches.are_in(table)})
    amended = amend_project(draft, stored, affected, matches)
    doom_files(draft, stored, amended)
    if not (names := [new.name for _, new in amended.tables]):
        return []
    return [
        f'Rows of {quoted(names)} in project "{draft.project.name}" were erased after the backup, '
        "and are erased again. To reach any that were never published, repeat that %erase."
    ]
