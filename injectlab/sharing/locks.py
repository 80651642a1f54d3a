"""Locking a project, so that neither it nor its tables can be deleted."""

from msgspec.structs import replace

from injectlab.errors import RefusedError
from injectlab.results import Outcome
from injectlab.store.log.transactions import Draft, OpenProject


def lock(project: OpenProject, /) -> Outcome:
    """Keep the project and its tables from being deleted or rebuilt, even with force.

    Returns:
        A confirmation.
    """
    return _set_lock(project, locked=True)


def unlock(project: OpenProject, /) -> Outcome:
    """Allow the project and its tables to be deleted or rebuilt again.

    Returns:
        A confirmation.
    """
    return _set_lock(project, locked=False)


def check_unlocked(draft: Draft) -> None:
    if draft.header.locked:
        raise RefusedError(
            f'Project "{draft.project.name}" is locked, which force does not override. '
            "Use %unlock in it first."
        )


def _set_lock(project: OpenProject, *, locked: bool) -> Outcome:
    def edit(draft: Draft) -> None:
        draft.header = replace(draft.header, locked=locked)

    project.change(edit)
    return Outcome(f'Project "{project.name}" is {"locked" if locked else "unlocked"}.')
