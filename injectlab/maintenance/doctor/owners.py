"""Whether the owners of a realm's projects can reach them. Root can even where they cannot."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from injectlab.maintenance.doctor.checks import Symptom
from injectlab.store.access import repair_permissions
from injectlab.store.access.permissions import Owners, Rights, folder_owner, may_enter
from injectlab.store.access.users import EVERYONE, covers, name_of, uid_of, user
from injectlab.store.realm.realm_store import RealmStore


def misowned_homes(realm: RealmStore) -> Iterator[Symptom]:
    """Folders of projects that belong to another account, as after `cp -r` by root.

    A project's rights go by the owner of that folder, so this comes before their check.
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
                yield Symptom(problem, f"As root, run: chown -R {owner}: {realm.root}")
        elif realm.homes.find(owner):
            rights = Rights(Owners(uid), enter=EVERYONE)
            yield Symptom(problem, partial(repair_permissions.repair_rights, [(home, rights)]))
        elif any(Path(home).glob("*/log")):  # Anyone can make a folder of this name.
            yield Symptom(problem, f"If they are theirs, run as root: chown -R {owner}: {home}")


def locked_out(realm: RealmStore, owners: Iterable[str]) -> Iterator[Symptom]:
    """Owners who cannot get as far as the realm's folder, or into it."""
    above = Path(realm.root).resolve().parents
    for owner in sorted(set(owners)):
        uid = uid_of(owner)
        if not uid or folder_owner(realm.homes.path(owner)) != uid:
            continue
        problem = f"{owner} cannot open their projects"
        if closed := [folder for folder in above if not may_enter(os.fspath(folder), uid)]:
            step = "Let them pass through that folder, or move the realm."
            yield Symptom(f"{problem}: {closed[-1]} is closed to them.", step)
        elif realm.record.group and uid != realm.admin and not covers(realm.members, user(uid)):
            step = "Add them to it, or give their projects to others with %transfer_project."
            yield Symptom(f'{problem}: they are not in the group "{realm.record.group}".', step)
