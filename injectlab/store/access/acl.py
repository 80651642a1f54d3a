"""Reading and writing access control lists: POSIX ones, or NFSv4 ones on such a mount."""

import errno
import os
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager

from injectlab.store.access import nfs4_acl
from injectlab.store.access.users import OTHERS, Party, group, user

_ACCESS, _DEFAULT = "system.posix_acl_access", "system.posix_acl_default"

UNSUPPORTED = (errno.EOPNOTSUPP, errno.EINVAL, errno.E2BIG)
"""The errors of a file system that has no ACLs, or cannot hold one this long."""

Bits = dict[Party, int]
"""The read, write and execute bits of each user or group."""

# The attribute's layout, from Linux's uapi/linux/posix_acl.h and posix_acl_xattr.h.
_HEADER, _ENTRY = struct.pack("<I", 2), struct.Struct("<HHI")
_OWNER, _USER, _OWNING_GROUP, _GROUP, _MASK, _OTHER = 1, 2, 4, 8, 16, 32
_NO_ID = 2**32 - 1


def read(path: str, status: os.stat_result) -> Bits:
    """What everyone but the owner may do, according to the mode bits and the ACL, if any."""
    if entries := nfs4_acl.load(path):
        return nfs4_acl.granted(entries, status)
    mask, others = status.st_mode >> 3 & 7, status.st_mode & 7
    bits = {group(status.st_gid): mask, OTHERS: others}
    with _ignore_missing_acl():
        for tag, allowed, id_ in _ENTRY.iter_unpack(os.getxattr(path, _ACCESS)[len(_HEADER) :]):
            if tag == _OWNING_GROUP:
                bits[group(status.st_gid)] = allowed & mask
            elif tag in (_USER, _GROUP):
                bits[user(id_) if tag == _USER else group(id_)] = allowed & mask
    return bits


def opens_new_files(folder: str) -> bool:
    """Whether new files inherit readers. A POSIX ACL cannot open a file of mode 600."""
    return nfs4_acl.opens_new_files(nfs4_acl.load(folder) or [])


def write(descriptor: int, status: os.stat_result, mode: int, named: Bits) -> None:
    """Give an open file or folder the rights of `mode` and `named`, and no inherited ones.

    With `named` parties, the only special bit of `mode` that is set is the sticky one.
    """
    is_folder = stat.S_ISDIR(status.st_mode)
    if named and mode & stat.S_ISVTX:
        os.fchmod(descriptor, stat.S_IMODE(status.st_mode) | stat.S_ISVTX)
    if (present := nfs4_acl.load(descriptor)) is not None:
        nfs4_acl.write(descriptor, present, mode, named, is_folder=is_folder)
        if not named:
            os.fchmod(descriptor, mode)
        return
    if named:
        _write_posix(descriptor, mode >> 6 & 7, named, mode & 7)
    else:
        os.fchmod(descriptor, mode)
        _remove_posix(descriptor, _ACCESS)
    if is_folder:
        _remove_posix(descriptor, _DEFAULT)


def _write_posix(descriptor: int, owner: int, named: Bits, others: int) -> None:
    if not hasattr(os, "setxattr"):
        raise OSError(errno.EOPNOTSUPP, "this system has no POSIX ACLs")
    entries = [(_USER if p.kind == "user" else _GROUP, p.id, bits) for p, bits in named.items()]
    fixed = {_OWNER: owner, _OWNING_GROUP: others, _MASK: max(named.values()), _OTHER: others}
    entries += [(tag, _NO_ID, bits) for tag, bits in fixed.items()]
    packed = b"".join(_ENTRY.pack(tag, bits, id_) for tag, id_, bits in sorted(entries))
    os.setxattr(descriptor, _ACCESS, _HEADER + packed)


def _remove_posix(descriptor: int, name: str) -> None:
    with _ignore_missing_acl():
        os.removexattr(descriptor, name)


@contextmanager
def _ignore_missing_acl() -> Iterator[None]:
    try:
        yield
    except AttributeError:  # Python has extended attributes only on Linux.
        pass
    except OSError as error:
        if error.errno not in (errno.ENODATA, errno.EOPNOTSUPP):
            raise
