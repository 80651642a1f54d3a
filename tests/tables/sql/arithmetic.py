"""Seeded tables and formulas over every numeric type, and DuckDB's answers for them."""

from dataclasses import dataclass
from decimal import Decimal
from random import Random

import duckdb
import polars as pl

INTEGERS = {
    f"{letter}{bits}": getattr(pl, f"{prefix}Int{bits}")
    for letter, prefix in (("i", ""), ("u", "U"))
    for bits in (8, 16, 32, 64, 128)
}
DECIMALS = {"d4": pl.Decimal(4, 1), "d15": pl.Decimal(15, 2), "d38": pl.Decimal(38, 3)}
FLOATS = {"f32": pl.Float32, "f64": pl.Float64}
COLUMNS = INTEGERS | DECIMALS | FLOATS
WINDOWS = [
    "()",
    "(PARTITION BY part)",
    "(ORDER BY id)",
    "(PARTITION BY part ORDER BY id DESC)",
    "(PARTITION BY part ORDER BY i8 NULLS LAST)",
]
MOVING = "(PARTITION BY part ORDER BY id ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)"


def numbers(seed, rows, *, first_id=0, largest=2**127):
    """Each column holds nulls, small numbers and the ends of its range, up to `largest`."""
    random, columns = Random(seed), {}
    for name, dtype in COLUMNS.items():
        if name in FLOATS:
            pool = [random.randint(-(2**23), 2**23) / 8 for _ in range(20)] + [0.0, 49.0]
        else:
            size = int(name[1:])
            top = 10**size if name in DECIMALS else 2 ** (size - name.startswith("i"))
            top = min(top, largest)
            pool = [top - 1, top - 2, 0, 1, 49]
            pool += [random.randrange(min(top, 10 ** random.randint(1, 38))) for _ in range(15)]
            if not name.startswith("u"):
                pool += [-value for value in pool] + [-top] * (name in INTEGERS)
            if name in DECIMALS:
                pool = [Decimal(f"{value}e-{dtype.scale}") for value in pool]
        values = pl.Series(pool + [None] * 4, dtype=dtype)
        columns[name] = values.sample(rows, with_replacement=True, seed=random.randrange(2**32))
    ids = pl.int_range(first_id, first_id + rows, eager=True).shuffle(seed)
    return pl.DataFrame({"id": ids, "part": ids * 7 % 3, **columns})


@dataclass
class Formula:
    """`kind` is "integer", "decimal" or "float". `steps` are it and all that it is made of."""

    sql: str
    kind: str
    steps: tuple[str, ...]


def _made(sql, kind, *parts):
    return Formula(sql, kind, (sql, *(step for part in parts for step in part.steps)))


def _wider(*parts):
    return max((part.kind for part in parts), key=["integer", "decimal", "float"].index)


def _branches(*parts):
    """DuckDB rounds to give wide decimals a common type, so it is told one, in a comment."""
    common = " /*::DECIMAL(38, 12)*/" if _wider(*parts) == "decimal" else ""
    return [f"({part.sql}){common}" for part in parts]


def expression(random, depth, *, exact=False):
    """A row-wise formula. An `exact` one has no floats, so that it can be compared for equality."""
    if depth == 0:
        name = random.choice([name for name in COLUMNS if not (exact and name in FLOATS)])
        return _made(name, {"d": "decimal", "f": "float"}.get(name[0], "integer"))
    shapes = ["+", "-", "*", "+", "-", "*", "neg", "abs", "coalesce", "case", "whole"]
    shape = random.choice(shapes if exact else [*shapes, "/", "/", "power"])
    a = expression(random, depth - 1, exact=exact or shape == "whole")
    b = expression(random, random.randrange(depth), exact=exact)
    if random.random() < 0.3:
        literal = random.choice(["1", "3", "49", "60", "1000", "(-7)", "3000000000", "1.0", "0.25"])
        b = _made(literal, "decimal" if "." in literal else "integer")
    match shape:
        case "+" | "-" | "*":
            a, b = random.sample([a, b], 2)
            return _made(f"({a.sql} {shape} {b.sql})", _wider(a, b), a, b)
        case "/":
            return _made(f"({a.sql} / nullif({b.sql}, 0))", "float", a, b)
        case "power":
            return _made(f"power({a.sql}, {random.choice([2, 3])})", "float", a)
        case "neg":
            return _made(f"(-{a.sql})", a.kind, a)
        case "abs":
            return _made(f"abs({a.sql})", a.kind, a)
        case "coalesce":
            return _made(f"coalesce({', '.join(_branches(a, b))})", _wider(a, b), a, b)
        case "whole" if a.kind == "integer":
            return _made(f"({a.sql} {random.choice(['//', '%'])} 7)", "integer", a)
    x, y = (expression(random, depth - 1, exact=True) for _ in range(2))
    condition = random.choice([" < ", " >= ", " = ", " <> "]).join(_branches(x, y))
    sql = f"CASE WHEN {condition} THEN {' ELSE '.join(_branches(a, b))} END"
    return _made(sql, _wider(a, b), a, b, x, y)


def aggregate(random, over=""):
    inner = expression(random, random.choice([0, 0, 1]))
    function = random.choice(["sum", "sum", "sum", "avg", "avg" if over == MOVING else "max"])
    sql = f"{function}({inner.sql}){over and f' OVER {over}'}"
    total = _made(sql, "float" if function == "avg" else inner.kind, inner)
    return _made(f"{sql} * 3 - 1", total.kind, total) if random.random() < 0.3 else total


def formulas(seed, count):
    """Row-wise formulas and windows, in turns."""
    random = Random(seed)
    return [
        aggregate(random, random.choice([*WINDOWS, MOVING]))
        if number % 2
        else expression(random, random.randint(1, 3))
        for number in range(count)
    ]


class Oracle:
    """DuckDB over the same numbers in its widest types, so that it seldom overflows itself."""

    def __init__(self, frame):
        self.connection = duckdb.connect()
        self.connection.register(
            "texts", frame.cast(dict.fromkeys(INTEGERS | DECIMALS, pl.String)).to_arrow()
        )
        types = dict.fromkeys(INTEGERS, "HUGEINT") | dict.fromkeys(FLOATS, "DOUBLE")
        types |= {name: f"DECIMAL(38, {dtype.scale})" for name, dtype in DECIMALS.items()}
        casts = ", ".join(f"{name}::{type} AS {name}" for name, type in types.items())
        self.connection.execute(f"CREATE TABLE t AS SELECT id, part, {casts} FROM texts")

    def values(self, sql, rest="FROM t ORDER BY id"):
        """The answer as text, or None if DuckDB overflows."""
        sql = sql.replace("/*", "").replace("*/", "")
        try:
            rows = self.connection.sql(f"SELECT ({sql})::VARCHAR {rest}").to_arrow_table()
        except (duckdb.OutOfRangeException, duckdb.ConversionException):
            return None
        return pl.Series(rows.column(0), dtype=pl.String)

    def largest(self, formula):
        """The largest magnitude that any step of the formula reaches, over all rows."""
        answers = [self.values(f"({step})::DOUBLE", "FROM t") for step in formula.steps]
        if any(answer is None for answer in answers):
            return float("inf")
        return max(answer.cast(pl.Float64).abs().max() or 0 for answer in answers)

    def check(self, formula, compute, rest="FROM t ORDER BY id"):
        """Hold that `compute()` gives the true values, or overflows with reason. Say which."""
        try:
            got = compute()
        except Exception as error:
            assert "Numeric overflow" in str(error), formula.sql
            assert self.largest(formula) * (4 if "GROUP" in rest else 1) >= 2**63, formula.sql
            return "overflow"
        if (wanted := self.values(formula.sql, rest)) is None:
            return "unknown"
        assert got.dtype.is_float() == (formula.kind == "float"), formula.sql
        if got.dtype.is_float():
            got, wanted = got.cast(pl.Float64), wanted.cast(pl.Float64)
            is_same = got.is_close(wanted, rel_tol=1e-12, nans_equal=True)
            if not is_same.all():  # Where large terms cancel out, their rounding is what is left.
                is_same |= (got - wanted).abs() <= 1e-13 * self.largest(formula)
            is_same = is_same.fill_null(got.is_null() & wanted.is_null())
        else:
            is_same = _digits(got.cast(pl.String)).eq_missing(_digits(wanted))
        assert is_same.all(), (formula.sql, got.filter(~is_same), wanted.filter(~is_same))
        return "equal"


def _digits(texts):
    return texts.str.replace(r"(\.\d*?)0+$", "$1").str.strip_suffix(".")
