"""Telling a pattern from a path, and making either absolute."""

import glob
from pathlib import Path

from injectlab.readers.files import local_path


def is_pattern(location: str, folder: str = "") -> bool:
    """Whether it has wildcards. A name that exists is never taken as a pattern."""
    has_wildcards = "://" not in location and glob.escape(location) != location
    return has_wildcards and not Path(folder, local_path(location)).exists()


def absolute_location(location: str, folder: str) -> str:
    """A path or a pattern as seen from `folder`. A URI is returned as it is."""
    if "://" in location or not location:
        return location
    start = glob.escape(folder) if is_pattern(location, folder) else folder
    return str(Path(start, local_path(location))) + "/" * location.endswith("/")
