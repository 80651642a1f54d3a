"""How to write each operation so that Polars gives its true result or fails.

Polars computes in the type of the operands, and integers wrap. So an operation is computed in a
type that holds every result that its operands allow, and is then cast to the type of its result.
That cast fails if the value does not fit. Polars checks decimals itself, except in sums.
"""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Protocol

import polars as pl

from injectlab.errors import InputError

MAX_ROWS = 2**32  # Of a frame in Polars, and so of the terms of a sum.
_SUMMABLE_DIGITS = 28  # MAX_ROWS such numbers add up to less than 39 digits.

Bounds = tuple[int, int]

_BIGINT, _UBIGINT, _HUGEINT, _DOUBLE = pl.Int64(), pl.UInt64(), pl.Int128(), pl.Float64()
_DIGITS = pl.Decimal(38, 0)  # No wider than Int128, but checked.
_SPELLINGS: dict[pl.DataType, str] = {
    _BIGINT: "BIGINT",
    _UBIGINT: "UBIGINT",
    _HUGEINT: "HUGEINT",
    _DOUBLE: "DOUBLE",
    _DIGITS: "DECIMAL(38, 0)",
}
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_MOVING = re.compile(r"\b(ROWS|RANGE|GROUPS) .*(?<!UNBOUNDED) (PRECEDING|FOLLOWING)\b", re.I)
_WINDOW = re.compile(r"\bOVER\b", re.I)
_IN_DOUBLE = re.compile(r"pow|power|total")
_ACCUMULATING = re.compile(r"avg|corr|covar\w*|exp|std\w+|sum|var(_\w+|iance)?")


class Call(Protocol):
    def __call__(self, arguments: Sequence[str], /, function: str = ...) -> str:
        """Write a call with its DISTINCT, FILTER and OVER, or the same of another function."""


@dataclass(frozen=True)
class Term:
    """An operand or a result.

    Attributes:
        sql: Its text, which can stand where the original text stood.
        dtype: Its type.
        known: Bounds on an integer, where they are narrower than its type's.
        constant: Its value, if it is an integer that is known without reading rows.
        uncast: The same value before its last cast, which a further operation can build on.
    """

    sql: str
    dtype: pl.DataType
    known: Bounds | None = None
    constant: int | None = None
    uncast: "Term | None" = None

    @property
    def is_integer(self) -> bool:
        return self.constant is not None or self.dtype.is_integer() or self.dtype == pl.Boolean

    @property
    def is_number(self) -> bool:
        return self.is_integer or self.dtype.is_numeric()

    @property
    def bounds(self) -> Bounds:
        return self.known or _range(self.dtype)

    def bracketed(self) -> "Term":
        return replace(self, sql=f"({self.sql})", uncast=self.uncast and self.uncast.bracketed())


def sql_of(result: Term | str) -> str:
    return result if isinstance(result, str) else result.sql


def constant(value: int, sql: str) -> Term:
    """An integer literal or parameter. Polars takes a literal past Int64 for a decimal."""
    return Term(sql, _BIGINT if _fits((value, value), _BIGINT) else _HUGEINT, (value, value), value)


def binary(left: Term, symbol: str, right: Term) -> Term | str:
    """`left symbol right`. Plain text is SQL whose type is left to Polars."""
    if symbol in _OPERATORS and any(map(_holds_integers, (left, right))):
        raise InputError(
            f"{symbol} on a whole list or struct of integers could overflow unnoticed. Apply it "
            "to a field, or write list_transform(list, lambda x: x * 2)."
        )
    if not (left.is_number and right.is_number):
        return _temporal(left, symbol, right)
    if symbol == "/":
        return _quotient(left, right)
    if not (left.is_integer and right.is_integer):
        return f"{_widened(left)} {symbol} {_widened(right)}"
    if symbol in _OPERATORS:
        return _integer(left, symbol, right)
    if symbol == "//" and not _fits(left.bounds, _BIGINT):  # Polars would make it an Int64.
        quotient = f"{_cast(left.sql, _DIGITS)} // NULLIF({_cast(right.sql, _DIGITS)}, 0)"
        return Term(_cast(quotient, _HUGEINT), _HUGEINT)
    return f"{left.sql} {symbol} {right.sql}"


def negated(term: Term) -> Term | str:
    if term.constant is not None:
        return constant(-term.constant, f"- {term.sql}")
    if not term.is_integer:
        return f"- {_widened(term)}"
    low, high = term.bounds
    return _computed((-high, -low), [term], lambda operands: f"- {operands[0]}")


def has_rule(function: str) -> bool:
    """Whether `called` may change a call of this function, which is in lower case."""
    is_float = _IN_DOUBLE.fullmatch(function) or _ACCUMULATING.fullmatch(function)
    return bool(is_float) or function in ("abs", "array_sum", "div")


def called(function: str, arguments: Sequence[Term], call: Call) -> Term | str:
    """A call that `has_rule`."""
    first = arguments[0]
    if _IN_DOUBLE.fullmatch(function):
        return Term(call([double(t) if t.is_number else t.sql for t in arguments]), _DOUBLE)
    if function == "div" and len(arguments) == 2:
        left, right = (term.bracketed() for term in arguments)
        quotient = binary(left, "//", right)
        return f"({quotient})" if isinstance(quotient, str) else quotient
    if len(arguments) == 1:
        if function == "abs" and first.is_integer:
            return _computed((0, max(map(abs, first.bounds))), [first], call)
        if function == "sum":
            return _sum(first, call)
        if function == "avg" and _is_longer_than_double(first):
            return exact_mean(first, call)
        if function == "array_sum" and isinstance(first.dtype, pl.List | pl.Array):
            return _array_sum(first, Term("", first.dtype.inner), call)  # type: ignore[arg-type]
    return call([_widened(term) for term in arguments])


def exact_mean(term: Term, call: Call) -> Term:
    """The mean of integers or decimals, from their exact sum."""
    total = _sum(term, partial(call, function="sum"))
    total = total if isinstance(total, str) else total.uncast or total
    count = call([term.sql], function="count")
    return Term(f"({_cast(sql_of(total), _DOUBLE)} / {count})", _DOUBLE)


def double(term: Term) -> str:
    return term.sql if term.dtype == _DOUBLE else _cast(term.sql, _DOUBLE)


def summable(term: Term) -> str:
    """The term in a type whose sums cannot wrap, for a place where a sum can have no guard."""
    if isinstance(term.dtype, pl.Decimal):
        return f"CAST({term.sql} AS DECIMAL({_SUMMABLE_DIGITS}, {term.dtype.scale}))"
    if term.is_integer:
        return _cast(f"CAST({term.sql} AS DECIMAL({_SUMMABLE_DIGITS}, 0))", _HUGEINT)
    return term.sql


def compared(term: Term, other: Term) -> str:
    """One side of a comparison. Polars would turn a large UInt128 into null to compare it."""
    is_at_risk = term.dtype == pl.UInt128 and other.is_integer and other.bounds[0] < 0
    return _cast(term.sql, _HUGEINT) if is_at_risk else term.sql


def _quotient(left: Term, right: Term) -> Term:
    """Polars divides by a single value by multiplying with its inverse, which makes 49 / 49 less
    than 1. Adding a zero for each row makes the divisor a column, and the division exact.
    """
    dividend, divisor = double(left), double(right)
    has_exact_inverse = right.constant is not None and right.constant.bit_count() <= 1
    if left.constant is None and not has_exact_inverse:
        divisor = f"({divisor} + 0 * sign({dividend}))"
    return Term(f"{dividend} / {divisor}", _DOUBLE)


def _integer(left: Term, symbol: str, right: Term) -> Term:
    def bounds(left: Term, right: Term) -> Bounds:
        corners = [_OPERATORS[symbol](a, b) for a in left.bounds for b in right.bounds]
        return min(corners), max(corners)

    if left.constant is not None and right.constant is not None:
        value = bounds(left, right)[0]
        is_small = _fits((value, value), pl.Int32())  # Else Polars is unsure of its type.
        return constant(value, f"{left.sql} {symbol} {right.sql}" if is_small else f"({value})")
    operands = [left.uncast or left, right.uncast or right]
    if not _fits(bounds(*operands), _HUGEINT):
        operands = [left, right]
    return _computed(bounds(*operands), operands, f" {symbol} ".join, like=[left, right])


def _computed(
    bounds: Bounds,
    operands: Sequence[Term],
    write: Callable[[Sequence[str]], str],
    like: Sequence[Term] = (),
) -> Term:
    """An integer operation. It gives an Int64, unless a term that it is `like` is wider."""
    ranges = [bounds, *(term.bounds for term in operands)]
    roomy = (dtype for dtype in (_BIGINT, _HUGEINT) if all(_fits(r, dtype) for r in ranges))
    work = next(roomy, _DIGITS)
    # A result that already has the type is not cast again, or a long sum would nest too deeply.
    sql = write(
        [t.sql if t.dtype == work and _is_result(t) else _cast(t.sql, work) for t in operands]
    )
    result = _result_type(like or operands, bounds)
    uncast = Term(sql, work, _clamped(bounds, work))
    if work == result:
        return uncast
    return Term(_cast(sql, result), result, _clamped(bounds, result), uncast=uncast)


def _result_type(operands: Sequence[Term], bounds: Bounds) -> pl.DataType:
    types = {term.dtype for term in operands}
    if types & {_HUGEINT, pl.UInt128()}:
        return _HUGEINT
    if _UBIGINT in types:
        return _UBIGINT if bounds[0] >= 0 else _HUGEINT
    return _BIGINT


def _is_result(term: Term) -> bool:
    return term.known is not None and term.constant is None


def _sum(term: Term, call: Call) -> Term | str:
    if term.is_integer:
        low, high = term.bounds
        bounds = (min(low, 0) * MAX_ROWS, max(high, 0) * MAX_ROWS)
        if _fits(bounds, _HUGEINT):
            return _computed(bounds, [term], call)
        return Term(_estimated(call([_cast(term.sql, _HUGEINT)]), term, 0, call), _HUGEINT)
    if isinstance(term.dtype, pl.Decimal):
        scale, total = term.dtype.scale, call([term.sql])
        if _MOVING.search(call([])):  # Polars has these for integers alone.
            units = call([_cast(f"({term.sql}) * {10**scale}", _HUGEINT)])
            total = f"({_cast(units, _DIGITS)} * {Decimal(1).scaleb(-scale):f})"
        may_wrap = term.dtype.precision > _SUMMABLE_DIGITS
        return _estimated(total, term, scale, call) if may_wrap else total
    if term.dtype == pl.Duration:
        return _guarded(call([term.sql]), _sum(_ticks(term), call))
    return call([_widened(term)])


def _is_longer_than_double(term: Term) -> bool:
    """Polars averages in floats, in which large values that cancel out swallow the small ones."""
    if isinstance(term.dtype, pl.Decimal):
        return term.dtype.precision > 15
    return term.is_integer and max(map(abs, term.bounds)) > 2**53


def _estimated(total: str, term: Term, scale: int, call: Call) -> str:
    """A sum that nothing is wider than. It has not wrapped if an estimate of it has 38 digits."""
    if _WINDOW.search(call([])) or not term.dtype.is_decimal():
        estimate = call([double(term)])
    else:  # Polars averages in floats, at a fifth of the cost of a cast to them.
        estimate = f"{call([term.sql], function='avg')} * {call([term.sql], function='count')}"
    return _guarded(total, f"CAST({estimate} AS DECIMAL(38, {scale}))")


def _array_sum(array: Term, item: Term, call: Call) -> Term | str:
    if item.is_integer:
        work = _DIGITS if item.dtype in (_HUGEINT, pl.UInt128()) else _HUGEINT
        result = _result_type([item], item.bounds)
        return Term(_cast(call([f"CAST({array.sql} AS {_SPELLINGS[work]}[])"]), result), result)
    if item.dtype == pl.Duration:
        ticks = Term(f"CAST({array.sql} AS BIGINT[])", pl.List(_BIGINT))
        return _guarded(call([array.sql]), _array_sum(ticks, _ticks(item), call))
    return call([f"CAST({array.sql} AS DOUBLE[])" if item.dtype.is_float() else array.sql])


def _temporal(left: Term, symbol: str, right: Term) -> str:
    """Durations and dates are counts of ticks and of days, which wrap as any integers do."""
    sql = f"{left.sql} {symbol} {right.sql}"
    number, other = (left, right) if left.is_integer else (right, left)
    if number.is_integer and other.dtype == pl.Duration and symbol == "*":
        return _guarded(sql, _integer(_ticks(other), "*", number))
    if number.is_integer and other.dtype == pl.Date and symbol in ("+", "-"):
        if number.constant is not None and abs(number.constant) < 2**30:
            return sql
        days = _integer(_ticks(other), symbol, number.bracketed())
        return _guarded(sql, f"CAST({days.sql} AS INT)")
    return sql


def _holds_integers(term: Term) -> bool:
    return term.dtype.is_nested() and "Int" in str(term.dtype)


def _ticks(term: Term) -> Term:
    return Term(_cast(term.sql, _BIGINT), _BIGINT)


def _guarded(sql: str, check: Term | str) -> str:
    """The value, once a `check` that is null just when it is has been computed without failing."""
    return f"CASE WHEN {sql_of(check)} IS NOT NULL THEN {sql} END"


def _cast(sql: str, dtype: pl.DataType) -> str:
    return f"CAST({sql} AS {_SPELLINGS[dtype]})"


def _widened(term: Term) -> str:
    return double(term) if term.dtype.is_float() else term.sql


def _range(dtype: pl.DataType) -> Bounds:
    if dtype == pl.Boolean:
        return 0, 1
    if dtype == _DIGITS:
        return -(10**38), 10**38
    bits = int(str(dtype).rpartition("Int")[2])
    if dtype.is_unsigned_integer():
        return 0, 2**bits - 1
    return -(2 ** (bits - 1)), 2 ** (bits - 1) - 1


def _fits(bounds: Bounds, dtype: pl.DataType) -> bool:
    return _clamped(bounds, dtype) == bounds


def _clamped(bounds: Bounds, dtype: pl.DataType) -> Bounds:
    least, most = _range(dtype)
    low, high = (min(max(bound, least), most) for bound in bounds)
    return low, high
