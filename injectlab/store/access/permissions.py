"""Who may use a file or a folder, as the operating system enforces it.

Mode bits are used where they are enough, and an ACL otherwise. The umask is ignored.
"""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from injectlab.store.access import acl
from injectlab.store.access.users import (
    EVERYONE,
    NOBODY,
    OTHERS,
    People,
    covers,
    group,
    user,
)
from injectlab.store.backends import nfs
from injectlab.store.backends.flushing import flush
from injectlab.store.records.base import new_id


class Owners(NamedTuple):
    """The user whose project or package it is, and the group that works on it, if any."""

    uid: int
    gid: int | None = None

    @classmethod
    def of(cls, folder: os.stat_result) -> "Owners":
        """A folder is a group's if it is setgid and the group's to write, but is not sticky."""
        marks = stat.S_ISGID | stat.S_IWGRP
        is_groups = folder.st_mode & (marks | stat.S_ISVTX) == marks
        return cls(folder.st_uid, folder.st_gid if is_groups else None)

    @property
    def team(self) -> People:
        return NOBODY if self.gid is None else frozenset({group(self.gid)})

    @property
    def people(self) -> People:
        return self.team | {user(self.uid)}


@dataclass(frozen=True)
class Rights:
    """What others may do. The `owners` can always read a file, and do anything in a folder.

    Attributes:
        read: Who may read a file, or list a folder.
        write: Who may add to a folder and, unless it is `sticky`, remove what others added.
        enter: Who may access a path inside a folder, if they know its name.
    """

    owners: Owners
    read: People = NOBODY
    write: People = NOBODY
    enter: People = NOBODY
    sticky: bool = False


Expected = tuple[str, Rights]
"""A path, and the rights that it must have if it exists."""


def permit(path: str, rights: Rights) -> None:
    """Give a file or a folder exactly these rights. Root also hands it to its owner."""
    with open_descriptor(path) as descriptor:
        status = os.fstat(descriptor)
        if os.geteuid() in (0, status.st_uid):
            return set_rights(descriptor, rights)
        if not differs(path, rights):
            return None
        if not stat.S_ISREG(status.st_mode):
            raise PermissionError(errno.EPERM, os.strerror(errno.EPERM), path)
    # Only its owner can change a file's rights, but a colleague can put a copy in its place.
    with staged_beside(path) as copy:
        shutil.copyfile(path, copy)
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
        with open_descriptor(copy) as descriptor:
            os.fchmod(descriptor, status.st_mode & stat.S_IRWXU)
            set_rights(descriptor, rights)
            flush(descriptor)
        return os.replace(copy, path)


def set_rights(descriptor: int, rights: Rights) -> None:
    """As `permit`, for an open file or folder of the caller's own."""
    status = os.fstat(descriptor)
    is_folder = stat.S_ISDIR(status.st_mode)
    if os.geteuid() == 0 and status.st_uid != rights.owners.uid:
        os.fchown(descriptor, rights.owners.uid, -1)
        status = os.fstat(descriptor)
    bits = _wanted_bits(rights, status)
    others = bits.pop(OTHERS)
    mode = (stat.S_IRWXU if is_folder else status.st_mode & stat.S_IRWXU) | others
    mode |= stat.S_ISVTX if rights.sticky else 0

    groups = [party.id for party in bits if party.kind == "group"]
    if len(bits) == len(groups) <= 1 and all(_take_group(descriptor, gid) for gid in groups):
        mode |= stat.S_ISGID if is_folder and groups == [rights.owners.gid] else 0
        acl.write(descriptor, status, mode | max(bits.values(), default=others) << 3, {})
    else:
        acl.write(descriptor, status, mode | others << 3, bits)


def differs(path: str, rights: Rights) -> bool:
    """Whether the file or folder has other rights than these, or a stranger owns it."""
    status = nfs.lstat(path)
    return (
        _actual_bits(path, status) != _wanted_bits(rights, status)
        or bool(status.st_mode & stat.S_ISVTX) != rights.sticky
        or not covers(rights.owners.people, user(status.st_uid))
        or (stat.S_ISDIR(status.st_mode) and acl.opens_new_files(path))
    )


def readers(path: str) -> People:
    """Who may read a file, its owner included. One need not be among them to ask."""
    status = nfs.lstat(path)
    found = {party for party, bits in _actual_bits(path, status).items() if bits & 4}
    return EVERYONE if OTHERS in found else frozenset({*found, user(status.st_uid)})


def may_enter(folder: str, uid: int) -> bool:
    """Whether that user may access paths inside the folder."""
    status = nfs.stat(folder)
    if status.st_uid == uid:
        return bool(status.st_mode & stat.S_IXUSR)
    passers = frozenset(party for party, bits in _actual_bits(folder, status).items() if bits & 1)
    return covers(passers, user(uid))


def can_enforce(folder: str, read: People) -> bool:
    """Test, with a temporary file, whether the folder can limit reading to these people."""
    with staged_beside(f"{folder}/") as probe:
        os.close(os.open(probe, os.O_CREAT | os.O_EXCL, 0o600))
        rights = Rights(Owners(os.geteuid()), read)
        try:
            permit(probe, rights)
        except OSError as error:
            if error.errno in (errno.EPERM, *acl.UNSUPPORTED):
                return False
            raise
        return not differs(probe, rights)


def folder_owner(path: str) -> int | None:
    """The uid that owns the folder at `path`. None if nothing, a file or a link is there."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if stat.S_ISDIR((status := nfs.lstat(path)).st_mode):
            return status.st_uid
    return None


@contextmanager
def staged_beside(path: str) -> Iterator[str]:
    """Yield a hidden temporary path in the same folder, and remove any file left there."""
    staged = f"{os.path.dirname(path)}/.{new_id()}"
    try:
        yield staged
    finally:
        with suppress(FileNotFoundError):
            os.unlink(staged)


@contextmanager
def open_descriptor(path: str) -> Iterator[int]:
    """Open a path for reading, without following a link or blocking on a pipe."""
    descriptor = nfs.open_uncached(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _wanted_bits(rights: Rights, status: os.stat_result) -> acl.Bits:
    owners = rights.owners.team
    if stat.S_ISDIR(status.st_mode):
        grants = [(rights.enter, 1), (rights.read, 5), (rights.write | owners, 7)]
    else:
        grants = [(rights.read | owners, 4)]
    return _normalize({party: bits for people, bits in grants for party in people}, status)


def _actual_bits(path: str, status: os.stat_result) -> acl.Bits:
    return _normalize(acl.read(path, status), status)


def _normalize(bits: acl.Bits, status: os.stat_result) -> acl.Bits:
    """Drop the entries that add nothing, so that equal rights compare equal."""
    others = bits.get(OTHERS, 0)
    named = {party: own | others for party, own in bits.items() if own & ~others}
    named.pop(user(status.st_uid), None)
    return {**named, OTHERS: others}


def _take_group(descriptor: int, gid: int) -> bool:
    """Give the file to a group. Return False if the caller is not a member."""
    with suppress(PermissionError):
        os.fchown(descriptor, -1, gid)
        return True
    return False
