"""What some tests need from the machine. They skip without it, except in CI, where they fail."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def lacking(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name, *folders):
    """The path of a system program, from PATH or one of `folders`."""
    search = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    return shutil.which(name, path=search) or lacking(f"{name} is not installed")


def public_data(name):
    """A folder of third-party test data, which is kept outside this repository."""
    folder = Path(os.environ.get("INJECTLAB_TEST_DATA", ROOT.parent / "shared" / "data")) / name
    if not folder.exists():
        lacking(f"third-party test data is absent: set INJECTLAB_TEST_DATA ({name})")
    return folder
