"""SQL with which DuckDB reads tables in place, under their present names and with all columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

import polars as pl

from injectlab.arguments import TableNames, listed
from injectlab.errors import RefusedError
from injectlab.notices import notify
from injectlab.store.files import linked
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.tables import Part, Table
from injectlab.tables.columns import quote
from injectlab.tables.last_use import note_use
from injectlab.tables.scan import Scanner, note_read

_SQL_TYPES: dict[object, str] = {
    pl.Boolean: "BOOLEAN",
    pl.Int8: "TINYINT",
    pl.Int16: "SMALLINT",
    pl.Int32: "INTEGER",
    pl.Int64: "BIGINT",
    pl.Int128: "HUGEINT",
    pl.UInt8: "UTINYINT",
    pl.UInt16: "USMALLINT",
    pl.UInt32: "UINTEGER",
    pl.UInt64: "UBIGINT",
    pl.UInt128: "UHUGEINT",
    pl.Float16: "FLOAT",
    pl.Float32: "FLOAT",
    pl.Float64: "DOUBLE",
    pl.Binary: "BLOB",
    pl.Date: "DATE",
    pl.Time: "TIME_NS",
    pl.Duration: "INTERVAL",
}


class _File(NamedTuple):
    path: str
    schema: pl.Schema


def duckdb_views(project: OpenProject, /, tables: TableNames | None = None) -> str:
    """Write SQL that makes a DuckDB view of each table, which reads its files in place.

    A view has the table's present names and all its columns, derived ones too. It shows the table
    as it is now, so write the views again after a change.

    Args:
        tables: The tables. By default, all.

    Returns:
        A CREATE OR REPLACE VIEW statement for each table. A comment and a notice tell of anything
        that DuckDB does not read as injectlab does.

    Raises:
        NotFoundError: There is no such table.
        StorageError: A file is missing or damaged.

    Examples:
        >>> import duckdb
        >>> database = duckdb.connect().execute(realm.project("retail").duckdb_views())
        >>> database.sql("SELECT count(*) FROM sales").fetchall()
        [(3,)]
    """
    state = project.state()
    chosen = [state.require(Table, name) for name in listed(tables) or state.names(Table)]
    for table in chosen:
        with suppress(RefusedError):  # It gets a comment in place of a view.
            note_read(project, state, table)
        note_use(project, table)
    return views_sql(Scanner.of(project, table) for table in chosen)


def views_sql(scanners: Iterable[Scanner]) -> str:
    return "\n".join(line for scanner in scanners for line in _view(scanner))


def _view(scanner: Scanner) -> Iterator[str]:
    """A table's statement, after comments on how the view differs from the table."""
    table = scanner.table
    if table.base.excerpts:
        yield _comment(table, "has no view, as it is a selection of rows. Use %export_table")
        return
    try:
        scanner.require_fresh()
    except RefusedError:
        yield _comment(table, "has no view, as its files are not right since an erasure")
        return
    if scanner.wrong_columns():
        yield _comment(table, "has no view, as injectlab 0.1 stored wrong values in its files")
        return
    schema = scanner.frame().collect_schema()
    spellings = Counter(name.lower() for name in schema)
    for name, dtype in schema.items():
        if not name or spellings[name.lower()] > 1:
            yield _comment(table, f"has a column {name!r} that DuckDB may give another name")
        if _has_nanosecond_durations(dtype):
            yield _comment(table, f"has durations in {name!r} that DuckDB gets as nanoseconds")
    parts = (f"(\n{_select(scanner, part, schema)}\n)" for part in table.parts)
    source = " POSITIONAL JOIN ".join(f"{part} p{number}" for number, part in enumerate(parts))
    columns = ", ".join(
        f"p{number}.c{at} AS {quote(name or '_')}"
        for number, part in enumerate(table.parts)
        for at, name in enumerate(part.names)
    )
    yield f"CREATE OR REPLACE VIEW {quote(table.name)} AS\nSELECT {columns}\nFROM {source};"


def _comment(table: Table, text: str) -> str:
    notify(said := f"Table {table.name!r} {text}.")  # A name's repr holds no line break.
    return f"-- {said}"


def _select(scanner: Scanner, part: Part, schema: pl.Schema) -> str:
    """A part's columns as c0, c1 and so on. Each run of files with one schema is one scan.

    Columns are taken by position, since DuckDB does not tell `a` from `A`.
    """
    types = {column.in_files: schema[column.name] for column in part.columns}
    partitions = linked.partitions_of(part.link) if part.link else pl.DataFrame()
    selects, start = [], 0
    for stored, run in groupby(_files(scanner, part), lambda file: file.schema):
        paths = [_literal(re.sub(r"[*?[]", r"[\g<0>]", file.path)) for file in run]
        values = partitions.slice(start, len(paths))
        aliases = ", ".join(f"f{at}" for at in range(len(stored)))
        selects.append(
            f"  SELECT {_columns(types, stored, values)}\n"
            f"  FROM read_parquet([{', '.join(paths)}], hive_partitioning = false) f({aliases})"
        )
        start += len(paths)
    empty = f"  SELECT {_columns(types, pl.Schema(), pl.DataFrame())} WHERE false"
    return "\n  UNION ALL\n".join(selects) or empty


def _files(scanner: Scanner, part: Part) -> Sequence[_File]:
    from injectlab.readers.lakes.footers import read_footers  # The readers are slow to import.

    if part.link:
        paths = [file.path for file in part.link.files]
        schemas = [  # DuckDB, like PyArrow and unlike Polars, gives an INT96 no time zone.
            pl.DataFrame(footer.arrow_schema.empty_table()).schema
            if footer.has_int96
            else footer.schema
            for footer in read_footers(paths, part.link.location)
        ]
    else:
        paths = scanner.locator.paths_for_tools(part.files, scanner.homes, what=scanner.what)
        schemas = [scanner.files([file]).collect_schema() for file in part.files]
    return list(map(_File, paths, schemas))


def _columns(types: dict[str, pl.DataType], stored: pl.Schema, partitions: pl.DataFrame) -> str:
    """The columns of these `types`, from files that may lack some or have narrower ones."""
    places = {name: at for at, name in enumerate(stored)}

    def value(name: str, dtype: pl.DataType) -> str:
        if name in partitions.columns:
            texts = ", ".join(map(_literal, _as_text(partitions[name])))
            return f"CAST([{texts}][file_index::BIGINT + 1] AS {_sql_type(dtype)})"
        if name not in stored:
            return f"CAST(NULL AS {_sql_type(dtype)})"
        read = _decoded(f"f{places[name]}", stored[name], dtype)
        return read if stored[name] == dtype else f"CAST({read} AS {_sql_type(dtype)})"

    return ", ".join(f"{value(*column)} AS c{at}" for at, column in enumerate(types.items()))


def _as_text(values: pl.Series) -> pl.Series:
    """Text that DuckDB casts back to these values."""
    if values.dtype == pl.Binary:
        return values.bin.encode("hex").str.replace_all("..", r"\x$0")
    return values.cast(pl.String)


def _decoded(value: str, stored: Any, wanted: Any) -> str:
    """Restore what a file does not say: 128-bit integers, durations, and that a time is in UTC."""
    if stored in (pl.Int128, pl.UInt128):
        pairs = f"list_reverse(regexp_extract_all(hex({value}), '..'))"
        return f"unhex(array_to_string({pairs}, ''))::BIT::{_sql_type(stored)}"
    if stored == pl.Duration and wanted == pl.Duration:
        scale = {"ms": 10**6, "us": 10**3, "ns": 1}[stored.time_unit]
        if wanted.time_unit == "ns":
            return f"{value} * {scale}"
        return f"to_microseconds({value} * {scale // 1000})"
    if stored == pl.Datetime and wanted == pl.Datetime:
        is_alike = bool(stored.time_zone) == bool(wanted.time_zone)
        return value if is_alike else f"timezone('UTC', {value})"  # A cast would use local time.
    if stored == pl.Map and wanted == pl.Map:
        plain = f"map_keys({value})", f"map_values({value})"
        keys = _decoded(plain[0], pl.List(stored.key), pl.List(wanted.key))
        values = _decoded(plain[1], pl.List(stored.value), pl.List(wanted.value))
        return value if (keys, values) == plain else f"map({keys}, {values})"
    if stored in (pl.List, pl.Array) and wanted in (pl.List, pl.Array):
        inner = _decoded("item", stored.inner, wanted.inner)
        return value if inner == "item" else f"list_transform({value}, lambda item: {inner})"
    if stored == pl.Struct and wanted == pl.Struct:
        types, fields = wanted.to_schema(), {}
        for name, dtype in stored.to_schema().items():
            field = f"{value}[{_literal(name)}]"
            if (decoded := _decoded(field, dtype, types.get(name))) != field:
                fields[name] = f"{quote(name)} := {decoded}"
        if fields:
            updated = f"struct_update({value}, {', '.join(fields.values())})"
            return f"CASE WHEN {value} IS NOT NULL THEN {updated} END"
    return value


def _sql_type(dtype: Any) -> str:
    if dtype in (pl.List, pl.Array):
        return f"{_sql_type(dtype.inner)}[]"
    if dtype == pl.Struct:
        return f"STRUCT({', '.join(f'{quote(f.name)} {_sql_type(f.dtype)}' for f in dtype.fields)})"
    if dtype == pl.Map:
        return f"MAP({_sql_type(dtype.key)}, {_sql_type(dtype.value)})"
    if dtype == pl.Decimal:
        return f"DECIMAL({dtype.precision}, {dtype.scale})"
    if dtype == pl.Datetime:
        return f"TIMESTAMP{'TZ' * bool(dtype.time_zone)}{'_NS' * (dtype.time_unit == 'ns')}"
    if dtype == pl.Duration("ns"):
        return "BIGINT"  # An interval would lose digits.
    return _SQL_TYPES.get(dtype.base_type(), "VARCHAR")


def _has_nanosecond_durations(dtype: Any) -> bool:
    if dtype == pl.Struct:
        return any(_has_nanosecond_durations(field.dtype) for field in dtype.fields)
    if dtype == pl.Map:
        return any(map(_has_nanosecond_durations, (dtype.key, dtype.value)))
    if dtype in (pl.List, pl.Array):
        return _has_nanosecond_durations(dtype.inner)
    return bool(dtype == pl.Duration("ns"))


def _literal(text: str | None) -> str:
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"
