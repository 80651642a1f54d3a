"""What a user keeps about a project outside the realm, where no colleague can read or write it."""

import os
from pathlib import Path

from injectlab.errors import AccessError
from injectlab.store.backends.local import Folder
from injectlab.store.log.transactions import OpenProject


def private_folder(project: OpenProject, *, create: bool = False) -> Folder:
    """The caller's own folder for this project. It can be read whether or not it exists."""
    from platformdirs import user_state_path

    root = user_state_path("injectlab")
    if create:
        for folder in [*reversed(root.parents), root]:
            if not folder.is_dir():
                folder.mkdir(0o700, exist_ok=True)
    if root.exists() and ((status := root.stat()).st_uid != os.geteuid() or status.st_mode & 0o022):
        raise AccessError(
            f"Others can write to {root}, so what it holds is not trusted. Remove it, or set "
            "XDG_STATE_HOME to a folder of your own."
        )
    # A colleague can rewrite a group project's id, but cannot rename its folder.
    name = Path(project.store.folder.root).name
    return Folder(str(root / project.realm.user / project.ref.owner / name / project.ref.id))
