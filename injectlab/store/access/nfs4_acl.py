"""NFSv4 access control lists, which a Linux client shows as an extended attribute.

The attribute holds the protocol's own encoding: RFC 8881, section 6.2.1.
"""

import errno
import os
import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from injectlab.store.access.users import OTHERS, Party, find_party, group, user

ATTRIBUTE = "system.nfs4_acl"

_COUNT, _ENTRY = struct.Struct(">I"), struct.Struct(">IIII")
_ALLOW, _DENY = 0, 1
_INHERITED_BY_ALL, _INHERIT_ONLY, _IS_GROUP = 0x1 | 0x2, 0x8, 0x40
_READ, _WRITE, _APPEND, _EXECUTE, _DELETE_CHILD = 0x1, 0x2, 0x4, 0x20, 0x40
_ANYONES = 0x80 | 0x20000 | 0x100000  # Read attributes, read the ACL, synchronize.
_OWNERS = 0x100 | 0x40000  # Write attributes, write the ACL.
_OWNER, _GROUP, _EVERYONE = "OWNER@", "GROUP@", "EVERYONE@"

_UNKNOWN = user(2**32 - 1)
"""Stands for a name that this host does not know. No expected rights include it."""


class Entry(NamedTuple):
    type: int
    flags: int
    mask: int
    who: str


def load(file: str | int) -> list[Entry] | None:
    """A file's entries, or None if its file system has no NFSv4 ACLs."""
    if not hasattr(os, "getxattr"):
        return None
    try:
        return list(_decode(os.getxattr(file, ATTRIBUTE)))
    except OSError as error:
        if error.errno not in (errno.ENODATA, errno.EOPNOTSUPP):
            raise
    return None


def granted(entries: list[Entry], status: os.stat_result) -> dict[Party, int]:
    """The read, write and execute bits of each party. The first entry to name a right decides."""
    allowed: dict[Party, int] = defaultdict(int)
    denied: dict[Party, int] = defaultdict(int)
    for entry in entries:
        if entry.type in (_ALLOW, _DENY) and not entry.flags & _INHERIT_ONLY:
            party, bits = _party(entry, status), _bits(entry.mask)
            if entry.type == _ALLOW:
                allowed[party] |= bits & ~denied[party]
            else:
                denied[party] |= bits
    return dict(allowed)


def opens_new_files(entries: list[Entry]) -> bool:
    """Whether a folder with these entries gives what is made in it to anyone but its owner."""
    return any(
        entry.type == _ALLOW and entry.flags & _INHERITED_BY_ALL and _bits(entry.mask)
        for entry in entries
        if entry.who != _OWNER
    )


def write(
    descriptor: int, present: list[Entry], mode: int, named: Mapping[Party, int], *, is_folder: bool
) -> None:
    """Replace the `present` entries with those for `mode` and the `named` users and groups."""

    def allow(who: str, bits: int, flags: int = 0) -> Entry:
        writing = _WRITE | _APPEND | (_DELETE_CHILD if is_folder else 0)
        rights = {4: _READ, 2: writing, 1: _EXECUTE}
        mask = sum(rights[bit] for bit in rights if bits & bit)
        return Entry(_ALLOW, flags, mask | _ANYONES | (_OWNERS if who == _OWNER else 0), who)

    entries = [allow(_OWNER, mode >> 6 & 7)]
    for party, bits in sorted(named.items()):
        entries.append(allow(str(party.id), bits, _IS_GROUP if party.kind == "group" else 0))
    entries += [allow(_GROUP, mode >> 3 & 7, _IS_GROUP), allow(_EVERYONE, mode & 7)]
    if opens_new_files(present):  # Linux's server keeps inheritable entries unless given others.
        entries.append(allow(_OWNER, 7, _INHERITED_BY_ALL | _INHERIT_ONLY))
    os.setxattr(descriptor, ATTRIBUTE, _COUNT.pack(len(entries)) + b"".join(map(_encode, entries)))


def _party(entry: Entry, status: os.stat_result) -> Party:
    special = {_OWNER: user(status.st_uid), _GROUP: group(status.st_gid), _EVERYONE: OTHERS}
    if entry.who in special:
        return special[entry.who]
    kind, prefix = ("group", "@") if entry.flags & _IS_GROUP else ("user", "")
    party = find_party(prefix + entry.who.rsplit("@", 1)[0])  # An id, or name@domain.
    return party if party and party.kind == kind else _UNKNOWN


def _bits(mask: int) -> int:
    return sum(bit for bit, rights in ((4, _READ), (2, _WRITE), (1, _EXECUTE)) if mask & rights)


def _encode(entry: Entry) -> bytes:
    who = entry.who.encode()
    return _ENTRY.pack(entry.type, entry.flags, entry.mask, len(who)) + who + bytes(-len(who) % 4)


def _decode(data: bytes) -> Iterator[Entry]:
    offset = _COUNT.size
    for _ in range(_COUNT.unpack_from(data)[0] if data else 0):
        type_, flags, mask, length = _ENTRY.unpack_from(data, offset)
        offset += _ENTRY.size
        yield Entry(type_, flags, mask, os.fsdecode(data[offset : offset + length]))
        offset += length + -length % 4
