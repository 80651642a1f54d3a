"""One version of a Delta table, through the deltalake library."""

from typing import TYPE_CHECKING
from urllib.parse import unquote

import polars as pl

from injectlab.errors import RefusedError
from injectlab.readers.lakes.layout import FileSet, NotLinkableError
from injectlab.store.files import external, linked
from injectlab.wording import quoted

if TYPE_CHECKING:
    from deltalake import DeltaTable

_KNOWN_FEATURES = {"columnMapping", "deletionVectors", "timestampNtz", "vacuumProtocolCheck"}


def delta_files(location: str, version: int | None) -> FileSet:
    """The live files of a version, oldest first. By default, those of the latest version."""
    table = _open(location, version)
    if _allows_vectors(table) and any(batch.num_rows for batch in table.deletion_vectors()):
        raise NotLinkableError(location, "it has deletion vectors")
    return _live_files(location, table)


def scan_delta(location: str) -> pl.LazyFrame:
    """The latest rows, with deletion vectors applied. `pl.scan_delta` would map files on NFS."""
    files = _live_files(location, table := _open(location, None))
    masks = _row_masks(location, table, files.paths) if _allows_vectors(table) else None
    return linked.scan_parquet(files.paths, files.schema, files.partitions, masks)


def _allows_vectors(table: "DeltaTable") -> bool:
    return "deletionVectors" in (table.protocol().reader_features or ())


def _row_masks(location: str, table: "DeltaTable", paths: list[str]) -> pl.Series:
    """For each file, which of its rows are kept. Null if all are."""
    vectors = pl.DataFrame(table.deletion_vectors())
    root = table.table_uri.rstrip("/") + "/"
    urls = enumerate(vectors["filepath"])
    positions = {_path(location, unquote(url.removeprefix(root))): at for at, url in urls}
    if strays := positions.keys() - paths:
        raise ValueError(f"it has a deletion vector for an unknown file, {min(strays)}")
    return vectors["selection_vector"].gather(pl.Series(map(positions.get, paths), dtype=pl.UInt32))


def _live_files(location: str, table: "DeltaTable") -> FileSet:
    schema = pl.Schema(table.schema())
    if not table.file_uris():
        return FileSet([], schema)
    actions = pl.DataFrame(table.get_add_actions()).sort("modification_time", "path")
    paths = [_path(location, unquote(path)) for path in actions["path"]]
    if not (keys := table.metadata().partition_columns):
        return FileSet(paths, schema)
    values = actions["partition"].struct
    return FileSet(paths, schema, pl.DataFrame([values.field(k).cast(schema[k]) for k in keys]))


def _open(location: str, version: int | None) -> "DeltaTable":
    from deltalake import DeltaTable

    options = {key: str(value) for key, value in (external.scan_options(location) or {}).items()}
    table = DeltaTable(location, version=version, storage_options=options or None)
    unknown = set(table.protocol().reader_features or ()) - _KNOWN_FEATURES
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        unknown.add("column mapping")
    if unknown:
        raise RefusedError(
            f'The Delta table "{location}" uses {quoted(sorted(unknown))}, which injectlab cannot '
            "read. Export it as Parquet from the program that wrote it."
        )
    return table


def _path(location: str, logged: str) -> str:
    """A log names a file by its path in the table or, in a shallow clone, by a URL."""
    if logged.startswith(("file:/", "/")):
        return "/" + logged.removeprefix("file:").lstrip("/")
    return logged if "://" in logged else f"{location.rstrip('/')}/{logged}"
