"""One snapshot of an Iceberg table, through the PyIceberg library."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from injectlab.errors import NotFoundError
from injectlab.readers.lakes.footers import Footer
from injectlab.readers.lakes.layout import FileSet, NotLinkableError, library_errors
from injectlab.readers.streams import lazy_batches
from injectlab.store.files import external

if TYPE_CHECKING:
    from pyiceberg.table import Table


class IcebergSnapshot:
    """A snapshot of the table at `location` whose metadata file is `head`, by default its last."""

    def __init__(self, location: str, head: str, snapshot: int | None = None) -> None:
        self.location, self.table = location, _open(head)
        if snapshot is not None and not self.table.snapshot_by_id(snapshot):
            raise NotFoundError(
                f'The Iceberg table "{location}" has no snapshot {snapshot}. Leave the version out '
                "to take the current one."
            )
        self.scan = self.table.scan(snapshot_id=snapshot)

    def files(self) -> FileSet:
        """The live files, oldest first."""
        from pyiceberg.io.pyarrow import schema_to_pyarrow

        tasks = list(self.scan.plan_files())
        if any(task.delete_files for task in tasks):
            raise NotLinkableError(self.location, "it has delete files")
        if other := {task.file.file_format.value for task in tasks} - {"PARQUET"}:
            raise NotLinkableError(self.location, f"it has {min(other)} files")
        added = self._sequence_numbers()
        paths = sorted((task.file.file_path for task in tasks), key=lambda p: (added[p], p))
        schema = pl.DataFrame(schema_to_pyarrow(self.scan.projection()).empty_table()).schema
        return FileSet([_path(path) for path in paths], schema)

    def check_names(self, footers: Sequence[Footer]) -> None:
        """Refuse files in which a column cannot be found by its name. Iceberg goes by ids."""
        from pyiceberg.io.pyarrow import schema_to_pyarrow

        schema = self.scan.projection()
        wanted = dict(_field_ids(schema_to_pyarrow(schema)))
        sources = {key.source_id for spec in self.table.specs().values() for key in spec.fields}
        not_null = {
            name: field_id
            for name, field_id in wanted.items()
            if field_id in sources or schema.find_field(field_id or 0).initial_default is not None
        }
        by_name = dict(_mapped_ids(self.table.name_mapping() or ()))
        if not by_name and len(self.table.schemas()) == 1:
            by_name = wanted
        for stored in (dict(_field_ids(footer.arrow_schema)) for footer in footers):
            if None in stored.values():
                stored = {name: by_name.get(name) for name in stored}
            for name, field_id in wanted.items():
                is_elsewhere = name not in stored and field_id in stored.values()
                if is_elsewhere or stored.get(name, field_id) != field_id:
                    cause = f'column "{".".join(name)}" was renamed or made again'
                    raise NotLinkableError(self.location, cause)
            if lacking := [name for name in not_null if name not in stored]:
                cause = f'column "{".".join(lacking[0])}" has values that are not in its files'
                raise NotLinkableError(self.location, cause)

    def merged(self) -> pl.LazyFrame:
        """The rows, with delete files applied and columns found by their ids."""

        def batches() -> Iterator[pl.DataFrame]:
            with library_errors(self.location, "iceberg"):
                yield from map(pl.DataFrame, self.scan.to_arrow_batch_reader())

        empty = self.scan.to_arrow_batch_reader().schema.empty_table()
        return lazy_batches(batches, pl.DataFrame(empty).schema)

    def _sequence_numbers(self) -> dict[str, int]:
        snapshot, io = self.scan.snapshot(), self.table.io
        return {
            entry.data_file.file_path: entry.sequence_number or 0
            for manifest in (snapshot.manifests(io) if snapshot else ())
            for entry in manifest.fetch_manifest_entry(io)
        }


def _open(head: str) -> "Table":
    from pyiceberg.catalog.noop import NoopCatalog
    from pyiceberg.io.pyarrow import PyArrowFileIO
    from pyiceberg.serializers import FromInputFile
    from pyiceberg.table import StaticTable

    options = external.scan_options(head) or {}
    # `StaticTable.from_metadata` would let the table's properties name an endpoint, or a class.
    io = PyArrowFileIO({f"s3.{k}": options[k] for k in ("endpoint", "region") if k in options})
    metadata = FromInputFile.table_metadata(io.new_input(head))
    return StaticTable(("linked", head), metadata, head, io, NoopCatalog("linked"))


def _path(url: str) -> str:
    scheme, _, rest = url.partition(":")
    if scheme in ("s3a", "s3n"):
        return f"s3:{rest}"
    return "/" + rest.lstrip("/") if scheme == "file" else url


def _mapped_ids(
    fields: Any, above: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], int | None]]:
    """The ids that a table gives to the fields of files that were added without any, by path."""
    for field in fields:
        for name in field.names:
            yield (path := (*above, name)), field.field_id
            yield from _mapped_ids(field.fields, path)


def _field_ids(
    fields: Any, above: tuple[str, ...] = (), *, in_list: bool = False
) -> Iterator[tuple[tuple[str, ...], int | None]]:
    """The path and the id of each Arrow field, at any depth."""
    import pyarrow as pa

    for field in fields:
        path, dtype = (*above, "element" if in_list else field.name), field.type
        field_id = (field.metadata or {}).get(b"PARQUET:field_id")
        yield path, None if field_id is None else int(field_id)
        if pa.types.is_map(dtype):
            yield from _field_ids([dtype.key_field, dtype.item_field], path)
        elif pa.types.is_nested(dtype):
            children = map(dtype.field, range(dtype.num_fields))
            yield from _field_ids(children, path, in_list=not pa.types.is_struct(dtype))
