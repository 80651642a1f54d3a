"""Noticing that a file outside the store, such as a workbook, has changed."""

import os

from injectlab.store.backends import nfs
from injectlab.store.records.packages import FileStamp


def stamp_file(realm_root: str, path: str | os.PathLike[str]) -> FileStamp:
    """The file as it is now. One inside the realm's folder is found again if the realm moves."""
    absolute = os.path.abspath(os.path.expanduser(path))
    status = nfs.stat(absolute)
    return FileStamp(absolute.removeprefix(realm_root + os.sep), status.st_size, status.st_mtime_ns)


def stamped_path(realm_root: str, stamp: FileStamp) -> str:
    return os.path.join(realm_root, stamp.path)


def file_change(realm_root: str, stamp: FileStamp) -> str | None:
    """How the file differs from its stamp, if it does."""
    path = stamped_path(realm_root, stamp)
    try:
        status = nfs.stat(path)
    except FileNotFoundError:
        return f"the file is missing: {path}"
    except OSError as error:
        return f"the file cannot be read ({error.strerror}): {path}"
    if status.st_size != stamp.size:
        return f"the file has a new size: {status.st_size:,} bytes, was {stamp.size:,}"
    return "the file has a new time stamp" if status.st_mtime_ns != stamp.mtime_ns else None
