"""Mirrors, whole dates, changing columns and backfills, case by case."""

from datetime import timedelta

import polars as pl
import pytest

from injectlab import InjectlabError
from injectlab.flows.products.query_dates import splits_by_date
from injectlab.store.records.tables import Table
from tests.flows.products.feed import day, values

TOTALS = "SELECT on_day, sum(id) AS total FROM stg_orders GROUP BY on_day"


def rows(product, table="p"):
    return sorted(product[table].collect().rows())


def synced(feed, product, **days):
    feed.deliver(**days)
    outcome = product.sync()
    assert outcome.ok, outcome
    return str(outcome)


def upsert(feed, number, **columns):
    frame = pl.DataFrame(columns)
    feed.project.load_table("orders", frame, "upsert", key="id", asset_date=day(number))


@pytest.mark.parametrize(
    ("sql", "splits"),
    [
        ("FROM s", True),
        ("SELECT a * 2 FROM S WHERE a > 1", True),
        ("SELECT d, a, sum(b) FROM s GROUP BY a, d HAVING sum(b) > 1", True),
        ("SELECT d AS e, count(*) FROM s GROUP BY 1", True),
        ("SELECT s.d AS e, count(*) FROM s GROUP BY ALL", True),
        ("FROM s LEFT JOIN lookup USING (a)", True),
        ("FROM s JOIN t USING (a, d)", True),
        ("FROM s x JOIN t y ON x.a = y.a AND (y.d = x.d)", True),
        ("FROM s JOIN t USING (a)", False),
        ("FROM s JOIN t ON s.d = t.d OR s.a = t.a", False),
        ("FROM s FULL JOIN lookup USING (a)", False),
        ("FROM lookup LEFT JOIN s USING (a)", False),
        ("SELECT lookup.d, count(*) FROM s JOIN lookup USING (a) GROUP BY lookup.d", False),
        ("SELECT a AS d, count(*) FROM s GROUP BY d", False),
        ("SELECT d, count(*) FROM s GROUP BY ROLLUP (d)", False),
        ("SELECT sum(a) FROM s", False),
        ("SELECT quantile_cont(a, 0.5) FROM s", False),
        ("SELECT DISTINCT a FROM s", False),
        ("SELECT sum(a) OVER () FROM s", False),
        ("FROM s WHERE a IN (SELECT b FROM s)", False),
        ("FROM s ORDER BY a", False),
        ("FROM s LIMIT 3", False),
        ("SELECT a FROM s UNION SELECT a FROM t", False),
    ],
)
def test_a_query_is_split_by_date_only_where_that_changes_nothing(sql, splits):
    assert splits_by_date(sql, ["s", "t"], "d") == splits


def test_a_mirror_writes_only_the_dates_that_changed_and_has_the_key(feed, product):
    product.add_pipeline("p", "orders", target="p")
    upsert(feed, 2, id=[5, 6], day=[2, 2])
    upsert(feed, 3, id=[7, 8, 9], day=[3, 3, 3])
    assert "Wrote 6 rows" in synced(feed, product)
    feed.project.update_rows("orders", "id = 5", day="20")
    assert 'for 2026-03-02.\n    Wrote 2 rows to "p"' in synced(feed, product)
    feed.project.delete_rows("orders", "id = 9")
    assert 'for 2026-03-03.\n    Wrote 2 rows to "p"' in synced(feed, product)
    assert rows(product) == [(1, 1), (5, 20), (6, 2), (7, 3), (8, 3)]
    assert product._open.state().require(Table, "p").key == ("id",)


def test_a_mirror_follows_a_yank_and_another_delete_of_as_many_rows(realm, feed, product):
    product.add_pipeline("p", "orders", target="p")
    upsert(feed, 2, id=[5, 6], day=[2, 2])
    feed.deliver()
    feed.project.delete_rows("orders", "id = 5")
    synced(feed, product)
    realm.yank("shop@3", "wrong row")
    feed.project.restore_table("orders", "shop@2")
    feed.project.delete_rows("orders", "id = 6")
    synced(feed, product)
    assert rows(product) == [(1, 1), (5, 2)]


def test_a_mirror_follows_derived_columns_that_change_old_rows(feed, product):
    product.add_pipeline("p", "orders", target="p")
    feed.project.derive("orders", every="sum(day) OVER ()")
    synced(feed, product)
    synced(feed, product, orders=2)
    assert values(product, "p", "every") == [3, 3]


def test_a_mirror_keeps_its_rows_until_the_date_that_replaces_them_is_complete(feed, product):
    product.add_pipeline("p", ["orders", "stock"], sql="FROM stg_orders")
    synced(feed, product)
    synced(feed, product, orders=2, mode="replace")
    assert values(product, "p") == [1]
    synced(feed, product, stock=2)
    assert values(product, "p") == [2]


def test_a_late_asset_meets_the_other_entities_rows_of_its_date(feed, product):
    sql = "SELECT o.id, s.id AS stock FROM stg_orders o JOIN stg_stock s USING (on_day)"
    product.add_pipeline("p", ["orders", "stock"], sql=sql, date_column="on_day")
    synced(feed, product, orders=2, stock=2)
    synced(feed, product, orders=1)
    assert rows(product) == [(1, 2), (3, 4), (5, 2)]


@pytest.mark.parametrize("options", [{}, {"mode": "upsert", "key": "on_day"}])
def test_a_daily_total_is_of_all_of_that_days_current_rows(feed, product, options):
    product.add_pipeline("p", "orders", sql=TOTALS, date_column="on_day", **options)
    upsert(feed, 1, id=[10, 20], day=[1, 1])
    synced(feed, product)
    upsert(feed, 1, id=[10], day=[0])
    synced(feed, product)
    assert rows(product) == [(day(1), 31)]
    upsert(feed, 2, id=[20], day=[2])
    synced(feed, product)
    assert rows(product) == [(day(1), 11), (day(2), 20)]
    feed.project.delete_rows("orders", "id = 20")
    synced(feed, product)
    assert rows(product) == [(day(1), 11)]


@pytest.mark.parametrize("mode", ["mirror", "append", "upsert"])
def test_renamed_new_and_wider_columns_are_followed(feed, product, mode):
    product.add_pipeline("p", "orders", target="p", mode=mode, key="id")
    product.add_pipeline("q", "orders", sql="SELECT id, day FROM stg_orders", mode=mode, key="id")
    product.sync()
    product.derive("p", twice="day * 2")
    feed.project.rename_column("orders", "day", "number")
    for number, column in [(2, "note"), (3, "remark")]:
        frame = pl.DataFrame({"id": [number], "number": [number + 0.5], column: ["new"]})
        feed.project.load_table("orders", frame, asset_date=day(number))
        synced(feed, product)
    history = [(1, 1.0, 2.0, None), (2, 2.5, 5.0, None)] * (mode != "mirror")
    expected = [*history, (3, 3.5, 7.0, "new")]
    for _ in range(2):
        assert (
            sorted(product["p"].select("id", "number", "twice", "remark").collect().rows())
            == expected
        )
        assert sorted(product["q"].select("id", "day").collect().rows()) == [
            r[:2] for r in expected
        ]
        assert product.backfill("p").ok


@pytest.mark.parametrize(
    "mapper",
    [
        {"sql": "SELECT day FROM input"},
        {"select": ["day"]},
        {"group_by": ["id"], "aggregate": {"n": "max(day)"}, "select": ["n"]},
    ],
)
def test_a_chain_goes_on_when_its_column_is_renamed(feed, product, mapper):
    product.add_components(
        {"mapper": {"m": mapper}, "chain": {"c": {"steps": [{"run_mapper": "m"}]}}}
    )
    product.add_pipeline("p", "orders", chain="c")
    synced(feed, product, orders=2)
    feed.project.rename_column("orders", "day", "number")
    synced(feed, product, orders=3)
    assert rows(product) == [(1,), (2,), (3,)]


def test_a_mirror_never_overwrites_rows_that_are_not_its_own(product):
    product.load_table("own", pl.DataFrame({"id": [1]}))
    product.add_pipeline("a", "stock", target="shared", mode="append")
    for options, cause in [
        ({"target": "own"}, "has rows that a mirror would overwrite"),
        ({"target": "shared"}, "cannot share its table"),
        ({"sql": "FROM stg_orders ANTI JOIN p USING (id)"}, "before the mirror has made it"),
    ]:
        with pytest.raises(InjectlabError, match=cause):
            product.add_pipeline("p", "orders", **options)


def test_an_appended_history_becomes_a_mirror_only_when_asked(feed, product):
    product.add_pipeline("p", "orders", target="p", mode="append")
    synced(feed, product, orders=2, mode="replace")
    assert "goes on appending" in str(product.add_pipeline("p", "orders", target="p"))
    synced(feed, product, orders=3)
    assert values(product, "p") == [1, 2, 3]
    product.add_pipeline("p", "orders", target="p", mode="mirror")
    assert product.sync().ok and values(product, "p") == [2, 3]


@pytest.mark.parametrize("mode", ["mirror", "append", "upsert"])
def test_columns_keep_their_values_when_names_are_swapped_or_the_key_is_renamed(
    feed, product, mode
):
    product.add_pipeline("p", "orders", target="p", mode=mode, key="id")
    feed.project.derive("orders", a="id * 10", b="id * 100")
    synced(feed, product, orders=2, mode="replace")
    for old, new in [("a", "c"), ("b", "a"), ("c", "b"), ("id", "number")]:
        feed.project.rename_column("orders", old, new)
    synced(feed, product, orders=3)
    for _ in range(2):
        found = product["p"].filter(pl.col("day") > 1).select("number", "b", "a").collect()
        assert found.rows() == [(3, 30, 300), (4, 40, 400)]
        assert product.backfill("p").ok


@pytest.mark.parametrize("earlier", [None, "other"])
def test_a_mirror_that_gains_a_table_makes_it_with_no_new_asset(feed, product, earlier):
    product.add_pipeline("p", "orders", target=earlier)
    synced(feed, product, orders=1)
    product.add_pipeline("p", "orders", target="p")
    assert product.sync().ok and rows(product) == rows(product, "stg_orders") != []
    assert "nothing is new" in str(product.sync())


def test_a_mirror_follows_its_sql_and_returns_when_dropped(feed, product):
    product.add_pipeline("p", "orders", sql="SELECT day FROM stg_orders")
    synced(feed, product, orders=2)
    product.add_pipeline("p", "orders", sql="SELECT -day AS day FROM stg_orders")
    product.sync()
    assert values(product, "p") == [-1, -2]
    product.drop_table("p")
    product.sync()
    assert values(product, "p") == [-1, -2]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"mode": "append"}, [1, 20, 30, 4]),  # Days 2 and 3 came in one run.
        ({"mode": "append", "per_date": True}, [1, 20, 3, 4]),
        ({"mode": "upsert", "key": "day"}, [1, 20, 30, 40]),
        ({}, [10, 20, 30, 40]),
    ],
)
def test_a_backfill_does_dates_again_exactly_once(feed, product, options, expected):
    product.add_pipeline("p", "orders", sql="SELECT day, day AS n FROM stg_orders", **options)
    for numbers in ([], [2, 3], [4]):
        synced(feed, product, orders=numbers)
    mended = "SELECT day, day * 10 AS n FROM stg_orders"
    product.add_pipeline("p", "orders", sql=mended, **options)
    for _ in range(2):
        assert "ran again for" in str(product.backfill("p", day(2), "2026-03-02"))
        assert [n for _, n in rows(product)] == expected
    product.drop_table("p")
    feed.deliver(orders=5)
    assert "and imported 1 asset" in str(product.backfill("p"))
    assert rows(product) == [(number, number * 10) for number in range(1, 6)]
    product.add_pipeline("p", "orders", sql="SELECT day FROM stg_orders", **options)
    assert product.backfill("p").ok and rows(product) == [(1,), (2,), (3,), (4,), (5,)]


def test_a_backfill_never_puts_an_earlier_date_in_place_of_the_last(feed, product):
    product.add_pipeline("p", "orders", sql="SELECT day FROM stg_orders", mode="replace")
    for numbers in ([], [2]):
        synced(feed, product, orders=numbers)
    outcome = product.backfill("p", day(1), day(1))
    assert not outcome.ok and "would replace 2026-03-02" in str(outcome)
    assert rows(product) == [(2,)]
    assert product.backfill("p", day(1)).ok and rows(product) == [(2,)]


def test_a_backfill_that_cannot_read_an_asset_changes_nothing(realm, feed, product):
    product.add_pipeline("p", "orders", target="p", mode="append")
    with pytest.raises(InjectlabError, match="imported nothing yet"):
        product.backfill("p")
    for number in (2, 3):
        synced(feed, product, orders=number, mode="replace")
    realm.gc(grace=timedelta(0))
    outcome = product.backfill("p")
    assert not outcome.ok and "collected by a clean-up" in str(outcome)
    assert product.backfill("p", day(3)).ok and values(product, "p") == [1, 2, 3]
    with pytest.raises(InjectlabError, match="Its dates are 2026-03-01 to 2026-03-03"):
        product.backfill("p", day(9))


def test_the_backfill_magic(shell, feed):
    shell("%project mart\n%subscribe shop\n%add_pipeline p orders --target all\n%sync")
    shell("%backfill p 2026-03-01 --end 2026-03-31")
    assert 'Pipeline "p" ran again for 2026-03-01' in shell.out
