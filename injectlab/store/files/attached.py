"""Storing a file of any format as a data file, and giving it its name back for a reader."""

import os
from contextlib import suppress
from pathlib import Path

from injectlab.errors import StorageError
from injectlab.progress import progress
from injectlab.store.backends.local import make_folder
from injectlab.store.files.cache import cache_folder
from injectlab.store.files.datafiles import DataFolder
from injectlab.store.records.base import DataFile, fingerprint, new_file_id

_BLOCK_BYTES = 2**20
_MAX_STEM_BYTES = 200  # With a suffix, a name must fit in 255.


def copy_into(folder: DataFolder, source: Path) -> DataFile:
    """Stream a file into a durable data file of no rows. A failure leaves none behind."""
    make_folder(folder.root)
    file_id = new_file_id(is_parquet=False)
    try:
        with (
            open(source, "rb") as original,
            open(os.open(folder.path(file_id), os.O_WRONLY | os.O_CREAT, 0o600), "wb") as copy,
            progress("Attaching", unit="B", total=os.path.getsize(source)) as advance,
        ):
            while block := original.read(_BLOCK_BYTES):
                advance(copy.write(block))
        return folder.seal(file_id, rows=0)
    except BaseException:
        folder.discard([file_id])
        raise


def named_link(target: str, stem: str, suffix: str) -> Path:
    """A symbolic link to a data file, for libraries that tell a format by its suffix.

    It is in the user's cache, and gives no access that the file's own permissions do not.
    """
    name = stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore") + suffix
    link = Path(cache_folder("links"), fingerprint(target), name)
    try:
        make_folder(str(link.parent))
        with suppress(FileExistsError):
            link.symlink_to(target)
        if not link.is_symlink():  # Someone has saved another file under this name.
            link.unlink()
            link.symlink_to(target)
    except OSError as error:
        raise StorageError(
            f"A link to the file cannot be made in {link.parent}: {error.strerror}. Set "
            "INJECTLAB_CACHE to a folder that you can write to."
        ) from error
    return link
