"""Who is calling."""

import os
import pwd
import re
from urllib.parse import quote

from injectlab.errors import InputError


def current_user() -> str:
    """The JupyterHub user, or else the Unix user, in a form that can name a folder."""
    return quote(os.environ.get("JUPYTERHUB_USER") or _unix_user(), safe="@+").lstrip(".")


def _unix_user() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:  # Containers often run under a uid that has no name.
        return str(os.geteuid())


def check_user_name(user: str, project: str) -> str:
    """Return the owner in a name such as `alice/hw1`, or refuse the name."""
    if not re.fullmatch(r"(?!\.)[\w.@+%~-]{1,200}", user, re.ASCII):
        raise InputError(f"{project!r} cannot name a project. Write it as name or as owner/name.")
    return user
