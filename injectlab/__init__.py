"""Share tables between projects: read-only, uncopied, pinned, known at both ends."""

from injectlab.discovery import (
    _jupyter_labextension_paths,
    _jupyter_server_extension_points,
    load_ipython_extension,
)
from injectlab.errors import (
    AccessError,
    InjectlabError,
    InputError,
    NotFoundError,
    RefusedError,
    StorageError,
    UnreachableError,
)
from injectlab.notices import Notice
from injectlab.project import Project
from injectlab.realm import Realm
from injectlab.results import Outcome
from injectlab.sharing.packages.package import Package

__all__ = [
    "AccessError",
    "InjectlabError",
    "InputError",
    "NotFoundError",
    "Notice",
    "Outcome",
    "Package",
    "Project",
    "Realm",
    "RefusedError",
    "StorageError",
    "UnreachableError",
    "_jupyter_labextension_paths",
    "_jupyter_server_extension_points",
    "load_ipython_extension",
]
