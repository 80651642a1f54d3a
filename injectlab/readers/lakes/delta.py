"""One version of a Delta table, through the deltalake library."""

from typing import TYPE_CHECKING
from urllib.parse import unquote

import polars as pl

from injectlab.errors import RefusedError
from injectlab.readers.lakes.layout import FileSet, NotLinkableError
from injectlab.store.files import external
from injectlab.wording import quoted

if TYPE_CHECKING:
    from deltalake import DeltaTable

_KNOWN_FEATURES = {"columnMapping", "deletionVectors", "timestampNtz", "vacuumProtocolCheck"}


def delta_files(location: str, version: int | None) -> FileSet:
    """The live files of a version, oldest first. By default, those of the latest version."""
    table = _open(location, version)
    has_vectors = "deletionVectors" in (table.protocol().reader_features or ())
    if has_vectors and any(batch.num_rows for batch in table.deletion_vectors()):
        raise NotLinkableError(location, "it has deletion vectors")
    schema = pl.Schema(table.schema())
    if not table.file_uris():
        return FileSet([], schema)
    actions = pl.DataFrame(table.get_add_actions()).sort("modification_time", "path")
    paths = [_path(location, unquote(path)) for path in actions["path"]]
    if not (keys := table.metadata().partition_columns):
        return FileSet(paths, schema)
    values = actions["partition"].struct
    return FileSet(paths, schema, pl.DataFrame([values.field(k).cast(schema[k]) for k in keys]))


def scan_delta(location: str) -> pl.LazyFrame:
    """The latest rows, with deletion vectors applied."""
    options = external.scan_options(location)
    return pl.scan_delta(_open(location, None), storage_options=options, credential_provider=None)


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
