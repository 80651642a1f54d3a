"""Who is calling, and which Unix users and groups a name stands for."""

import grp
import os
import pwd
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from injectlab.errors import InputError


class Party(NamedTuple):
    """A uid, a gid, or all users. The hub service's users and groups have a `name`, and no id."""

    kind: Literal["user", "group", "others"]
    id: int = 0
    name: str = ""


People = frozenset[Party]

OTHERS = Party("others")
EVERYONE: People = frozenset({OTHERS})
NOBODY: People = frozenset()

_UNKNOWN = (KeyError, ValueError, OverflowError)


def user(uid: int) -> Party:
    return Party("user", uid)


def group(gid: int) -> Party:
    return Party("group", gid)


def current_user(*, shared: bool = False) -> str:
    """The JupyterHub user, or else the Unix user, in a form that can name a folder.

    Anyone can set a variable, so in a `shared` realm it cannot name another's account.
    """
    account, name = name_of(user(os.geteuid())), os.environ.get("JUPYTERHUB_USER")
    if name and shared and os.geteuid() != 0:
        is_anothers = uid_of(name) not in (None, os.geteuid())
        if is_anothers or account == f"jupyter-{name}":  # The Littlest JupyterHub's accounts.
            name = None
    return as_owner(name or account)


def as_owner(name: str) -> str:
    """A user's name in the form that records and folders have."""
    return quote(name, safe="@+").lstrip(".")


def uid_of(name: str) -> int | None:
    """The uid of the account that an owner's name stands for, if there is one."""
    with suppress(*_UNKNOWN):
        return pwd.getpwnam(unquote(name)).pw_uid
    return None


def gid_of(name: str) -> int | None:
    with suppress(*_UNKNOWN):
        return grp.getgrnam(name).gr_gid
    return None


def find_party(name: str) -> Party | None:
    """`@name` is a group. A bare name is a user or, failing that, a group. Ids serve as names."""
    bare = name.removeprefix("@")
    number = int(bare) if re.fullmatch(r"[0-9]{1,9}", bare) else None
    if bare == name and (uid := uid_of(name) if number is None else number) is not None:
        return user(uid)
    gid = gid_of(bare) if number is None else number
    return None if gid is None else group(gid)


def name_of(party: Party) -> str:
    """The name that `find_party` takes. Containers often run under a uid that has none."""
    if party.name:
        return party.name
    with suppress(*_UNKNOWN):
        if party.kind == "user":
            return pwd.getpwuid(party.id).pw_name
        return f"@{grp.getgrgid(party.id).gr_name}"
    return str(party.id) if party.kind == "user" else f"@{party.id}"


def named(names: Iterable[str]) -> People:
    """The users and groups with these names. Names that no longer exist are skipped."""
    return frozenset(filter(None, map(find_party, names)))


def unix_groups(party: Party) -> People:
    with suppress(*_UNKNOWN):
        account = pwd.getpwuid(party.id)
        return frozenset(map(group, os.getgrouplist(account.pw_name, account.pw_gid)))
    return NOBODY


def covers(
    people: People, party: Party, groups_of: Callable[[Party], People] = unix_groups
) -> bool:
    """Whether the party is among the people. A list of users never covers a group."""
    if OTHERS in people or party in people:
        return True
    may_be_member = party.kind == "user" and any(other.kind == "group" for other in people)
    return may_be_member and not people.isdisjoint(groups_of(party))


def check_user_name(user: str, project: str) -> str:
    """Return the owner in a name such as `alice/hw1`, or refuse the name."""
    if not re.fullmatch(r"(?!\.)[\w.@+%~-]{1,200}", user, re.ASCII):
        raise InputError(f"{project!r} cannot name a project. Write it as name or as owner/name.")
    return user
