"""Files of any format that a project holds beside its tables. They are never parsed."""

from pathlib import Path

import polars as pl

from injectlab.errors import RefusedError
from injectlab.results import listing
from injectlab.store.files.attached import named_link
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.packages import AttachedFile
from injectlab.tables.last_use import note_use
from injectlab.tables.scan import FileFinder


def attached_file(project: OpenProject, /, name: str) -> Path:
    """Get a path from which to read an attached file: your own, or an injected one as pinned.

    Args:
        name: The attached file.

    Returns:
        A read-only local path that ends in the file's name and suffix.

    Raises:
        NotFoundError: There is no such file, or its source has deleted it.
        StorageError: It is missing or damaged.
    """
    attached = project.state().require(AttachedFile, name)
    path = path_to_read(FileFinder(project.realm, attached, project.ref), attached)
    note_use(project, attached)
    return path


def attached_files(project: OpenProject, /) -> pl.DataFrame:
    """List the project's attached files, both its own and those that packages brought.

    Returns:
        One row per file, with its suffix, size, xxh3-128 hash, origin, package and version.
    """
    return file_listing(project.state().all(AttachedFile))


def file_listing(files: list[AttachedFile]) -> pl.DataFrame:
    def row(file: AttachedFile) -> tuple[object, ...]:
        ref = file.package
        origin = ("injected", ref.name, ref.version) if ref else ("local", None, None)
        return file.name, file.suffix, file.data.size, file.data.hash, *origin

    return listing(
        map(row, files),
        {
            **dict.fromkeys(["name", "suffix"], pl.String),
            "bytes": pl.Int64,
            **dict.fromkeys(["hash", "origin", "package"], pl.String),
            "version": pl.Int64,
        },
    )


def path_to_read(finder: FileFinder, attached: AttachedFile) -> Path:
    stored = finder.local_path(attached.data)
    return named_link(stored, attached.name.removesuffix(attached.suffix), attached.suffix)


def refuse_injected(attached: AttachedFile) -> None:
    if ref := attached.package:
        raise RefusedError(
            f'File "{attached.name}" was injected from {ref}, so it is not yours to change. To '
            f"leave it out, %inject {ref.name} again with the files that you want."
        )
