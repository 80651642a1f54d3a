"""Finding other projects' data files, and checking them before they are read."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from injectlab.errors import StorageError, UnreachableError
from injectlab.store.files import arrow_cache, datafiles
from injectlab.store.realm.homes import HomeFolders
from injectlab.store.realm.project_store import data_folder, holds_project
from injectlab.store.records.base import DataFile, ProjectRef, data_file_name

Homes = Mapping[str, ProjectRef]
"""The projects that some files belong to, by project id."""


class CheckedFile(NamedTuple):
    """Where a data file is, and what is wrong with it, if anything."""

    path: str
    damage: str | None

    def describe(self) -> str | None:
        return self.damage and f"data file {self.path} {self.damage}"


class FileLocator:
    """Finds the data files of known realms. `roots` has each realm's folder, by id."""

    def __init__(self, roots: Mapping[str, str]) -> None:
        self.realms = {realm: HomeFolders(root) for realm, root in roots.items()}

    def root(self, project: ProjectRef) -> str:
        """The project's folder."""
        if project.realm not in self.realms:
            raise unreachable(project, "its realm is not mounted here", "Use %mount to say where.")
        return self.realms[project.realm].project(project.owner, project.name)

    def exists(self, project: ProjectRef) -> bool:
        """Whether the project is there. Raises UnreachableError if that cannot be known."""
        try:
            return holds_project(self.root(project), project.id)
        except OSError as error:
            raise unreachable(project, error.strerror or str(error)) from error

    def may_exist(self, project: ProjectRef) -> bool:
        """Like `exists`, but a project that cannot be reached counts as existing."""
        with suppress(UnreachableError):
            return self.exists(project)
        return True

    def find_damage(self, file: DataFile, homes: Homes, *, deep: bool = False) -> str | None:
        """Describe what is wrong with a file, if anything, as a clause for a message."""
        return self._check(file, homes, deep=deep).describe()

    def paths(self, files: Sequence[DataFile], homes: Homes, *, what: str) -> list[str]:
        """Check the files and return their paths, or URLs for those that a remote hub holds.

        Raises StorageError, which names `what`, if a file is missing or damaged.
        """
        checked = [self._check(file, homes) for file in files]
        for each in checked:
            if found := each.describe():
                raise unreadable(what, found)
        return [each.path for each in checked]

    def paths_for_tools(self, files: Sequence[DataFile], homes: Homes, *, what: str) -> list[str]:
        """Like `paths`, for another program to open."""
        return self.paths(files, homes, what=what)

    def local_path(self, file: DataFile, homes: Homes, *, what: str) -> str:
        """Check a file, and return a path to it on this machine."""
        return self.paths([file], homes, what=what)[0]

    def scan(self, files: Sequence[DataFile], homes: Homes, *, what: str) -> pl.LazyFrame:
        """The checked files as one frame."""
        return arrow_cache.scan(self.paths(files, homes, what=what), files)

    def is_cached(self, files: Sequence[DataFile], homes: Homes) -> bool:
        return all(arrow_cache.can_map(self._path(file, homes), file) for file in files)

    def _check(self, file: DataFile, homes: Homes, *, deep: bool = False) -> CheckedFile:
        try:
            path = self._path(file, homes)
            found = datafiles.find_damage(path, file, deep=deep)
            found = found or (arrow_cache.find_damage(path, file) if deep else None)
        except OSError as error:
            raise unreachable(homes[file.project], error.strerror or str(error)) from error
        return CheckedFile(path, found)

    def _path(self, file: DataFile, homes: Homes) -> str:
        return data_folder(self.root(home_of(file, homes)), file.project).path(file.id)


class ExternalFileLocator(FileLocator):
    """`home` is the source's realm, its project's folder, or any folder with the files in it."""

    def __init__(self, home: str) -> None:
        super().__init__({})
        self.home = home

    def root(self, project: ProjectRef) -> str:
        return HomeFolders(self.home).project(project.owner, project.name)

    def _path(self, file: DataFile, homes: Homes) -> str:
        name = data_file_name(file.id)
        places = [f"{self.home}/{name}", f"{self.home}/data/{name}", super()._path(file, homes)]
        return next(filter(os.path.lexists, places), places[0])


def home_of(file: DataFile, homes: Homes) -> ProjectRef:
    if file.project not in homes:
        raise StorageError(
            f"Data file {file.id} belongs to none of the projects that its table came "
            "through, so it is not read. Ask the package's owner to make a new version."
        )
    return homes[file.project]


def unreadable(what: str, damage: str) -> StorageError:
    return StorageError(
        f"{what} cannot be read: {damage}. Its owner can restore the file from a backup, or load "
        "it again and make a new version."
    )


def unreachable(
    project: ProjectRef, cause: str, next_step: str = "Try again when it is back."
) -> UnreachableError:
    return UnreachableError(
        f'Project "{project.owner}/{project.name}" cannot be reached: {cause}. {next_step}'
    )
