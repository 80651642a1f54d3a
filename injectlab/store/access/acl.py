"""Reading and writing POSIX access control lists, which Linux keeps in extended attributes."""

import errno
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager

from injectlab.store.access.users import OTHERS, Party, group, user

ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"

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
    mask, others = status.st_mode >> 3 & 7, status.st_mode & 7
    bits = {group(status.st_gid): mask, OTHERS: others}
    with _ignore_missing_acl():
        for tag, allowed, id_ in _ENTRY.iter_unpack(os.getxattr(path, ACCESS)[len(_HEADER) :]):
            if tag == _OWNING_GROUP:
                bits[group(status.st_gid)] = allowed & mask
            elif tag in (_USER, _GROUP):
                bits[user(id_) if tag == _USER else group(id_)] = allowed & mask
    return bits


def write(descriptor: int, owner: int, named: Bits, others: int) -> None:
    """Replace an open file's ACL. Its owning group gets the same bits as `others`."""
    if not hasattr(os, "setxattr"):
        raise OSError(errno.EOPNOTSUPP, "this system has no POSIX ACLs")
    entries = [(_USER if p.kind == "user" else _GROUP, p.id, bits) for p, bits in named.items()]
    fixed = {_OWNER: owner, _OWNING_GROUP: others, _MASK: max(named.values()), _OTHER: others}
    entries += [(tag, _NO_ID, bits) for tag, bits in fixed.items()]
    packed = b"".join(_ENTRY.pack(tag, bits, id_) for tag, id_, bits in sorted(entries))
    os.setxattr(descriptor, ACCESS, _HEADER + packed)


def remove(descriptor: int, name: str) -> None:
    """Remove the `ACCESS` or the `DEFAULT` ACL, if there is one."""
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
