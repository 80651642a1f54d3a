"""A Parquet file, or a folder of them with `key=value` folders for partitions, as one table."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from injectlab.readers.combining import check_stored_key, partition_values
from injectlab.readers.csv.text import is_hidden
from injectlab.readers.files import is_part_name, named_format, natural_sort_key, partitions
from injectlab.readers.lakes.footers import Footer
from injectlab.readers.lakes.layout import FileSet, NotLinkableError
from injectlab.store.files import external


def parquet_paths(location: str) -> list[str]:
    """The file, or the folder's files that are Parquet by their names or their bytes, in order."""
    paths = external.list_files(location)
    if paths == [location]:
        return paths
    below = {path: Path(path.removeprefix(location).lstrip("/")) for path in paths}
    shown = {path: name for path, name in below.items() if not is_hidden(name)}
    named = [path for path, name in shown.items() if named_format(name) == "parquet"]
    bare = [path for path, name in shown.items() if is_part_name(name) and _is_parquet(path)]
    return sorted([*named, *bare], key=lambda path: natural_sort_key(below[path]))


def parquet_files(location: str, paths: list[str], footers: Sequence[Footer]) -> FileSet:
    """The table that these files make. A column is null in the files that lack it."""
    types: dict[str, pl.DataType] = {}
    for footer in footers:
        for name, dtype in footer.schema.items():
            if (common := _common_type(types.get(name, dtype), dtype)) is None:
                cause = f'column "{name}" is {dtype} in "{footer.file.path}" but {types[name]}'
                raise NotLinkableError(location, f"{cause} in earlier files")
            types[name] = common
    keys = partitions([Path(path.removeprefix(location).lstrip("/")) for path in paths], "")
    for footer, found in zip(footers, keys, strict=True):
        if lacking := [key for key in found if key in types and key not in footer.schema]:
            cause = f'column "{lacking[0]}" is in some files, and only in the path of others'
            raise NotLinkableError(location, cause)
        for key in found.keys() & footer.bounds.keys():
            ends = pl.Series(key, list(footer.bounds[key]), footer.schema[key])
            check_stored_key(footer.file.path, ends, found[key])
    values = partition_values(keys, types)
    # A key that is stored too counts as a partition, so that a filter on it opens fewer files.
    stored = (
        pl.Series(name, [footer.constants[name] for footer in footers], types[name])
        for name in footers[0].constants
        if all(name in footer.constants for footer in footers)
    )
    return FileSet(paths, pl.Schema(types | dict(values.schema)), pl.DataFrame([*values, *stored]))


def _is_parquet(path: str) -> bool:
    (status,) = external.statuses([external.resolve(path)])
    return bool(status and external.read_footer(path, status.size))


def _common_type(one: pl.DataType, other: pl.DataType) -> pl.DataType | None:
    """The type that holds every value of both, if a scan can convert to it."""
    both = (one, other)
    if one == other or other == pl.Null:
        return one
    if one == pl.Null:
        return other
    if all(dtype.is_integer() for dtype in both) or all(dtype.is_float() for dtype in both):
        empties = [pl.DataFrame(schema={"value": dtype}) for dtype in both]
        return pl.concat(empties, how="vertical_relaxed").dtypes[0]
    return pl.String() if all(dtype in (pl.String, pl.Categorical) for dtype in both) else None
