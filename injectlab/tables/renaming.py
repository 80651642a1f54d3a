"""Giving columns other names without writing their files again."""

from collections.abc import Mapping

from msgspec.structs import replace

from injectlab.store.records.tables import Column, Formula, Part, Table


def with_names(table: Table, names: Mapping[str, str]) -> Table:
    """The table with columns renamed. A formula that read one is no longer run when scanning."""
    if not names:
        return table
    parts = tuple(_part(part, names) for part in table.parts)
    return replace(table, parts=parts, key=tuple(names.get(name, name) for name in table.key))


def _part(part: Part, names: Mapping[str, str]) -> Part:
    recipe = part.recipe
    if recipe and not names.keys().isdisjoint(recipe.reads):
        recipe = replace(recipe, reads=tuple(names.get(name, name) for name in recipe.reads))
        if isinstance(recipe, Formula):
            recipe = replace(recipe, rowwise_in=None)
    return replace(
        part,
        columns=tuple(_column(column, names) for column in part.columns),
        key=tuple(_column(column, names) for column in part.key),
        recipe=recipe,
    )


def _column(column: Column, names: Mapping[str, str]) -> Column:
    name = names.get(column.name, column.name)
    return replace(column, name=name, stored=None if name == column.in_files else column.in_files)
