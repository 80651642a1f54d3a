"""Taking the changes that a source can force on its consumers: erasures and deletions."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from injectlab.errors import NotFoundError
from injectlab.sharing.access.audiences import exposure_of
from injectlab.sharing.erasure.pending import erasure_log, source_states, unfollowed
from injectlab.sharing.inject.detach import drop_deleted_tables
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.packages import PackageState, Pin


def obey_sources(project: OpenProject) -> bool:
    """Drop erased rows, and then deleted tables. Return whether any table was dropped."""
    return drop_deleted_tables(project, obey_erasures(project))


@contextmanager
def obeying_new_sources(project: OpenProject) -> Iterator[None]:
    """If the block changes the project's pins, follow their packages' erasures after it.

    A new pin has followed no erasure, so its project would be listed as waiting. It cannot simply
    start as up to date: the project may still hold erased rows from an earlier injection.
    """
    before, commits = project.head().index(Pin.kind), project.commits_begun
    yield
    with suppress(NotFoundError):  # The project may be gone by now.
        if project.commits_begun != commits and project.head().index(Pin.kind) != before:
            obey_erasures(project)


def obey_for_readers(project: OpenProject) -> None:
    """Follow erasures unasked, if the readers of the project's packages may be waiting for that."""
    if exposure_of(project.state()).origins:
        obey_erasures(project)


def obey_erasures(project: OpenProject) -> list[PackageState]:
    """Drop erased rows, and change nothing else. Return the states of the project's sources."""
    state = project.state()
    sources = source_states(project.realm, state)
    for source in sources:
        project.realm.purge_cache(source)
    if (due := unfollowed(state, sources)) or erasure_log(state).unfinished:
        from injectlab.sharing.erasure.follow import try_to_follow  # Slow to import.

        try_to_follow(project, due)
    return sources
