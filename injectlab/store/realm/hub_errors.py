"""What users are told when a hub's record cannot be used."""

import errno

from injectlab.errors import AccessError, InjectlabError, StorageError, UnreachableError
from injectlab.store.access.hub_access import HubAccess
from injectlab.store.backends.base import request_failure
from injectlab.store.log import codec
from injectlab.store.realm.names import name_taken, not_open, package_in

_NOT_A_FILE = (errno.ELOOP, errno.ENXIO, errno.EISDIR, errno.ENAMETOOLONG)


def hub_failure(hub: str, access: HubAccess | None, error: OSError) -> InjectlabError:
    """Explain an error of the hub at this location."""
    if isinstance(error, PermissionError):
        return _access_error(hub, access, error.filename2 or error.filename)
    if error.errno in _NOT_A_FILE:
        return codec.damaged(error.filename, "it is not a file")
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return UnreachableError(
            f"The disk of the hub {hub} is full. Free some space, for example with %gc."
        )
    return request_failure(hub, error)


def forgery_error(where: str, writer: str) -> StorageError:
    return StorageError(
        f"{where} was written by {writer} but claims to be another's, so it is not used. Ask "
        f"{writer} or the administrator to remove it."
    )


def _access_error(hub: str, access: HubAccess | None, path: str | None) -> AccessError:
    folder, _, rest = str(path).removeprefix(f"{hub}/").partition("/")
    if not (access and folder in ("packages", "scripts") and rest):
        return AccessError(f"You may not use {path or hub}. Ask its owner for access.")
    entry = rest.partition("/")[0]
    name, owner = package_in(entry), access.owner_name(f"{folder}/{entry}")
    return not_open(name, owner) if folder == "packages" else name_taken("script", name, owner)
