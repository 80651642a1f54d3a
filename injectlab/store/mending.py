"""Comparing files and folders with the rights that they must have, and giving them those."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from injectlab.errors import AccessError
from injectlab.store.permissions import Expected, Rights, differs, permit


def wrong(expected: Iterable[Expected]) -> list[str]:
    return [path for path, rights in expected if _is_wrong(path, rights)]


def mend(expected: Iterable[Expected]) -> None:
    """Root also takes over for the owner what their colleagues wrote.

    A file that cannot be mended is an error only at the end, so that it keeps no other open.
    """
    is_root, failures = os.geteuid() == 0, []
    for path, rights in expected:
        if _is_wrong(path, rights, sole_owner=is_root):
            if is_root:
                _check_undiverted(path)
            try:
                permit(path, rights)
            except FileNotFoundError:
                continue
            except OSError as error:
                failures.append(f"The permissions of {path} cannot be set: {error.strerror}.")
    if failures:
        raise AccessError(f"{failures[0]} Ask its owner or root to run %doctor.")


def _is_wrong(path: str, rights: Rights, *, sole_owner: bool = False) -> bool:
    with suppress(FileNotFoundError):
        if not os.path.islink(path):
            is_colleagues = os.lstat(path).st_uid != rights.owners.uid
            return differs(path, rights) or (sole_owner and is_colleagues)
    return False


def _check_undiverted(path: str) -> None:
    """With a link in their own folder, a user could have root hand them files from elsewhere."""
    for above in Path(path).parents:
        if os.path.islink(above) and os.lstat(above).st_uid != 0:
            raise AccessError(
                f"{above} is a link that a user made, so root changes no permissions behind it. "
                "Remove the link, or name the realm by its real path."
            )
