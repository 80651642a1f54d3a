"""Data files in a folder that a user named, for a package that came as a file."""

import os

from injectlab.store.reach import Homes, Reach
from injectlab.store.records.base import DataFile


class Loose(Reach):
    """`home` is the source's realm, its project's folder, or any folder with the files in it."""

    def __init__(self, home: str) -> None:
        self.home = home

    def _path(self, file: DataFile, homes: Homes) -> str:
        name = f"{file.id}.parquet"
        in_realm = Reach({ref.realm: self.home for ref in homes.values()})._path(file, homes)
        places = [f"{self.home}/{name}", f"{self.home}/data/{name}", in_realm]
        return next(filter(os.path.lexists, places), places[0])
