"""Applying other projects' erasures to what a project has built on their packages."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from injectlab.errors import InjectlabError
from injectlab.notices import notify
from injectlab.sharing.erasure.amend import amend_project
from injectlab.sharing.erasure.pending import erasure_log, source_states, unfollowed
from injectlab.sharing.erasure.purge import doom_files, finish_erasure
from injectlab.sharing.erasure.stored_tables import StoredTables
from injectlab.sharing.projects import all_projects
from injectlab.store.backends import request_cache
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import PackageState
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
            due = unfollowed(state, source_states(realm, state))
            if due or erasure_log(state).unfinished:
                has_moved = True
                if not try_to_follow(project, due):
                    projects.remove(project)


def _follow(sources: Sequence[PackageState], draft: Draft) -> str | None:
    log, stored = erasure_log(draft), StoredTables.of(draft)
    erased = {
        (source.id, table_id)
        for source in sources
        for table_id, number in source.erasures.items()
        if number != log.followed.get(source.id, {}).get(table_id)
    }
    ids = {t.id for t in stored if any((way.package.id, way.table_id) in erased for way in t.via)}
    amended = amend_project(draft, stored, ids, {})
    draft.put(replace(log, followed=log.followed | {s.id: s.erasures for s in sources}))
    if amended:
        doom_files(draft, stored, amended.tainted)
    lines = [
        f'"{new.name}": {old.rows:,} → {count(new.rows, "row")}' for old, new in amended.tables
    ]
    lines += [f"{count(len(amended.versions), 'version')} amended"] if amended.versions else []
    lines += [f'"{name}" forgot added values for absent rows' for name in amended.surplus]
    if not lines:
        return None
    return (
        f"Rows were erased from package {quoted(source.name for source in sources)}, and project "
        f'"{draft.project.name}" has followed: {"; ".join(lines)}.'
    )
