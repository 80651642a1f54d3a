"""Totals of floats that do not depend on the order in which the rows arrive.

Polars' threads each add up the rows that they happen to get, so the last digits of a plain sum vary
from run to run. Whatever compares, ranks or rounds that sum can then vary too.
"""

import re
from collections.abc import Sequence

import polars as pl

from injectlab.tables.sql.arithmetic import Call, Term, double, exact_mean

_UNITS = f"{2**40}e0"  # In 1.
_LARGEST = f"{2**55}e0"  # The units of MAX_ROWS smaller numbers add up to an Int128.
_SPREAD = re.compile(r"(stdd?ev|var|covar)(_samp)?|variance|covar_pop|corr")
_DISTINCT = re.compile(r"\w+\(DISTINCT\b", re.I)


def repeatable(function: str, terms: Sequence[Term], call: Call, *, is_window: bool) -> Term | None:
    """The call in a form that gives the same on each run. None if it is to stay as it is."""
    if _DISTINCT.match(call([])) or not all(term.is_number for term in terms):
        return None
    values = [f"({double(term)})" for term in terms]
    match function, terms:
        case "sum", [term] if term.dtype.is_float():
            sql = _sum(values[0], call)
        case "total", [_]:
            sql = f"coalesce({_sum(values[0], call)}, 0e0)"
        case "avg", [term]:
            sql = _mean(values[0], call) if term.dtype.is_float() else exact_mean(term, call).sql
        case _ if _SPREAD.fullmatch(function) and not is_window:  # Each row would get a list.
            sql = _spread(function, values, call)
        case _:
            return None
    return Term(sql, pl.Float64())


def _sum(value: str, call: Call) -> str:
    """Add each value's whole units as integers, which is exact, and what is left over as floats.

    The rest has so few digits that its sum is exact too, unless the values are tiny or huge.
    """
    units = f"round(CASE WHEN abs({value}) < {_LARGEST} THEN {value} ELSE 0e0 END * {_UNITS})"
    whole = call([f"CAST({units} AS HUGEINT)"], function="sum")
    rest = call([f"{value} - {units} / {_UNITS}"], function="sum")
    return f"({rest} + CAST({whole} AS DOUBLE) / {_UNITS})"


def _mean(value: str, call: Call) -> str:
    return f"({_sum(value, call)} / {call([value], function='count')})"


def _spread(function: str, values: Sequence[str], call: Call) -> str:
    """A variance or its like, from each group's deviations in sorted order."""
    if len(values) > 1:
        is_whole = " AND ".join(f"{value} IS NOT NULL" for value in values)
        values = [f"(CASE WHEN {is_whole} THEN {value} END)" for value in values]
    x, y = values[0], values[-1]

    def deviations(value: str) -> str:
        items = call([f"{value} ORDER BY {', '.join(values)}"], function="array_agg")
        return f"({items} - {_mean(value, call)})"

    def products(one: str, other: str) -> str:
        items = f"{deviations(one)} * {deviations(other)}"
        return f"array_sum(list_transform({items}, lambda item: coalesce(item, 0e0)))"

    count, lost = call([x], function="count"), int(function not in ("corr", "covar_pop"))
    if function == "corr":
        result = f"{products(x, y)} / (sqrt({products(x, x)}) * sqrt({products(y, y)}))"
    else:
        result = f"{products(x, y)} / (CAST({count} AS DOUBLE) - {lost})"
    result = f"sqrt({result})" if function.startswith("std") else result
    return f"CASE WHEN {count} > {lost} THEN {result} END"
