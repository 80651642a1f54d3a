"""Which tasks, scripts and locations the caller wrote, and so lets run unattended.

A task runs with the rights of whoever starts it, but a group project's records can be written by
every member. So a command that stores a path also leaves a hash in the caller's private folder,
and a task uses only what matches. A new hash replaces the old, so an old record cannot be replayed.
"""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

import msgspec

from injectlab.errors import AccessError
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.private import private_folder

_requester: ContextVar[str | None] = ContextVar("requester", default=None)
_is_unattended = ContextVar("is_unattended", default=False)


@contextmanager
def requested_by(requester: str | None) -> Iterator[None]:
    """Approve nothing in the block, whose commands come from, say, "an HTTP request"."""
    token = _requester.set(_requester.get() or requester)
    try:
        yield
    finally:
        _requester.reset(token)


@contextmanager
def unattended() -> Iterator[None]:
    """Mark the block as the work of a task."""
    token = _is_unattended.set(True)
    try:
        yield
    finally:
        _is_unattended.reset(token)


def require_own_request(action: str) -> None:
    """Refuse a command that the caller only passes on for someone else."""
    if requester := _requester.get():
        raise AccessError(
            f"{action} is not accepted from {requester}. Do it yourself, in a notebook or a "
            "terminal."
        )


def require_owner(project: OpenProject, action: str) -> None:
    """Refuse anyone but the user whose scheduler runs the project's tasks."""
    require_own_request(action)
    if (owner := project.ref.owner) != project.realm.user:
        raise AccessError(
            f"{action} is left to {owner}, with whose rights the project's tasks run. Ask {owner}."
        )


def approve(project: OpenProject, kind: str, name: str, content: object) -> None:
    """Record that the caller wrote this. A request that is only passed on approves nothing."""
    if not _requester.get() and not is_approved(project, kind, name, content):
        private_folder(project, create=True).replace(_key(kind, name), _hash(content).encode())


def approve_if_possible(project: OpenProject, kind: str, name: str, content: object) -> None:
    """Approve something that may never be scheduled, so its command needs no private folder."""
    with suppress(AccessError, OSError):
        approve(project, kind, name, content)


def revoke(project: OpenProject, kind: str, name: str) -> None:
    with suppress(AccessError):  # Then nothing in the folder counts as approved.
        private_folder(project).delete(_key(kind, name))


def is_approved(project: OpenProject, kind: str, name: str, content: object) -> bool:
    with suppress(AccessError, OSError):
        return private_folder(project).read(_key(kind, name)) == _hash(content).encode()
    return False


def is_as_first_seen(project: OpenProject, kind: str, name: str, content: object) -> bool:
    """Whether this is approved. If nothing of its name ever was, it is approved now."""
    if private_folder(project).read(_key(kind, name)) is None:
        approve(project, kind, name, content)
    return is_approved(project, kind, name, content)


def approve_location(project: OpenProject, kind: str, location: str) -> None:
    """Record that the caller gave this location for, say, a source or a workbook."""
    approve_if_possible(project, f"location of {kind}", location, True)


def is_own_location(project: OpenProject, kind: str, location: str) -> bool:
    return is_approved(project, f"location of {kind}", location, True)


def check_location(project: OpenProject, kind: str, location: str, command: str) -> None:
    """In a task of a group project, refuse a stored location that the caller never gave.

    The folder's mode tells a group project, since a colleague could rewrite its header.
    """
    if not (_is_unattended.get() and os.stat(project.store.folder.root).st_mode & stat.S_IWGRP):
        return
    if not is_own_location(project, kind, location):
        raise AccessError(
            f'A task cannot use the {kind} at "{location}" with your rights, because you did not '
            f"give that location. If it is right, run %{command} for it yourself."
        )


def _key(kind: str, name: str) -> str:
    return f"approved/{_hash([kind, name])}"


def _hash(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()
