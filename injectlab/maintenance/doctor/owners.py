"""Checking that owners can open their projects, which root would not otherwise notice."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from injectlab.maintenance.doctor.checks import Problem
from injectlab.store.access import repair_permissions
from injectlab.store.access.permissions import Owners, Rights, folder_owner, may_enter
from injectlab.store.access.users import EVERYONE, covers, name_of, uid_of, user
from injectlab.store.realm.realm_store import RealmStore


def misowned_homes(realm: RealmStore) -> Iterator[Problem]:
    """Find users' project folders that belong to another account, as after `cp -r` by root.

    A project's permissions depend on the owner of that folder, so this check runs before theirs.
    """
    for owner in realm.folder.names("projects"):
        home = realm.homes.find(owner) or realm.folder.describe(f"projects/{owner}")
        uid, present = uid_of(owner), folder_owner(home)
        if uid is None or present is None or present == uid:
            continue
        problem = f"{owner} cannot open their projects: {home} belongs to {name_of(user(present))}."
        if not realm.record.shared:
            # Users of a JupyterHub may work in one account's private realm under other names.
            if present == 0 and owner != realm.user:
                yield Problem(problem, f"As root, run: chown -R {owner}: {realm.root}")
        elif realm.homes.find(owner):
            rights = Rights(Owners(uid), enter=EVERYONE)
            yield Problem(problem, partial(repair_permissions.repair_rights, [(home, rights)]))
        elif any(Path(home).glob("*/log")):  # Anyone can make a folder of this name.
            yield Problem(problem, f"If they are theirs, run as root: chown -R {owner}: {home}")


def locked_out(realm: RealmStore, owners: Iterable[str]) -> Iterator[Problem]:
    """Find owners who cannot enter the realm's folder, or a folder above it."""
    above = Path(realm.root).resolve().parents
    for owner in sorted(set(owners)):
        uid = uid_of(owner)
        if not uid or folder_owner(realm.homes.path(owner)) != uid:
            continue
        problem = f"{owner} cannot open their projects"
        if closed := [folder for folder in above if not may_enter(os.fspath(folder), uid)]:
            step = "Let them pass through that folder, or move the realm."
            yield Problem(f"{problem}: {closed[-1]} is closed to them.", step)
        elif realm.record.group and uid != realm.admin and not covers(realm.members, user(uid)):
            step = "Add them to it, or give their projects to others with %transfer_project."
            yield Problem(f'{problem}: they are not in the group "{realm.record.group}".', step)
