"""Every type and every column name, through every command that carries rows."""

import datetime as dt
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab import InjectlabError
from injectlab.tables.columns import col, quote

INTEGERS = [getattr(pl, f"{u}Int{bits}") for u in ("", "U") for bits in (8, 16, 32, 64, 128)]
SERIES = [
    *(pl.select(pl.concat([t.max(), t.min(), pl.lit(None, t)])).to_series() for t in INTEGERS),
    *(pl.Series([float("nan"), -0.5, None], dtype=t) for t in (pl.Float16, pl.Float32, pl.Float64)),
    pl.Series([Decimal("1234567890123456789012345678.1234567890"), Decimal(0), None]),
    pl.Series([True, False, None]),
    pl.Series(["", "é\0" * 20, None]),
    pl.Series([b"", b"\xff", None]),
    pl.Series([dt.date(1, 1, 1), dt.date(9999, 12, 31), None]),
    pl.Series([dt.time(23, 59, 59, 999999), dt.time(0), None]),
    *(
        pl.Series([1, -1, None], dtype=dtype)
        for unit in ("ms", "us", "ns")
        for dtype in (pl.Duration(unit), pl.Datetime(unit), pl.Datetime(unit, "Asia/Kathmandu"))
    ),
    pl.Series(["b", "a", None], dtype=pl.Categorical),
    pl.Series(["b", "a", None], dtype=pl.Categorical(pl.Categories("own", physical=pl.UInt8))),
    pl.Series(["lo", "hi", None], dtype=pl.Enum(["lo", "unused", "hi"])),
    pl.Series([None] * 3),
    pl.Series([[1, None], [], None]),
    pl.Series([["a"], [], None], dtype=pl.List(pl.Enum(["a"]))),
    pl.Series([[1, 2], [3, None], None], dtype=pl.Array(pl.Int8, 2)),
    pl.Series([{"*": [{"a": 1}]}, {"*": None}, None]),
    pl.Series([{"a": 1}, {}, None], dtype=pl.Map(pl.String, pl.Int64)),
    pl.Series([1, 2, None]).ext.to(pl.Extension("example.unit", pl.Int64, "m")),
]
NAMES = [
    "*",
    "^a$",
    "^.*$",
    "a",
    "A",
    "b.c",
    "",
    " ",
    'q"t',
    "it's",
    "a\nb",
    "\\",
    "名前",
    "row",
    "t",
]


def round_trip(realm, frame, key):
    """Yield the frame as each stage has it."""
    source, consumer = (realm.project(name, create=True) for name in ("source", "consumer"))
    source.load_table("t", frame[:1], key=key)
    source.load_table("t", frame[1:2], mode="append")
    source.load_table("t", frame, mode="upsert")
    yield source["t"]
    yield source.create_package("p")["t"]
    consumer.inject("p")
    yield consumer["t"]
    yield consumer.query("SELECT * FROM t")

    others = [name for name in frame.columns if name != key]
    copies = {f"copy {number}": name for number, name in enumerate(others)}
    consumer.add_columns("t", frame.rename({v: k for k, v in copies.items()}).reverse(), on=key)
    consumer.derive("t", **{f"derived {copy}": quote(name) for copy, name in copies.items()})
    source.load_table("t", frame.reverse())
    source.create_package("p")
    consumer.refresh()
    for _ in ("injected", "detached"):
        for prefix in ("", "derived "):
            back = (col(prefix + copy).alias(name) for copy, name in copies.items())
            yield consumer["t"].select(col(key), *back).reverse().select(map(col, frame.columns))
        consumer.detach_all_tables()


def test_every_type(realm):
    frame = pl.DataFrame({"id": [3, 1, 2]} | {f"{n} {s.dtype}": s for n, s in enumerate(SERIES)})
    stages = [stage.collect() for stage in round_trip(realm, frame, "id")]
    assert len(stages) == 8
    for stage in stages:
        assert stage.schema == frame.schema
        assert repr(stage.to_dicts()) == repr(frame.to_dicts())


@pytest.mark.parametrize("key", ["*", "^a$", "", "row"])
def test_awkward_names(realm, key):
    frame = pl.DataFrame({name: [n + 30, n, n + 60] for n, name in enumerate(NAMES)})
    for stage in round_trip(realm, frame, key):
        assert_frame_equal(stage.collect(), frame)


def test_awkward_names_in_commands_that_take_columns(realm):
    project = realm.project("p", create=True)
    frame = pl.DataFrame({name: [n] for n, name in enumerate(NAMES)})
    for table in ("l", "r"):
        project.load_table(table, frame.rename({"a": table + "x"}), key="*")
    project.add_join("l", "r", on={"^a$": "^a$"})
    project.add_check("l", unique="*")
    project.describe_table("l", columns={"*": "A star"})
    project.create_package("p")
    project.load_table(
        "l", frame.rename({"a": "lx"}).with_columns(pl.lit(9, pl.Int64).alias("^a$"))
    )
    project.create_package("p")
    assert project.select(["l.*", "r.^a$"]).collect().rows() == [(0, None)]
    assert project.to_pandas("l", columns="*", where='"^a$" = 9').to_dict("list") == {"*": [0]}
    assert realm.diff("p@1", "p@2", table="l").collect().row(0)[:4] == ("changed", 0, 1, 9)


def test_a_table_without_rows_keeps_its_columns(realm, sales):
    project = realm.project("p", create=True)
    project.load_table("t", sales.clear(), key="id")
    project.derive("t", net="price * qty")
    assert project.create_package("p")["t"].collect().schema == sales.schema | {"net": pl.Float64}
    project.load_table("t", sales, mode="append")
    assert project["t"].collect()["net"].to_list() == [5, 4, 10]


@pytest.mark.parametrize("frame", [pl.DataFrame({"o": [object()]}), pl.DataFrame()])
def test_what_cannot_be_stored_is_refused(retail, frame):
    with pytest.raises(InjectlabError, match="objects|no columns"):
        retail.load_table("t", frame)
    assert "t" not in retail
