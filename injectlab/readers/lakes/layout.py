"""Recognising Delta and Iceberg tables by their files, without their libraries."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from glob import glob

import polars as pl

from injectlab.errors import InjectlabError, InputError, RefusedError
from injectlab.store.files import external
from injectlab.store.records.links import LinkFormat

_ICEBERG_METADATA = re.compile(r"/v?([0-9]+)(?:[-.][^/]*)?\.metadata\.json\Z")
_DELTA_COMMIT = re.compile(r"/_delta_log/[0-9]{20}\.json\Z")
_HUDI_FILE = re.compile(r"_[0-9]+-[0-9]+-[0-9]+_[0-9]{14,17}\.parquet\Z")


class NotLinkableError(RefusedError):
    """The table is sound, but its rows are not simply those of its files, column by column name."""

    def __init__(self, location: str, cause: str) -> None:
        super().__init__(
            f'"{location}" cannot be linked: {cause}. Copy its rows with %load_table instead.'
        )


@dataclass(frozen=True)
class FileSet:
    """The live files of a table, with its schema and a row of partition values for each file."""

    paths: list[str]
    schema: pl.Schema
    partitions: pl.DataFrame = field(default_factory=pl.DataFrame)


def lake_format(location: str) -> LinkFormat | None:
    """The format of the table at a location: its folder, or an Iceberg metadata file."""
    if _ICEBERG_METADATA.search(location):
        return "iceberg"
    if external.is_remote(location):
        if _files_in(location, "_delta_log"):
            return "delta"
        return "iceberg" if _iceberg_metadata(location) else None
    inside = partial(glob, root_dir=location)  # Unlike pathlib, it ignores every error.
    if inside("_delta_log/"):
        return "delta"
    return "iceberg" if inside("metadata/*[0-9]*.metadata.json") else None


def refuse_lake_files(paths: Iterable[str], location: str) -> None:
    """Refuse files that lie in a Delta, Iceberg or Hudi table, since they may hold deleted rows.

    One file that is named as the `location` itself is taken to be meant.
    """
    if (paths := list(paths)) == [location]:
        return
    paths = list(map(external.resolve, paths))
    _refuse_hudi_files(paths, location)
    folders = sorted(_folders_above(paths))
    for folder, kind in zip(
        folders, external.for_each(_known_format, folders, location), strict=True
    ):
        if kind:
            raise InputError(
                f'"{location}" takes files from the {kind.title()} table "{folder}", and those '
                f'may hold deleted or replaced rows. Name the table itself: "{folder}".'
            )


def head_of(location: str, kind: LinkFormat) -> str:
    """The file of the table's latest commit, or "" if there is none."""
    if kind == "delta":
        return max(filter(_DELTA_COMMIT.search, _files_in(location, "_delta_log")), default="")
    if location.endswith(".metadata.json"):
        return location
    numbers = _iceberg_metadata(location)
    listed = sorted(numbers.values())
    # A failed commit repeats a late number, and a table that was made again repeats the first.
    if listed and (listed.count(listed[0]) > 1 or listed.count(listed[-1]) > 1):
        raise InputError(
            f'The Iceberg table "{location}" has rival metadata files, and only its catalog knows '
            "which is current. Give the path of that .metadata.json file."
        )
    return max(numbers, key=numbers.__getitem__, default="")


@contextmanager
def library_errors(location: str, kind: LinkFormat) -> Iterator[None]:
    """Explain what goes wrong in a format's library, whose errors have no common class."""
    try:
        yield
    except InjectlabError:
        raise
    except ImportError as error:
        raise InputError(
            f'"{location}" is a table in {kind.title()} format, which needs {error.name}. '
            f'Install it: pip install "injectlab[{kind}]"'
        ) from None
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f'The {kind.title()} table "{location}" cannot be read: {cause}. Check it with the '
            "program that wrote it."
        ) from error


def _refuse_hudi_files(paths: list[str], location: str) -> None:
    for folder in sorted(_folders_above(filter(_HUDI_FILE.search, paths)), reverse=True):
        with suppress(OSError):
            if any(external.statuses([f"{folder}/.hoodie/hoodie.properties"])):
                raise InputError(
                    f'"{location}" takes files from the Hudi table "{folder}", and those may hold '
                    "deleted or replaced rows. Export it as Parquet from the program that wrote it."
                )


def _known_format(folder: str) -> LinkFormat | None:
    with suppress(OSError):  # Keys to a prefix need not open those above it.
        return lake_format(folder)
    return None


def _files_in(location: str, folder: str) -> list[str]:
    return external.list_files(f"{location.rstrip('/')}/{folder}")


def _iceberg_metadata(location: str) -> dict[str, int]:
    found = ((path, _ICEBERG_METADATA.search(path)) for path in _files_in(location, "metadata"))
    return {path: int(match[1]) for path, match in found if match}


def _folders_above(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) not in folders and path not in ("", "s3:/"):
            folders.add(path)
    return folders
