"""Fitting new rows and a table to each other. The table's schema evolves where it has to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial

import polars as pl
from msgspec.structs import replace

from injectlab.errors import InputError
from injectlab.progress import collect
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile, fingerprint
from injectlab.store.records.tables import Evolution, OlderFiles, Table
from injectlab.tables.cast import cast_exactly, describe_loss
from injectlab.tables.columns import col, cols, identify, unused_name
from injectlab.tables.scan import Scanner, scan_own
from injectlab.tables.widening import in_field_order, wider_type
from injectlab.wording import quoted

_MISFIT = 'The rows do not fit table "{}"'
_FIX = "Nothing was changed. Make them match, or give the table the new columns and types first."
_FIXED_SCHEMA = "Nothing was changed. Make them match, or let the table change with evolve=True."


@dataclass(frozen=True)
class Fit:
    """A table and new rows that have the same schema.

    Attributes:
        table: Its additions are not yet up to date with that schema.
        missing: The columns that the rows came without. They are null in `rows`.
        notes: What changed in the schema, or in the rows.
    """

    table: Table
    rows: tuple[DataFile, ...]
    missing: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def fit_to_table(draft: Draft, table: Table, rows: tuple[DataFile, ...], *, evolve: bool) -> Fit:
    """Store the rows with the schema of the table's files, after giving it what it lacks."""
    frame, ours = scan_own(draft.project, rows), base_schema(draft, table)
    if frame.collect_schema() == ours and not any(c.stored for c in table.base.columns):
        return Fit(table, rows)
    missing, added = check_columns(table, frame, evolve=evolve)
    frame = frame.rename(current_names(table, frame))
    notes, retyped, empty = list[str](), dict[str, pl.DataType](), list[str]()
    if evolve:
        frame, notes = _in_field_order(frame, ours)
        retyped, empty = _new_types(draft, table, frame, ours)
    theirs = frame.collect_schema()
    schema = {**ours, **retyped, **{name: theirs[name] for name in added}}
    notes += [f'New column "{name}" ({theirs[name]}) is null in earlier rows.' for name in added]
    for name, dtype in retyped.items():
        was = "empty" if name in empty else ours[name]
        notes.append(f'Column "{name}" was {was}, and is now {dtype}.')
    if schema != ours:
        table = _with_schema(draft, table, schema, empty)
    frame = frame.with_columns(pl.lit(None, schema[name]).alias(name) for name in missing)
    frame = cast_exactly(frame, schema, _MISFIT.format(table.name), _FIX)
    fitted = frame.select(col(c.name).alias(c.in_files) for c in table.base.columns)
    if fitted.collect_schema() != scan_own(draft.project, rows).collect_schema():
        write = partial(draft.write, fitted, compression=table.compression)
        rows = draft.once((rows, table.base.columns), write)
    return Fit(table, rows, tuple(missing), tuple(notes))


def with_first_types(draft: Draft, table: Table, types: Mapping[str, pl.DataType]) -> Table:
    """The table with these types for those of its columns that have the type Null."""
    schema = base_schema(draft, table)
    first = {name: dtype for name, dtype in types.items() if schema[name] == pl.Null != dtype}
    return _with_schema(draft, table, {**schema, **first}, list(first)) if first else table


def check_columns(
    table: Table, frame: pl.LazyFrame, *, evolve: bool
) -> tuple[list[str], list[str]]:
    """The table's columns that the rows lack, and those that they add, if it may take the rows."""
    given = frame.rename(current_names(table, frame)).collect_schema()
    wanted = dict.fromkeys(table.base.names)
    missing = [name for name in wanted if name not in given]
    added = [name for name in given if name not in wanted]
    if missing and added:
        raise likely_rename(table, "the new rows", missing, added)
    if not evolve and (missing or added):
        verb = "lack" if missing else "have the extra"
        problem = f"the new rows {verb} column {quoted(missing or added)}"
        raise InputError(f"{_MISFIT.format(table.name)}: {problem}. {_FIXED_SCHEMA}")
    return missing, added


def likely_rename(table: Table, rows: str, missing: list[str], added: list[str]) -> InputError:
    return InputError(
        f"{_MISFIT.format(table.name)}: {rows} lack column {quoted(missing)} and have the extra "
        f"column {quoted(added)}, which looks like a rename. Nothing was changed. If it is one, "
        "use %rename_column first. If not, first append rows that have both columns."
    )


def current_names(table: Table | None, frame: pl.LazyFrame) -> dict[str, str]:
    """Map old names to current ones, for renamed columns that the new rows call by the old name."""
    renamed = [column for column in table.base.columns if column.stored] if table else []
    names = frame.collect_schema() if renamed else {}
    taken = set(table.base.names) if table and table.base.evolution else set()
    return {
        c.in_files: c.name
        for c in renamed
        if c.in_files in names and c.name not in names and c.in_files not in taken
    }


def base_schema(draft: Draft, table: Table) -> pl.Schema:
    """The names and types of the table's loaded columns."""
    last = replace(table.base, files=table.base.files[-1:])
    return Scanner.of(draft.project, table).part(last).collect_schema()


def empty_columns(draft: Draft, table: Table, names: Iterable[str]) -> list[str]:
    """Those of these loaded columns that hold no value, so that their types mean nothing.

    A table without rows keeps its types, unless it has only ever been a file's header.
    """
    left = list(names)
    if not table.rows:
        return left if table.version == 1 and table.reading and table.reading.of_files else []
    in_files = {column.name: column.in_files for column in table.base.columns}
    filled = _filled_columns(table.base.files[0].hash)
    left = [name for name in left if in_files[name] not in filled]
    if not left:
        return []
    scanner = Scanner.of(draft.project, table)
    first = scanner.part(replace(table.base, files=table.base.files[:1]))
    sample = collect(first.select(cols(left)).head(100))  # This is nearly always enough.
    filled.update(in_files[column.name] for column in sample if column.count())
    while left := [column.name for column in sample if not column.count()]:
        has_value = pl.any_horizontal(column.is_not_null() for column in cols(left))
        sample = collect(scanner.part(table.base).select(cols(left)).filter(has_value).head(100))
        if sample.is_empty():
            break
    return left


@lru_cache(maxsize=1024)
def _filled_columns(_file_hash: str) -> set[str]:
    """The columns in which a file is known to have a value. Callers add what they find."""
    return set()


def _in_field_order(frame: pl.LazyFrame, like: pl.Schema) -> tuple[pl.LazyFrame, list[str]]:
    """The rows with the fields of structs in the table's order, and a note if any had to move."""
    given = frame.collect_schema()
    nested = [name for name, dtype in given.items() if dtype.is_nested() and name in like]
    frame = frame.with_columns(in_field_order(col(n), given[n], like[n]).alias(n) for n in nested)
    ordered = frame.collect_schema()
    moved = [name for name in nested if str(ordered[name]) != str(given[name])]
    return frame, [f"The fields of {quoted(moved)} were put in the table's order."] if moved else []


def _new_types(
    draft: Draft, table: Table, frame: pl.LazyFrame, ours: pl.Schema
) -> tuple[dict[str, pl.DataType], list[str]]:
    """Types for the columns that cannot hold the new values, and which of those are empty."""
    unfit = {
        name: dtype
        for name, dtype in frame.collect_schema().items()
        if ours.get(name, dtype) != dtype
        and describe_loss(frame, name, dtype, ours[name]) is not None
    }
    empty = [name for name in unfit if ours[name] == pl.Null]
    empty += empty_columns(draft, table, (name for name in unfit if name not in empty))
    types = {
        name: dtype if name in empty else _wider(draft, table, name, ours[name], dtype)
        for name, dtype in unfit.items()
    }
    return {n: t for n, t in types.items() if t is not None and t != ours[n]}, empty


def _wider(
    draft: Draft, table: Table, name: str, ours: pl.DataType, theirs: pl.DataType
) -> pl.DataType | None:
    """A type for a column's stored values and for new ones, if no stored value would change."""
    wider = wider_type(ours, theirs, or_nearest=True)
    # A decimal has at most 38 digits, so more places may leave too few for an earlier value.
    is_certain = wider_type(ours, theirs) is not None and "precision=38" not in str(wider)
    if wider is None or is_certain:
        return wider
    earlier = Scanner.of(draft.project, table).part(table.base)
    return None if describe_loss(earlier, name, ours, wider) else wider


def _with_schema(
    draft: Draft, table: Table, schema: Mapping[str, pl.DataType], empty: list[str]
) -> Table:
    """The table with these columns and types. Its files stay as they are."""
    base = table.base
    in_files = {column.name: column.in_files for column in base.columns}
    for name in schema:
        if name not in in_files:  # A renamed column may still have this name in the files.
            in_files[name] = unused_name(in_files.values(), name)
    columns = tuple(
        replace(
            column, stored=None if in_files[column.name] == column.name else in_files[column.name]
        )
        for column in identify(schema, table.columns)
    )
    no_rows = pl.LazyFrame(schema={in_files[name]: dtype for name, dtype in schema.items()})
    (schema_file,) = draft.once(("schema", columns), partial(draft.write, no_rows))

    present = dict.fromkeys(file.hash for file in base.files)
    groups = base.evolution.older if base.evolution else ()
    grouped = base.older_hashes
    latest = OlderFiles(tuple(hash_ for hash_ in present if hash_ not in grouped))
    older = tuple(
        OlderFiles(hashes, (*group.empty, *(in_files[name] for name in empty)))
        for group in (*groups, latest)
        if (hashes := tuple(hash_ for hash_ in group.hashes if hash_ in present))
    )
    content = fingerprint(base.content, [(c.in_files, c.type) for c in columns])
    base = replace(base, columns=columns, content=content, evolution=Evolution(schema_file, older))
    return replace(table, parts=(base, *table.parts[1:]))
