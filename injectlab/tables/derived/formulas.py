"""Computing a formula in a table's row order, and comparing the result with stored values."""

import polars as pl

from injectlab.progress import interruptible
from injectlab.tables import sql
from injectlab.tables.cast import differs
from injectlab.tables.columns import col, cols, unused_name

# Names what computes a formula. The suffix counts the changes to injectlab's own SQL rules.
ENGINE = f"{pl.__version__}+1"


def is_volatile(formula: str) -> bool:
    """Whether the same rows may give other values next time, as with random() and now()."""
    return sql.outline_expression(formula).is_volatile


def evaluate(
    rows: pl.LazyFrame, name: str, formula: str, key: tuple[str, ...] = ()
) -> pl.LazyFrame:
    """The `key` columns and then the formula's values, called `name`, in the order of `rows`.

    A formula with a window is computed at once, and any other when the result is collected.
    """
    if "window" not in sql.outline_expression(formula).operations:
        return sql.with_column(rows, name, formula).select(cols([*key, name]))
    # Polars' streaming engine returns a window's rows in any order, and its optimizer may drop a
    # sort by row number. So the in-memory engine is used, and its order is checked by value.
    number = unused_name([*rows.collect_schema(), name])
    plan = sql.with_column(rows.with_row_index(number), name, formula)
    plan = plan.select(cols([number, *key, name]))
    values = interruptible(lambda _: plan.collect(engine="in-memory"))
    numbers = values.drop_in_place(number).cast(pl.Int64)
    expected = pl.int_range(values.height, eager=True)
    if not numbers.equals(expected):
        values = values[pl.Series(numbers.to_numpy().argsort())]
    return values.lazy()


def count_differences(stored: pl.LazyFrame, computed: pl.LazyFrame) -> int:
    """In how many rows two frames of one column differ by more than rounding explains."""
    sides = {"stored": stored, "computed": computed}
    named = [frame.select(pl.first().alias(side)) for side, frame in sides.items()]
    both = pl.concat(named, how="horizontal")
    old_type, new_type = both.collect_schema().dtypes()
    old, new = cols(sides)
    if old_type.is_numeric() and new_type.is_float():
        old, new = old.cast(pl.Float64), new.cast(pl.Float64)
        # Sums are added up in any order, so one that cancels out leaves noise as large as this.
        noise = 1e-12 * col("computed").filter(new.is_finite()).abs().mean().fill_null(0)
        precision = 1e-9 if old_type == new_type == pl.Float64 else 1e-4
        is_close = old.is_close(new, rel_tol=precision, nans_equal=True) | (
            (old - new).abs() <= noise
        )
        is_same = is_close.fill_null(old.is_null() & new.is_null())
    else:
        is_same = ~differs(old, old_type, new, new_type)
    return int(both.select(is_same.not_().sum()).collect().item())
