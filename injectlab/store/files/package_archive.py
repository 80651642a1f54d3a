"""Package files: a zip of one version's definitions and, if asked for, its data."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import polars as pl

from injectlab import wording
from injectlab.errors import InputError, NotFoundError
from injectlab.progress import progress
from injectlab.store.files.datafiles import DataFolder, hash_file, scan_files
from injectlab.store.log import codec
from injectlab.store.records.base import (
    DataFile,
    ProjectRef,
    Record,
    data_file_name,
    new_file_id,
)
from injectlab.store.records.packages import Deprecation, PackageInfo, Version
from injectlab.store.records.tables import Description

MANIFEST = "package.json"
README = "README.md"
MAX_MANIFEST_BYTES = 32 * 10**6
MAX_BYTES = 10**12
MAX_EXPANSION = 200


class Manifest(Record, frozen=True):
    """What a package file says. Its texts are as they were when the file was written.

    Attributes:
        about: Descriptive metadata, by table id.
        info: What the package says of itself. Its README is an entry of its own, for people.
    """

    version: Version
    source: ProjectRef
    about: dict[str, Description] = {}  # noqa: RUF012 - msgspec copies an empty default.
    has_data: bool = False
    info: PackageInfo = PackageInfo()
    deprecation: Deprecation | None = None


def write_archive(
    target: BinaryIO, manifest: Manifest, readme: str | None, paths: Mapping[DataFile, str]
) -> None:
    total = sum(file.size for file in paths)
    with (
        zipfile.ZipFile(target, "w") as archive,
        progress("Packing", unit="B", total=total) as tick,
    ):
        archive.writestr(MANIFEST, codec.seal(manifest))
        if readme:
            archive.writestr(README, readme)
        for file, path in paths.items():
            archive.write(path, _entry(file))
            tick(file.size)


def read_manifest(path: Path) -> Manifest:
    """The definitions in a package file. The whole file is vetted first."""
    with _open_archive(path) as archive:
        return codec.unseal(archive.read(MANIFEST), Manifest, f"{MANIFEST} in {path}")


def unpack_file(path: Path, file: DataFile, folder: DataFolder) -> DataFile | None:
    """Copy one data file into a project. None if it is missing from the archive, or damaged."""
    file_id, whole = new_file_id(is_parquet=file.is_parquet), False
    target = folder.path(file_id)
    try:
        with _open_archive(path) as archive, suppress(KeyError, zipfile.BadZipFile, zlib.error):
            if (entry := archive.getinfo(_entry(file))).file_size == file.size:
                with archive.open(entry) as source, open(target, "xb") as copy:
                    shutil.copyfileobj(source, copy, 2**20)
                if hash_file(target) == file.hash:
                    sealed = folder.seal(file_id, _count_rows(target) if file.is_parquet else 0)
                    whole = sealed.rows == file.rows
        return sealed if whole else None
    finally:
        if not whole:
            folder.discard([file_id])


def _count_rows(path: str) -> int:
    return int(scan_files([path]).select(pl.len()).collect().item())


def _entry(file: DataFile) -> str:
    return f"data/{data_file_name(file.id)}"


@contextmanager
def _open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    if not path.is_file():
        raise NotFoundError(f'No package file "{path}". Check the path.')
    try:
        with zipfile.ZipFile(path) as archive:
            if fault := _find_danger(archive.infolist(), os.path.getsize(path)):
                raise InputError(f'The package file "{path}" is refused: {fault}.')
            yield archive
    except (zipfile.BadZipFile, zlib.error, KeyError, NotImplementedError, RuntimeError) as error:
        raise InputError(
            f'"{path}" is not a whole package file: {error}. Ask for it again.'
        ) from None


def _find_danger(entries: list[zipfile.ZipInfo], packed: int) -> str | None:
    """Why the archive is unsafe, if it is. zipfile never reads past the declared sizes."""
    for entry in entries:
        name = PurePosixPath(entry.filename.replace("\\", "/"))
        if name.is_absolute() or ".." in name.parts or ":" in entry.filename:
            return f"its entry {entry.filename!r:.100} would escape the archive"
        if entry.filename == MANIFEST and entry.file_size > MAX_MANIFEST_BYTES:
            return f"its definitions are past the limit of {wording.size(MAX_MANIFEST_BYTES)}"
    limit = min(MAX_BYTES, MAX_EXPANSION * packed)
    if (total := sum(entry.file_size for entry in entries)) > limit:
        return (
            f"it unpacks to {wording.size(total)}, past the limit of {MAX_EXPANSION} times its "
            f"own size or {wording.size(MAX_BYTES)}"
        )
    return None
