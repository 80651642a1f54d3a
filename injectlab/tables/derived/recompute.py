"""Keeping derived and added columns right while the rows under them change."""

from collections.abc import Sequence
from datetime import date
from functools import partial, reduce

import polars as pl
from msgspec.structs import replace

from injectlab.errors import InputError, RefusedError
from injectlab.failures import explained
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile, fingerprint, new_id
from injectlab.store.records.loads import Load, LoadLog
from injectlab.store.records.tables import (
    AddedValues,
    Column,
    Formula,
    KeyedColumns,
    Lookup,
    Part,
    Table,
)
from injectlab.store.records.workbooks import Labels
from injectlab.tables import keys, sql
from injectlab.tables.cast import cast_exactly
from injectlab.tables.columns import col, cols, identify
from injectlab.tables.derived import formulas
from injectlab.tables.derived.by_file import write_by_file
from injectlab.tables.derived.labels import label_of
from injectlab.tables.scan import Scanner, scan, scan_own
from injectlab.wording import quoted


def without_additions(table: Table) -> Table:
    """The table without this project's additions."""
    return replace(table, parts=table.parts[: len(table.parts) - len(table.additions)])


def without_given(table: Table) -> Table:
    """The table as it is shared: without added values whose keys match no current row."""
    parts = (
        replace(part, recipe=replace(part.recipe, given=None))
        if isinstance(part.recipe, KeyedColumns)
        else part
        for part in table.parts
    )
    return replace(table, parts=tuple(parts))


def with_additions(draft: Draft, table: Table, additions: Sequence[Part]) -> Table:
    """Attach these additions to a table that has none, and bring each up to date.

    Formulas and labels are computed again, and added columns are matched by their key. This
    raises if an addition cannot be brought up to date.
    """
    taken = set(table.names)
    if clashes := [name for part in additions for name in part.names if name in taken]:
        step = "Remove" if table.package else "Leave it out of the new rows, or remove"
        raise RefusedError(
            f'Table "{table.name}" would get column {quoted(clashes)} with its rows, but this '
            f"project has derived or added one of that name. Nothing was changed. {step} yours "
            "with %drop_columns first."
        )
    pending = list(additions)
    while pending:
        present = set(table.names)
        ready = next((part for part in pending if present.issuperset(_reads(part))), None)
        if ready is None:
            raise _missing_input_error(table, pending)
        pending.remove(ready)
        table = replace(table, parts=(*table.parts, _update_part(draft, table, ready)))
    return table


def alignment(table: Table, part: Part) -> str:
    """A fingerprint of the rows, the key and the values that a part reads. Renames keep it."""
    stored = {c.name: (p.content, c.in_files) for p in table.parts for c in p.columns}
    key, read = ([stored[name] for name in names] for names in (table.key, _reads(part)))
    return f"{fingerprint(table.base.content, read)}:{fingerprint(key)}"


def keyed_part(
    draft: Draft,
    table: Table,
    values: pl.LazyFrame,
    recipe: KeyedColumns,
    earlier: Sequence[Column],
) -> Part:
    """Store `values`, which has a unique key, in the order of the table's rows."""
    on = recipe.reads
    key = list(dict.fromkeys([*table.key, *on]))
    rows = scan(draft.project, table).select(cols(key))
    added = [name for name in values.collect_schema() if name not in on]
    doing = f'Column {quoted(added)} cannot be matched to the rows of "{table.name}"'
    next_step = "Nothing was changed. Use a key of the table's own type that tells its rows apart."
    if not table.key or not set(on).issuperset(table.key):
        keys.check_key(rows, on, f'table "{table.name}"', f"{doing}. {next_step}")
    types = rows.collect_schema()
    values = cast_exactly(values, {name: types[name] for name in on}, doing, next_step)
    with explained(doing, next_step):
        files = draft.write(keys.join_in_order(rows, values, on, "left"))
    part = _part_record(draft, table, files, added, earlier, recipe)
    return replace(part, content=fingerprint([file.hash for file in files]))


def remainder(draft: Draft, table: Table) -> Table | None:
    """The table that is left when its package is detached: the additions and their key."""
    additions = [p for p in table.additions if p.rows or not (p.is_withheld or table.is_emptied)]
    if not additions:
        return None
    is_aligned = not any(part.is_withheld for part in additions)
    own = {name for part in additions for name in part.names}
    columns: list[Column] = []
    pieces: list[pl.LazyFrame] = []
    for part in additions:
        seen = own | {column.name for column in columns}
        taken = [*(column for column in part.key if column.name not in seen), *part.columns]
        columns += taken
        stored = scan_own(draft.project, part.files)
        if table.key and pieces and not all(each.is_trusted for each in table.additions):
            first = pieces[0].select(cols(table.key))
            stored = _in_order_of(first, stored, part.key)
        chosen = taken if is_aligned else (*part.key, *part.columns)
        pieces.append(stored.select(col(c.in_files).alias(c.name) for c in chosen))
    columns.sort(key=lambda column: column.name in own)
    frame = pl.concat(pieces, how="horizontal") if is_aligned else reduce(_merge_by_key, pieces)
    frame = frame.select(cols(c.name for c in columns))
    content = fingerprint([part.content for part in table.additions], [c.name for c in columns])
    files = draft.once(("remainder", content), lambda: draft.write(frame))
    matched_by = [p.recipe.reads for p in table.additions if isinstance(p.recipe, KeyedColumns)]
    # Without a load of its own, subscribers would know it by `content`, which an erasure removes.
    load = Load(new_id(), 0, date.today(), False, content, 0, sum(file.rows for file in files))
    return Table(
        table.name,
        table.id,
        (Part(tuple(replace(column, stored=None) for column in columns), files, content),),
        key=table.key or next(iter(matched_by), ()),
        about=table.about,
        derived_from=table.origins,
        ledger=LoadLog(content, recent=(load,)),
    )


def _merge_by_key(left: pl.LazyFrame, right: pl.LazyFrame) -> pl.LazyFrame:
    has_key = set(left.collect_schema()) & set(right.collect_schema())
    return pl.concat([left, right], how="align_full" if has_key else "diagonal")


def _in_order_of(order: pl.LazyFrame, stored: pl.LazyFrame, key: Sequence[Column]) -> pl.LazyFrame:
    """A part's rows matched by key, as injectlab 0.1 may have stored them in another order."""
    in_files = {c.name: c.in_files for c in key if c.name in order.collect_schema()}
    wanted = order.select(col(name).alias(stored) for name, stored in in_files.items())
    return keys.join_in_order(wanted, stored, list(in_files.values()), "left")


def _reads(part: Part) -> tuple[str, ...]:
    return part.recipe.reads if part.recipe else ()


def _update_part(draft: Draft, table: Table, part: Part) -> Part:
    if part.is_withheld and table.is_emptied:  # There is no row to match its values to.
        return part
    aligned = alignment(table, part)
    if part.aligned == aligned and not Scanner.of(draft.project, table).faults(part):
        return part
    made = draft.once((aligned, part), lambda: _build_part(draft, table, part))
    if isinstance(part.recipe, Formula) and not part.aligned and made.content == part.content:
        return replace(made, content=fingerprint(made.content, "repaired"))  # Its values differ.
    return made


def _build_part(draft: Draft, table: Table, part: Part) -> Part:
    """Build the part from the rows of `table`, by its recipe."""
    recipe = part.recipe
    if isinstance(recipe, Formula):
        return _with_content(_compute_formula(draft, table, part, recipe))
    if isinstance(recipe, Lookup):
        return _with_content(_compute_labels(draft, table, part, recipe))
    given, values = given_values(draft, table, part)
    assert recipe is not None
    types, theirs = scan(draft.project, table).collect_schema(), values.collect_schema()
    for name in recipe.reads:  # A key beyond the range of the table's type matches no row.
        if types[name] != theirs[name] and types[name].is_integer() and theirs[name].is_integer():
            values = values.filter(col(name).cast(types[name], strict=False).is_not_null())
    return keyed_part(draft, table, values, replace(recipe, given=given), part.columns)


def given_values(draft: Draft, table: Table, part: Part) -> tuple[AddedValues, pl.LazyFrame]:
    """Where an added part's values are as they were given, and those under their present names."""
    recipe = part.recipe
    assert isinstance(recipe, KeyedColumns)
    in_files = {column.name: column.in_files for column in part.key}
    # A table that was restored from a package has only the values of its own rows.
    key = tuple(in_files[name] for name in recipe.reads)
    given = recipe.given or AddedValues(part.files, key, part.columns)
    by_id = {column.id: column.in_files for column in given.columns}
    names = [*zip(given.key, recipe.reads, strict=True)]
    names += [(by_id[column.id], column.name) for column in part.columns]
    values = scan_own(draft.project, given.files)
    return given, values.select(col(stored).alias(name) for stored, name in names)


def _with_content(part: Part) -> Part:
    """Fingerprint computed values by their recipe and inputs, or by their hash if random."""
    assert isinstance(part.recipe, Formula | Lookup)
    if isinstance(part.recipe, Formula) and formulas.is_volatile(part.recipe.sql):
        return replace(part, content=fingerprint([file.hash for file in part.files]))
    rule = part.recipe.sql if isinstance(part.recipe, Formula) else part.recipe.labels
    return replace(part, content=fingerprint(rule, part.aligned))


def _compute_labels(draft: Draft, table: Table, part: Part, lookup: Lookup) -> Part:
    (name,), (column,) = part.names, lookup.reads
    frame, what = scan(draft.project, table), f'column "{column}" of "{table.name}"'
    if (labels := draft.get(Labels, lookup.labels)) is None:
        raise RefusedError(
            f"The labels for {what} are not in this project. Nothing was changed. Remove "
            f'"{name}" with %drop_columns, and apply the workbook again.'
        )
    label = label_of(col(column), frame.collect_schema()[column], labels, what)
    values = [*cols(table.key), label.alias(name)]
    files, inputs = write_by_file(draft, table, part, lookup.labels, lambda r: r.select(values))
    with_value = frame.select(col(column).count()).collect().item()
    with_label = scan_own(draft.project, files).select(col(name).count()).collect().item()
    lookup = replace(lookup, unmatched=with_value - with_label)
    return replace(_part_record(draft, table, files, [name], part.columns, lookup), inputs=inputs)


def _compute_formula(draft: Draft, table: Table, part: Part, formula: Formula) -> Part:
    (name,) = part.names
    doing = f'Column "{name}" of "{table.name}" cannot be computed as {formula.sql}'
    outline = sql.outline_expression(formula.sql)
    step = "Correct it with %derive" + (", or use %drop_columns." if part.files else ".")
    if "aggregate" in outline.operations:
        step += " A total needs OVER (), as in sum(price) OVER ()."
    with explained(doing, f"Nothing was changed. {step}"):
        compute = partial(formulas.evaluate, name=name, formula=formula.sql, key=table.key)
        inputs: tuple[str, ...] = ()
        if outline.rowwise:
            files, inputs = write_by_file(draft, table, part, formula.sql, compute)
        elif _has_only_another_key(draft, table, part):  # Do not draw random() again.
            sides = [scan(draft.project, table), Scanner.of(draft.project, table).part(part)]
            files = draft.write(pl.concat(sides, how="horizontal").select(cols([*table.key, name])))
        else:
            files = draft.write(compute(scan(draft.project, table)))
    if sum(file.rows for file in files) != table.rows:
        raise InputError(f"{doing}: it does not give one value for each row. {step}")
    engine = formulas.ENGINE if outline.rowwise else None
    formula = replace(formula, rowwise_in=engine, trusted=True)
    return replace(_part_record(draft, table, files, [name], part.columns, formula), inputs=inputs)


def _has_only_another_key(draft: Draft, table: Table, part: Part) -> bool:
    """Whether a volatile column's stored values still hold, and just their key is out of date."""
    assert isinstance(part.recipe, Formula)
    was, now = (text.partition(":")[0] for text in (part.aligned, alignment(table, part)))
    is_due = was == now and formulas.is_volatile(part.recipe.sql)
    return is_due and not Scanner.of(draft.project, table).faults(part)


def _part_record(
    draft: Draft,
    table: Table,
    files: tuple[DataFile, ...],
    names: Sequence[str],
    earlier: Sequence[Column],
    recipe: Formula | KeyedColumns | Lookup,
) -> Part:
    """Make the record of a part. Its files hold the columns `names`; any others are its key."""
    schema = scan_own(draft.project, files).collect_schema()
    columns = identify(schema, [*table.columns, *earlier])
    own = tuple(column for column in columns if column.name in names)
    key = tuple(column for column in columns if column.name not in names)
    part = Part(own, files, "", recipe=recipe, key=key)
    return replace(part, aligned=alignment(table, part))


def _missing_input_error(table: Table, pending: Sequence[Part]) -> RefusedError:
    obtainable = {*table.names, *(name for part in pending for name in part.names)}
    for part in pending:
        if missing := [name for name in _reads(part) if name not in obtainable]:
            return RefusedError(
                f'Column {quoted(part.names)} of "{table.name}" is built on column '
                f"{quoted(missing)}, which would be gone. Nothing was changed. Redefine it with "
                "%derive or remove it with %drop_columns first."
            )
    names = quoted(name for part in pending for name in part.names)
    return RefusedError(
        f'Column {names} of "{table.name}" would be built on itself. Give the result a new name.'
    )
