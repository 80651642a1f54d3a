"""PostgreSQL's catalogue, and its types as Polars types that lose nothing."""

import os
import re
from collections.abc import Iterator
from datetime import date
from typing import TYPE_CHECKING

import polars as pl

from injectlab.errors import InputError
from injectlab.passwords import with_escaped_password
from injectlab.readers.databases.dialect import DatabaseTable, Dialect, Query, tables_from
from injectlab.readers.inference.typed_table import Cells
from injectlab.readers.inference.value_patterns import MAX_DIGITS

if TYPE_CHECKING:
    import pyarrow as pa
    from adbc_driver_manager.dbapi import Connection, Cursor

_TABLES = """
SELECT n.nspname::text, c.relname::text,
       CASE WHEN c.relkind IN ('v', 'm') THEN 'view' ELSE 'table' END,
       a.attname::text, format_type(a.atttypid, a.atttypmod), array_position(k.conkey, a.attnum)
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT c.relispartition
  AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
ORDER BY n.nspname, c.relname, a.attnum
"""

# For the types that the driver gets wrong or leaves raw: how to select a value, and an aside that
# decides what it becomes. The driver turns infinite dates into noise and flattens nested arrays.
_SELECTS = {
    "plain": ("{0}", None),
    "text": ("{0}::text", None),
    "texts": ("{0}::text[]", None),
    "record": ("to_json({0})::text", None),
    "numeric": ("{0}::numeric::text", None),
    "oid": ("{0}::int8", None),
    "time": ("{0}::text", "nullif({0}, '24:00')"),
    "date": (
        "CASE {0} WHEN 'infinity' THEN '9999-12-31' WHEN '-infinity' THEN '0001-01-01' "
        "ELSE {0} END",
        "NOT isfinite({0})",
    ),
    "interval": (
        "{0}::text",
        "CASE WHEN date_trunc('month', {0}) = '0' THEN (extract(epoch FROM {0}) * 1e6)::int8 END",
    ),
}
_EACH_ITEM = (
    "CASE WHEN {0} IS NOT NULL THEN "
    "ARRAY(SELECT {1} FROM unnest({0}) WITH ORDINALITY AS items(item, place) ORDER BY place) END"
)


class PostgreSQL(Dialect):
    name = "postgres"
    parameter_mark = "$"

    def connect(self, location: str) -> "Connection":
        try:
            from adbc_driver_postgresql import dbapi  # type: ignore[import-untyped]
        except ImportError:
            raise InputError(
                "Reading PostgreSQL needs its driver. Run: pip install adbc-driver-postgresql"
            ) from None
        uri = with_escaped_password(re.sub("^[^:]+", "postgresql", location))
        if "connect_timeout=" not in uri and "PGCONNECT_TIMEOUT" not in os.environ:
            uri += f"{'&' if '?' in uri else '?'}connect_timeout=10"
        connection: Connection = dbapi.connect(uri)
        with connection.cursor() as cursor:
            cursor.execute(
                "SET SESSION CHARACTERISTICS AS TRANSACTION "
                "ISOLATION LEVEL REPEATABLE READ, READ ONLY"
            )
            cursor.execute("SET client_encoding = 'UTF8'")  # The driver assumes it.
        connection.commit()
        return connection

    def tables(self, cursor: "Cursor") -> list[DatabaseTable]:
        return tables_from(pl.concat(self.batches(cursor, _TABLES, ())).iter_rows())

    def cells(self, query: Query) -> Cells:
        columns = query.columns
        selects = [
            f"{select} AS {role}{position}"
            for position, field in enumerate(columns.values())
            for role, select in _selects(f"c{position}", field)
        ]
        spool = query.fetch(f"{query.source} SELECT {', '.join(selects)} FROM injectlab_rows")
        finished = [
            _convert_column(spool.frame(), position, name, field, query.notes).alias(str(position))
            for position, (name, field) in enumerate(columns.items())
        ]

        def batches() -> Iterator[pl.DataFrame]:
            for batch in spool:
                yield pl.DataFrame(dict(zip(columns, batch.select(finished), strict=True)))

        return Cells(batches, types=dict.fromkeys(columns, pl.String()))


def _selects(column: str, field: "pa.Field") -> Iterator[tuple[str, str]]:
    """What to select for a column, by role. An array's items are treated as single values are."""
    family = _family(field)
    by_item = _is_array(field) and family not in ("plain", "texts")
    for role, select in zip(("value", "aside"), _SELECTS[family], strict=True):
        if select and by_item:
            yield role, _EACH_ITEM.format(column, select.format("item"))
        elif select:
            yield role, select.format(column)
    if _is_array(field):
        yield "nested", f"array_ndims({column}) > 1"


def _is_array(field: "pa.Field") -> bool:
    import pyarrow as pa

    return bool(pa.types.is_list(field.type))


def _family(field: "pa.Field") -> str:
    import pyarrow as pa

    declared = (field.metadata or {}).get(b"POSTGRESQL:type", b"")
    dtype = field.type
    if _is_array(field):
        declared, dtype = declared.removeprefix(b"_"), dtype.value_type
    if declared in (b"numeric", b"money"):
        return "numeric"
    if declared in (b"oid", b"time"):
        return str(declared, "ascii")
    if pa.types.is_interval(dtype):
        return "interval"
    if pa.types.is_date(dtype) or pa.types.is_timestamp(dtype):
        return "date"
    if not isinstance(dtype, pa.BaseExtensionType) and not pa.types.is_struct(dtype):
        return "plain"
    return "texts" if _is_array(field) else "record" if pa.types.is_struct(dtype) else "text"


def _convert_column(
    rows: pl.LazyFrame, position: int, name: str, field: "pa.Field", notes: list[str]
) -> pl.Expr:
    value, aside = pl.col(f"value{position}"), pl.col(f"aside{position}")

    def anywhere(condition: pl.Expr) -> bool:
        return bool(rows.select(condition.any()).collect().item())

    def cast(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        return values.cast(pl.List(dtype) if _is_array(field) else dtype)

    if _is_array(field):
        if anywhere(pl.col(f"nested{position}")):
            raise InputError(
                f'Column "{name}" holds arrays of arrays. Read it with a query, through to_json().'
            )
        rows = rows.select(pl.col(f"^(value|aside){position}$").explode())
    match _family(field):
        case "numeric":
            whole, scale, finite = (
                rows.select(
                    whole=value.str.extract("[0-9]+", 0).str.len_bytes().max().fill_null(0),
                    scale=value.str.extract(r"\.[0-9]+", 0).str.len_bytes().max().fill_null(1) - 1,
                    finite=value.str.contains("[0-9]").all(),
                )
                .collect()
                .row(0)
            )
            dtype = _declared_decimal(field) or pl.Decimal(MAX_DIGITS, min(scale, MAX_DIGITS))
            if finite and whole + max(scale, dtype.scale) <= MAX_DIGITS:
                return cast(value, dtype)
            notes.append(f'"{name}": kept as text: a Decimal holds no NaN or 39th digit (schema).')
        case "interval":
            if not anywhere(value.is_not_null() & aside.is_null()):
                return cast(aside, pl.Duration("us"))
            notes.append(f'"{name}": kept as text: months have no fixed duration.')
        case "time":
            if not anywhere(value.is_not_null() & aside.is_null()):
                return aside
            notes.append(f'"{name}": kept as text: a Time holds no 24:00.')
        case "date" if anywhere(aside):
            notes.append(f'"{name}": infinity read as {date.max}, and -infinity as {date.min}.')
    return value


def _declared_decimal(field: "pa.Field") -> pl.Decimal | None:
    modifier = int(field.metadata.get(b"POSTGRESQL:typmod", -1)) - 4
    precision, scale = modifier >> 16, modifier & 0xFFFF
    return pl.Decimal(precision, scale) if 0 <= scale <= precision <= MAX_DIGITS else None
