"""Applying other projects' erasures to what a project has built on their packages."""

from collections.abc import Collection, Sequence
from functools import partial

from msgspec.structs import replace

from injectlab.errors import AccessError, InjectlabError
from injectlab.notices import notify
from injectlab.sharing.erasure.affected import Affected
from injectlab.sharing.erasure.amend import amend_project, describe_change
from injectlab.sharing.erasure.assets import forget_asset_checksums
from injectlab.sharing.erasure.pending import (
    erasure_log,
    followed_erasures,
    source_states,
    sources_in_use,
    unfollowed,
)
from injectlab.sharing.erasure.purge import doom_files, finish_erasure
from injectlab.sharing.erasure.recompute import has_files_left, is_lost
from injectlab.sharing.erasure.search import Matches
from injectlab.sharing.erasure.stored_tables import StoredTables
from injectlab.sharing.inject.detach import remove_deleted_table
from injectlab.sharing.projects import all_projects
from injectlab.store.backends import request_cache
from injectlab.store.log.history import History
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.erasures import FormerSource
from injectlab.store.records.packages import PackageState
from injectlab.store.records.tables import KeyedColumns, Table
from injectlab.tables.amendments import follow_amendments
from injectlab.tables.derived_tables.update import readers_of, stop_following
from injectlab.tables.scan import removal
from injectlab.wording import count, quoted


def follow_erasures(project: OpenProject, due: Sequence[PackageState]) -> None:
    """Apply these packages' erasures, and finish any erasure that was interrupted."""
    if due and (news := project.change(partial(_follow, due))):
        notify(news)
    if not isinstance(project.state(), Draft):  # Otherwise the next command finishes it.
        finish_erasure(project)


def try_to_follow(project: OpenProject, due: Sequence[PackageState]) -> bool:
    """As `follow_erasures`, but a failure is only a notice, so that other work can go on."""
    try:
        follow_erasures(project, due)
    except (InjectlabError, OSError) as error:
        notify(f'Project "{project.name}" has yet to finish an erasure. {error}')
        return False
    return True


def follow_everywhere(realm: RealmStore) -> None:
    """Bring every project that the caller can open up to date, along chains of packages."""
    projects, has_moved = list(all_projects(realm)), True
    while has_moved:
        has_moved = False
        for project in list(projects):
            request_cache.forget()
            state = project.state()
            due = unfollowed(project, state, source_states(realm, state))
            if due or erasure_log(state).unfinished:
                has_moved = True
                if not try_to_follow(project, due):
                    projects.remove(project)


def forget_former_sources(project: OpenProject) -> None:
    """Stop following the packages that no record has a table from, once gc has cleared the log."""

    def edit(draft: Draft) -> None:
        tables = History(project.store).items(Table, draft.base)
        origins = {ref.id for table in tables if not table.is_redacted for ref in table.origins}
        for name in set(draft.names(FormerSource)) - origins:
            draft.remove(FormerSource, name)

    if project.state().names(FormerSource):
        project.change(edit)


def _follow(sources: Sequence[PackageState], draft: Draft) -> str | None:
    log, stored = erasure_log(draft), StoredTables.of(draft)
    followed = followed_erasures(draft.project, log)
    erased = {
        (source.id, table_id)
        for source in sources
        for table_id, number in source.erasures.items()
        if number != followed.get(source.id, {}).get(table_id)
    }
    ids = {t.id for t in stored if any((way.package.id, way.table_id) in erased for way in t.via)}
    detached = _detach_from_lost_rows(draft)
    affected = Affected.of(draft, stored, ids)
    if {ref.id for ref in sources_in_use(draft)}.isdisjoint(package for package, _ in erased):
        affected = affected.sparing({table.id for table in draft.all(Table) if not table.via})
    amended = amend_project(draft, stored, affected, Matches())
    awaited = amended.awaited | (log.awaited if followed else frozenset())
    followed = followed | {source.id: source.erasures for source in sources}
    draft.put(replace(log, followed=followed, shut_out=amended.shut_out, awaited=awaited))
    if forget_asset_checksums(draft, erased) or amended or log.unfinished:
        doom_files(draft, stored, amended)
    lines = [f'"{new.name}": {describe_change(old, new)}' for old, new in amended.tables]
    lines += [f"{count(len(amended.versions), 'version')} amended"] if amended.versions else []
    lines += (
        f'"{name}" forgot added values for {count(rows, "row")} that no version has'
        for name, rows in amended.forgotten.items()
    )
    notes = [f'Project "{draft.project.name}" has followed: {"; ".join(lines)}.'] if lines else []
    notes += [*amended.losses, *detached]
    if unsorted := _unsorted_columns(draft, amended.ids):
        notes.append(
            f"The values that you added to {quoted(unsorted)} may include some for those rows. "
            "They are sorted out once the table can be read again. If it never will be, detach it, "
            "and %erase the rows by their key from what is left."
        )
    if copies := _copies(draft, {package for package, _ in erased}):
        notes.append(
            f'Project "{draft.project.name}" may still have them in table {quoted(copies)}, which '
            "holds a copy. Ask the package's owner which rows they are, and %erase them there."
        )
    names = quoted(source.name for source in sources)
    is_idle = not (amended.tables or amended.versions) and all(s.idle_erasures for s in sources)
    news = f"Rows {'may have been' if is_idle else 'were'} erased from package {names}."
    return " ".join([news, *notes]) if notes else None


def _detach_from_lost_rows(draft: Draft) -> list[str]:
    """Keep as it is whatever was built on a deleted table, if it cannot be computed again.

    It is the project's only copy. Returns notes.
    """
    realm, notes = draft.realm, []
    for table in draft.all(Table):
        try:
            reason = removal(realm, table)
        except AccessError:  # The project is shut out, and follows by the erasure notice.
            continue
        if not reason or has_files_left(realm, amended := follow_amendments(realm, table)):
            continue
        is_untraced = any(p.stale and p.stale.removed is None for p in amended.additions)
        if is_untraced or is_lost(realm, table):
            notes.append(remove_deleted_table(draft, table, reason))
        else:
            notes += stop_following(draft, readers_of(draft, table.name))
    return notes


def _unsorted_columns(draft: Draft, ids: Collection[str]) -> list[str]:
    """The tables with added values that could not be matched to the rows that are left."""
    return [
        table.name
        for table in draft.all(Table)
        if table.id in ids
        and any(p.is_withheld and isinstance(p.recipe, KeyedColumns) for p in table.additions)
    ]


def _copies(draft: Draft, packages: Collection[str]) -> list[str]:
    """The loaded, detached and warehouse tables whose values came from these packages."""
    local = (t for t in draft.all(Table) if not (t.via or draft.get(Derivation, t.name)))
    return [table.name for table in local if any(ref.id in packages for ref in table.origins)]
