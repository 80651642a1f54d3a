"""Storing a copy of a file of any format in a project."""

import re
import stat
from pathlib import Path

from injectlab.arguments import FilePath
from injectlab.errors import InputError, NotFoundError
from injectlab.readers.files import local_path, without_compression
from injectlab.results import Outcome
from injectlab.store.files.attached import copy_into
from injectlab.store.files.datafiles import find_damage, hash_file
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.names import check_new_name
from injectlab.store.records.base import DataFile, new_id
from injectlab.store.records.packages import SUFFIX, AttachedFile
from injectlab.tables.attached_files import refuse_injected
from injectlab.wording import size


def attach_file(project: OpenProject, /, name: str, path: FilePath) -> Outcome:
    """Store a copy of a file, such as a model or a codebook, so that packages can carry it.

    `create_package` publishes it if you name it in `files`. Attaching the same content again
    changes nothing. Other content replaces it, and makes its packages outdated.

    Args:
        name: What the project and its consumers call it.
        path: A local file of any format.

    Returns:
        A summary with the file's size.

    Raises:
        NotFoundError: There is no file at `path`.
        InputError: `name` is not valid, or `path` is not a regular file or is being written to.
        RefusedError: A package brought a file of that name.

    Examples:
        >>> _ = pl.DataFrame({"code": [1], "means": ["cash"]}).write_csv("codes.csv")
        >>> retail.attach_file("codebook", "codes.csv").summary
        'Attached "codebook" (18 B).'
        >>> retail.create_package("retail_core", files=["codebook"]).file("codebook").name
        'codebook.csv'
    """
    source = local_path(path)

    def edit(draft: Draft) -> Outcome:
        check_new_name(AttachedFile.kind, name, draft.names(AttachedFile))
        if old := draft.get(AttachedFile, name):
            refuse_injected(old)
        data = draft.once(("attached", source, name, _stamp(source)), lambda: store(draft, old))
        new = AttachedFile(name, old.id if old else new_id(), data, _suffix(source))
        draft.put(new)
        verb = "Attached" if old is None else "Kept" if old == new else "Replaced"
        return Outcome(f'{verb} "{name}" ({size(data.size)}).')

    def store(draft: Draft, old: AttachedFile | None) -> DataFile:
        if old and _holds(project, old.data, source):
            return old.data
        before = _stamp(source)
        (data,) = draft.adopt((copy_into(project.data, source),))
        if _stamp(source) != before:
            raise InputError(f'"{source}" changed while it was read. Attach it once it is whole.')
        return data

    return project.change(edit)


def _stamp(path: Path) -> tuple[int, int]:
    """A file's size and time stamp. Refuses a folder or a pipe."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise NotFoundError(f'No file "{path}". Check the path, which must be local.') from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f'"{path}" is not a regular file. To attach a folder, zip it first.')
    return status.st_size, status.st_mtime_ns


def _holds(project: OpenProject, data: DataFile, source: Path) -> bool:
    """Whether a stored file is sound, and has the bytes of `source`."""
    is_same = source.stat().st_size == data.size and hash_file(source) == data.hash
    return is_same and not find_damage(project.data.path(data.id), data, deep=True)


def _suffix(path: Path) -> str:
    """`.csv`, or `.csv.gz` for a compressed file."""
    inner = without_compression(path)
    suffix = path.suffix if inner == path else inner.suffix + path.suffix
    return suffix if re.match(SUFFIX, suffix) else ""
