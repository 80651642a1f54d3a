"""Finding a type for the values of two others."""

from typing import Any

import polars as pl

from injectlab.tables.cast import holds

MAX_DIGITS = 38


def wider_type(ours: Any, theirs: Any, *, or_nearest: bool = False) -> pl.DataType | None:
    """The narrowest type that holds every value of both, if there is one.

    The exception is a decimal that would need more than 38 digits: it gets 38. With
    `or_nearest`, numbers that no type holds get Float64 or Int64. The caller checks their values.
    """
    both = (ours, theirs)
    if all(isinstance(dtype, pl.List) for dtype in both):
        inner = wider_type(ours.inner, theirs.inner, or_nearest=or_nearest)
        return None if inner is None else pl.List(inner)
    if all(isinstance(dtype, pl.Struct) for dtype in both):
        other = theirs.to_schema()
        fields = {
            f.name: wider_type(f.dtype, other.get(f.name, pl.Null()), or_nearest=or_nearest)
            for f in ours.fields
        }
        known = {name: dtype for name, dtype in fields.items() if dtype is not None}
        return pl.Struct(known) if list(known) == list(fields) == list(other) else None
    if any(t.is_decimal() for t in both) and all(t.is_decimal() or t.is_integer() for t in both):
        scale = max(getattr(dtype, "scale", 0) for dtype in both)
        return pl.Decimal(min(max(map(_whole_digits, both)) + scale, MAX_DIGITS), scale)
    others = (
        [pl.Float64()] if any(t.is_float() for t in both) else [pl.Int16(), pl.Int32(), pl.Int64()]
    )
    candidates: list[pl.DataType] = [*both, *others]
    for wide in candidates:
        if all(dtype == wide or holds(str(wide), str(dtype)) for dtype in both):
            return wide
    is_plain = all(dtype.is_integer() or dtype.is_float() for dtype in both)
    return candidates[-1] if or_nearest and is_plain else None


def in_field_order(values: pl.Expr, given: Any, like: Any) -> pl.Expr:
    """The values with the fields of their structs, at any depth, in the order that `like` has."""
    if str(given) == str(like):
        return values
    if isinstance(given, pl.List) and isinstance(like, pl.List):
        return values.list.eval(in_field_order(pl.element(), given.inner, like.inner))
    if not (isinstance(given, pl.Struct) and isinstance(like, pl.Struct)):
        return values
    types, places = given.to_schema(), {f.name: at for at, f in enumerate(given.fields)}
    if types.keys() != like.to_schema().keys():
        return values
    # Fields are taken by number, since Polars takes some names for patterns.
    numbered = values.struct.rename_fields([str(at) for at in places.values()])
    fields = (
        in_field_order(numbered.struct.field(str(places[f.name])), types[f.name], f.dtype)
        for f in like.fields
    )
    ordered = pl.struct(f.alias(str(at)) for at, f in enumerate(fields)).struct.rename_fields(
        [f.name for f in like.fields]
    )
    return pl.when(values.is_not_null()).then(ordered)


def _whole_digits(dtype: Any) -> int:
    if dtype.is_decimal():
        return int(dtype.precision - dtype.scale)
    return len(str(pl.select(dtype.max()).item()))
