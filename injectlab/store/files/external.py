"""Data files in a folder that a user named, for a package that came as a file."""

import os

from injectlab.store.files.locator import FileLocator, Homes
from injectlab.store.realm.homes import HomeFolders
from injectlab.store.records.base import DataFile, ProjectRef


class ExternalFileLocator(FileLocator):
    """`home` is the source's realm, its project's folder, or any folder with the files in it."""

    def __init__(self, home: str) -> None:
        super().__init__({})
        self.home = home

    def root(self, project: ProjectRef) -> str:
        return HomeFolders(self.home).project(project.owner, project.name)

    def _path(self, file: DataFile, homes: Homes) -> str:
        name = f"{file.id}.parquet"
        places = [f"{self.home}/{name}", f"{self.home}/data/{name}", super()._path(file, homes)]
        return next(filter(os.path.lexists, places), places[0])
