"""Comparing files and folders with the rights that they must have, and giving them those."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from injectlab.errors import AccessError
from injectlab.store.access import acl
from injectlab.store.access.permissions import (
    Expected,
    Rights,
    differs,
    permit,
    readers,
)
from injectlab.store.backends import nfs


class TooNarrowError(AccessError):
    """The file system cannot open a file to all its readers. Nobody else gained access."""


def paths_with_wrong_rights(expected: Iterable[Expected]) -> list[str]:
    return [path for path, rights in expected if _is_wrong(path, rights)]


def repair_rights(expected: Iterable[Expected]) -> None:
    """Give each path its expected rights. Root also gives colleagues' files to the owner.

    Failures are raised only at the end, so that one bad file does not leave others too open. If the
    file system cannot store a file's readers, the file keeps only the expected readers that it
    already has.
    """
    is_root, failures, narrowed = os.geteuid() == 0, [], []
    for path, rights in expected:
        if _is_wrong(path, rights, sole_owner=is_root):
            if is_root:
                _check_undiverted(path)
            try:
                if not _permit_or_narrow(path, rights):
                    narrowed.append(path)
            except FileNotFoundError:
                continue
            except OSError as error:
                failures.append(f"The permissions of {path} cannot be set: {error.strerror}.")
    if failures:
        raise AccessError(f"{failures[0]} Ask its owner or root to run %doctor.")
    if narrowed:
        raise TooNarrowError(
            f"{narrowed[0]} stays closed to some of its audience: the file system has no "
            "ACLs, or none that long. Give the packages that hold it one group, by %share_package."
        )


def _permit_or_narrow(path: str, rights: Rights) -> bool:
    """Return whether the file got exactly these rights."""
    try:
        permit(path, rights)
    except OSError as error:
        if error.errno not in acl.UNSUPPORTED or not os.path.isfile(path):
            raise
        permit(path, replace(rights, read=rights.read & readers(path)))
        return False
    return True


def _is_wrong(path: str, rights: Rights, *, sole_owner: bool = False) -> bool:
    with suppress(FileNotFoundError):
        if not os.path.islink(path):
            is_colleagues = nfs.lstat(path).st_uid != rights.owners.uid
            return differs(path, rights) or (sole_owner and is_colleagues)
    return False


def _check_undiverted(path: str) -> None:
    """Refuse a path behind a user's link, which could make root give away other files."""
    for above in Path(path).parents:
        if os.path.islink(above) and os.lstat(above).st_uid != 0:
            raise AccessError(
                f"{above} is a link that a user made, so root changes no permissions behind it. "
                "Remove the link, or name the realm by its real path."
            )
