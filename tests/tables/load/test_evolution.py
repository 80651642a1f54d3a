"""Tables whose columns and types change as rows are added."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.dataset
import pytest
from polars.testing import assert_frame_equal

import injectlab
from injectlab import InputError


@pytest.fixture
def project(realm):
    return realm.project("p", create=True)


def column(values, dtype=None, name="^v$"):
    return pl.DataFrame([pl.Series(name, values, dtype)])


def point(x):
    return pl.Struct({"x": x, "*": pl.String})


WIDENINGS = [
    ([1], pl.Int32, [2**40], pl.Int64, pl.Int64),
    ([200], pl.UInt8, [-1], pl.Int8, pl.Int16),
    ([1], pl.Int32, [2.5], pl.Float64, pl.Float64),
    ([2**53], pl.Int64, [2.5], pl.Float64, pl.Float64),
    ([[1]], pl.List(pl.Int64), [[2.5]], None, pl.List(pl.Float64)),
    ([1], pl.UInt64, [-1], pl.Int64, pl.Int64),
    ([0.5], pl.Float32, [0.1], pl.Float64, pl.Float64),
    ([Decimal("12.5")], pl.Decimal(3, 1), [Decimal("1.125")], pl.Decimal(4, 3), pl.Decimal(5, 3)),
    ([Decimal("1.5")], pl.Decimal(38, 1), [Decimal("1.25")], pl.Decimal(38, 2), pl.Decimal(38, 2)),
    (["a"], pl.Enum(["a"]), ["b"], pl.Enum(["a", "b"]), pl.Enum(["a", "b"])),
    ([datetime(2024, 1, 1)], pl.Datetime("ms"), [datetime.max], pl.Datetime, pl.Datetime("us")),
    ([[1]], pl.List(pl.Int8), [[999]], pl.List(pl.Int64), pl.List(pl.Int64)),
    ([[]], pl.List(pl.Null), [["a"]], pl.List(pl.String), pl.List(pl.String)),
    ([{"x": 1, "*": "a"}, None], point(pl.Int8), [{"x": 999, "*": "b"}], None, point(pl.Int64)),
    ([None], pl.Null, [[1]], None, pl.List(pl.Int64)),
    ([None], pl.String, [date(2024, 1, 1)], None, pl.Date),
    ([None], pl.Float64, ["text"], None, pl.String),
]


@pytest.mark.parametrize(("old", "old_type", "new", "new_type", "wide"), WIDENINGS)
def test_a_type_changes_without_a_rewrite(project, old, old_type, new, new_type, wide):
    project.load_table("t", column(old, old_type))
    before = project.files("t")
    with pytest.raises(InputError, match="do not fit"):
        project.load_table("t", column(new, new_type), "append", evolve=False)
    assert "is now" in str(project.load_table("t", column(new, new_type), "append"))
    assert_frame_equal(project["t"].collect(), column(old + new, wide))
    assert set(before) < set(project.files("t"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (column([2**53 + 1]), column([0.5])),
        (column([2**63], pl.UInt64), column([-1])),
        (column([1]), column(["a"])),
        (column([date(2024, 1, 1)]), column([datetime(2024, 1, 1, 12)])),
        (column([10**36], pl.Decimal(38, 0)), column([Decimal("0.125")], pl.Decimal(38, 3))),
        (column([], pl.Int64), column(["a"])),
    ],
)
def test_a_change_that_could_lose_something_is_refused(project, old, new):
    project.load_table("t", old)
    with pytest.raises(InputError, match="do not fit"):
        project.load_table("t", new, "append")
    assert_frame_equal(project["t"].collect(), old)


def test_columns_come_and_go(project):
    project.load_table("t", pl.DataFrame({"id": [1, 2], "a": ["x", "y"]}), key="id")
    more = pl.DataFrame({"b": [7], "id": [2], "a": ["z"]})
    for rows in more, more.select("id"):
        with pytest.raises(InputError, match="evolve=True"):
            project.load_table("t", rows, "upsert", evolve=False)
    assert 'New column "b"' in str(project.load_table("t", more, "upsert"))
    project.load_table("t", pl.DataFrame({"id": [1, 3], "b": [8, 9]}), "upsert")
    assert 'lack column "a"' in str(project.load_table("t", more.select(id=4), "append"))
    assert project["t"].collect().rows() == [
        (1, "x", 8),
        (2, "z", 7),
        (3, None, 9),
        (4, None, None),
    ]
    with pytest.raises(InputError, match="rename_column"):
        project.load_table("t", more.rename({"a": "c"}), "upsert")


def test_a_new_column_may_take_the_former_name_of_another(project):
    project.load_table("t", pl.DataFrame({"a": [1]}))
    project.rename_column("t", "a", "b")
    project.load_table("t", pl.DataFrame({"b": [2], "a": ["x"]}), "append")
    project.load_table("t", pl.DataFrame({"a": ["y"]}), "append")
    assert project["t"].collect().rows() == [(1, None), (2, "x"), (None, "y")]


def test_struct_fields_are_matched_by_name(project):
    project.load_table("t", column([[{"x": 1, "*": {"a": 1, "b": 2}}]]))
    other = column([[{"*": {"b": 4, "a": 3}, "x": 2}, None, {"*": None, "x": 5}], None])
    with pytest.raises(InputError):
        project.load_table("t", other, "append", evolve=False)
    assert "order" in str(project.load_table("t", other, "append"))
    assert project["t"].collect()[1:, 0].to_list() == other[:, 0].to_list()


def test_text_files_evolve_too(project, tmp_path):
    (feed := tmp_path / "feed").mkdir()
    (feed / "1.csv").write_text("n,price,refund,zip\n1,1.5,,\n")
    project.load_table("t", feed, schema={"n": "Int8", "price": "Decimal(2,1)", "zip": "String"})
    (feed / "2.csv").write_text("n,price,REFUND,zip,note\n300,120.25,10,80202,hi\n")
    project.load_table("t", feed, "append")
    assert project["t"].collect().rows() == [
        (1, Decimal("1.5"), None, None, None),
        (300, Decimal("120.25"), 10, "80202", "hi"),
    ]
    (feed / "3.csv").write_text("n,price,refund,zip,note\n1,1,1,1,1\n")
    (feed / "4.csv").write_text("n,cost,refund,zip,note\n1,1,1,1,1\n")
    with pytest.raises(InputError, match=r"4\.csv.*rename_column"):
        project.load_table("t", feed, "append")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("2.csv", "id,amount\n9007199254740993,2.5\n"),
        ("2.csv", "id;amount\n9007199254740993;2,5\n"),
        ("2.jsonl", '{"id": 9007199254740993, "amount": 2.5}\n'),
    ],
)
def test_whole_amounts_get_fractions(realm, project, tmp_path, name, text):
    (first := tmp_path / "1.csv").write_text("id,amount\n1,3\n")
    (second := tmp_path / name).write_text(text)
    project.load_table("t", first, key="id")
    project.derive("t", twice="amount * 2")
    project.create_package("core")
    (team := realm.project("team", create=True)).inject("core")
    with pytest.raises(InputError, match="cannot be read as Int64"):
        project.load_table("t", second, "append", evolve=False)
    assert "is now Float64" in str(project.load_table("t", second, "append"))
    project.create_package("core")
    team.refresh()
    assert team["t"].collect().rows() == [(1, 3.0, 6.0), (2**53 + 1, 2.5, 5.0)]


@pytest.mark.parametrize(
    ("old", "new", "schema"),
    [
        (2**53 + 1, "2.5", {}),
        (1, f"2.5\n{2**53 + 1}", {}),
        (1, "007", {}),
        (1, "2.5", {"v": "int"}),
    ],
)
def test_integers_stay_if_floats_would_be_wrong(project, tmp_path, old, new, schema):
    (path := tmp_path / "day.csv").write_text(f"v\n{old}\n")
    project.load_table("t", path, schema=schema)
    path.write_text(f"v\n{new}\n")
    with pytest.raises(InputError):
        project.load_table("t", path, "append")
    assert_frame_equal(project["t"].collect(), pl.DataFrame({"v": [old]}))


def test_a_join_outlasts_its_column_becoming_float(project):
    project.load_table("t", pl.DataFrame({"k": [1, 2**53]}))
    project.load_table("names", pl.DataFrame({"k": [1, 2**53 + 1], "name": ["one", "odd"]}))
    project.add_join("t", "names", on="k", cardinality="many_to_one")
    project.load_table("t", pl.DataFrame({"k": [1.5, float("nan"), 1e300]}), "append")
    names = project.select(["t.k", "name"]).collect()["name"]
    assert names.to_list() == ["one", None, None, None, None]


@pytest.fixture
def evolved(project):
    """The table `t`, of several row groups, and its rows. Version 1 of `core` came before."""
    old = pl.select(id=pl.int_range(300_000, dtype=pl.Int32), late=pl.lit(None, pl.String))
    new = pl.DataFrame({"id": [2**40, 2**41], "late": [1.5, None], "extra": ["a", "b"]})
    project.load_table("t", old, key="id")
    project.derive("t", half="id % 2", rank="row_number() OVER (ORDER BY id)")
    project.create_package("core")
    project.load_table("t", new, "append")
    return pl.concat([old.drop("late"), new], how="diagonal_relaxed")


def assert_rows(frame, rows):
    assert_frame_equal(frame.select(rows.columns).collect(), rows)


@pytest.mark.parametrize("memory_map", [False, True])
def test_consumers_follow(realm, project, evolved, memory_map):
    team = realm.project("team", create=True)
    team.inject("core")
    team.derive("t", next="id + 1")
    project.create_package("core", memory_map=memory_map)
    team.refresh()
    realm.gc(timedelta(0))
    assert_rows(team["t"], evolved.with_columns(half=pl.col("id") % 2, next=pl.col("id") + 1))
    assert team["t"].filter(pl.col("extra") == "b").select("rank").collect().item() == 300_002
    assert team["t"].select("extra").collect().height == 300_002
    assert realm.doctor().ok


def test_a_subscriber_stages_loads_of_every_schema(realm, project):
    mart = realm.project("mart", create=True)
    loads = [
        ("replace", pl.DataFrame({"a": [1]}, {"a": pl.Int8})),
        ("append", pl.DataFrame({"a": [300], "late": [2], "new": ["x"]})),
        ("replace", pl.DataFrame({"a": [4]}, {"a": pl.Int8})),
        ("append", pl.DataFrame({"a": [500], "late": [5], "new": ["y"]})),
    ]
    for day, (mode, rows) in enumerate(loads, 1):
        project.load_table("t", rows, mode, asset_date=date(2026, 1, day))
        if mode == "append":
            project.create_package("feed")
        if day == 2:
            mart.subscribe("feed")
    mart.add_pipeline("copy", "t", mode="append")
    assert mart.sync().ok
    expected = [(1, None, None), (300, 2, "x"), (4, None, None), (500, 5, "y")]
    assert mart["stg_t"].collect().rows() == expected


def test_filters_skip_the_files_of_an_earlier_schema(project, evolved):
    frame, old = project["t"], Path(project.files("t")[1])
    data = old.read_bytes()
    old.chmod(0o600)
    old.write_bytes(data[:4] + bytes(len(data) // 2) + data[4 + len(data) // 2 :])
    assert frame.filter(pl.col("id") > 2**35).select("id", "half").collect().height == 2


def test_rows_can_be_changed_restored_and_compacted(realm, project, evolved):
    project.create_package("core")
    project.update_rows("t", "id = 7", extra="'c'"), project.delete_rows("t", "id > 10")
    assert project["t"].select("extra").collect()[:, 0].to_list() == [None] * 7 + ["c"] + [None] * 3
    project.restore_table("t", "core@1")
    assert project["t"].collect_schema()["id"] == pl.Int32
    project.restore_table("t", "core@2")
    assert "unchanged" in project.load_table("t", evolved).summary
    project.compact()
    assert realm.package("core").status == "online"
    assert_frame_equal(duckdb.read_parquet(project.files("t")).pl(), evolved)


def test_duckdb_views_and_diff_see_the_present_schema(realm, project, evolved):
    project.create_package("core")
    database = duckdb.connect()
    database.execute(realm.duckdb_views("core"))
    assert_rows(database.sql("FROM t").pl().lazy(), evolved)
    changes = realm.diff("core@1", "core@2").select("column", "change").rows()
    assert {("extra", "column added"), ("id", "column retyped")} <= set(changes)


def test_other_engines_get_the_present_schema_first(project, notices):
    project.load_table("t", pl.DataFrame({"a": [1]}, {"a": pl.Int8}))
    project.load_table("t", pl.DataFrame({"a": [2.5], "b": [3]}), "append")
    files, rows = project.files("t"), [(1, None), (2.5, 3)]
    assert "union_by_name" in notices[-1]
    assert duckdb.read_parquet(files, union_by_name=True).fetchall() == rows
    assert pl.from_arrow(pyarrow.dataset.dataset(files).to_table()).rows() == rows


def test_a_package_file_carries_an_evolved_table(project, evolved, tmp_path):
    project.create_package("core", path=tmp_path / "core.zip", with_data=True)
    other = injectlab.Realm.init(tmp_path / "other").project("q", create=True)
    other.inject("core", path=tmp_path / "core.zip")
    assert_rows(other["t"], evolved)


def test_run_all_makes_no_new_version(project):
    for _ in range(2):
        project.load_table("t", column([1], pl.Int8, "id"), key="id")
        project.load_table("t", pl.DataFrame({"id": [999], "n": [1]}), "append", batch="x")
        project.add_columns("t", pl.DataFrame({"id": [1], "score": [5]}), "id")
        project.add_columns("t", pl.DataFrame({"id": [999], "score": [6]}), "id", mode="upsert")
        assert project.create_package("core").version == 1


def test_added_columns_take_a_further_batch(project):
    project.load_table("t", pl.DataFrame({"id": [1, 2, 3]}), key="id")
    project.add_columns("t", pl.DataFrame({"id": [1, 2, 4], "a": [1, 2, 4], "b": "x"}), "id")
    project.add_columns("t", pl.DataFrame({"id": [1], "c": [0.5]}), "id")
    more = pl.DataFrame({"id": [2, 3], "a": [None, 30], "c": [2.5, 3.5], "d": True})
    project.add_columns("t", more, "id", mode="upsert")
    project.load_table("t", pl.DataFrame({"id": [4]}), "append")
    assert project["t"].select("a", "b", "c", "d").collect().rows() == [
        (1, "x", 0.5, None),
        (None, "x", 2.5, True),
        (30, None, 3.5, True),
        (4, "x", None, None),
    ]
    with pytest.raises(InputError, match="does not fit"):
        project.add_columns("t", pl.DataFrame({"id": [1], "a": ["one"]}), "id", mode="upsert")
    project.add_columns("t", pl.DataFrame({"id": [3], "a": [3]}), "id")
    assert project["t"].collect()["a"].to_list() == [None, None, 3, None]
