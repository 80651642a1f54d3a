"""Taking the changes that a source can force on its consumers: erasures and deletions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from polars.exceptions import PolarsError

from injectlab.errors import InjectlabError, NotFoundError, RefusedError
from injectlab.sharing.access.audiences import exposure_of
from injectlab.sharing.erasure.pending import erasure_log, source_states, unfollowed
from injectlab.sharing.inject.detach import drop_deleted_tables
from injectlab.store.backends import request_cache
from injectlab.store.log.state import Snapshot
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.erasures import ErasureLog
from injectlab.store.records.packages import PackageState, Pin

R = TypeVar("R")


def obey_sources(project: OpenProject) -> bool:
    """Drop erased rows, and then deleted tables. Return whether any table was dropped."""
    return drop_deleted_tables(project, obey_erasures(project))


def run_obeying(project: OpenProject, command: Callable[[], R], *, may_repeat: bool) -> R:
    """Run a command after `obey_sources`, and again if an erasure deletes files under it."""
    while True:
        obey_sources(project)
        before, commits = project.head(), project.commits_begun
        try:
            with obeying_new_sources(project):
                return command()
        except (InjectlabError, OSError, PolarsError) as error:
            if project.commits_begun != commits or not _has_erased_since(project, before):
                raise
            if not may_repeat:
                raise RefusedError(
                    f"An erasure has just changed data of {project}, so this command changed "
                    "nothing. Run it again, with a new stream."
                ) from error


def _has_erased_since(project: OpenProject, before: Snapshot) -> bool:
    """Whether the project has a newer state without rows that it, or a source, has erased."""
    with suppress(InjectlabError, OSError):
        if not isinstance(project.state(), Draft):  # A transaction keeps the state that it has.
            request_cache.forget()
            obey_erasures(project)
            return project.head().index(ErasureLog.kind) != before.index(ErasureLog.kind)
    return False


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
    if (due := unfollowed(project, state, sources)) or erasure_log(state).unfinished:
        from injectlab.sharing.erasure.follow import try_to_follow  # Slow to import.

        try_to_follow(project, due)
    return sources
