"""Names that trade their values stop a refresh and hold a transfer; ordinary changes do not."""

import sqlite3
from contextlib import closing
from datetime import date

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple, replace
from polars.testing import assert_frame_equal
from polars.testing.parametric import dataframes

from injectlab.errors import RefusedError
from injectlab.metadata.matching.columns import match_columns
from injectlab.metadata.profiles import TableProfile, profile
from injectlab.metadata.samples import Sample
from injectlab.store.files.datafiles import ROW_GROUP_ROWS
from tests.metadata.changes import flagged

PRICES = {"price": "cost", "cost": "price"}
CITIES = {"origin": "target", "target": "origin"}
DATES = {"ordered": "shipped", "shipped": "ordered"}
ROTATION = {"price": "cost", "cost": "weight", "weight": "price"}


def goods(start, stop):
    """Rows that depend on their id alone. The two cities have the very same distribution."""

    def draw(seed, low, high):
        return np.random.default_rng(seed).uniform(low, high, stop)[start:]

    ids = np.arange(start, stop)
    cities = np.array(["Oslo", "Lima", "Pune", "Kobe", "Graz", "Cork"])
    days = np.datetime64(date(2024, 1, 1)) + ids // 10
    return pl.DataFrame(
        {
            "id": ids,
            "price": draw(1, 100, 160).round(2),
            "cost": draw(2, 20, 45).round(2),
            "weight": draw(3, 0, 3).round(2),
            "origin": cities[draw(4, 0, 6).astype(int)],
            "target": cities[draw(5, 0, 6).astype(int)],
            "ordered": days,
            "shipped": days + draw(6, 1, 5).astype(int),
        }
    )


def swapped(rows, names):
    """With the names in their usual order, so that only the values show the swap."""
    return rows.rename(names).select(rows.columns)


def changes(old, new):
    old, new = (profile("t", x) if isinstance(x, pl.DataFrame) else x for x in (old, new))
    return {
        old.columns[i].name: (new.columns[match.index].name, match.basis)
        for i, match in match_columns(old, new).items()
        if match.basis != "name"
    }


def guesses(names):
    return {old: (new, "guess") for old, new in names.items()}


@pytest.mark.parametrize("names", [PRICES, DATES, ROTATION])
@pytest.mark.parametrize("start", [0, 100, 5000])
def test_swaps_are_untangled_with_some_or_all_rows_new(names, start):
    after = swapped(goods(start, start + 300).reverse(), names)
    assert changes(goods(0, 200), after) == guesses(names)


def test_a_swap_is_found_in_a_few_rows():
    assert changes(goods(0, 4), swapped(goods(4, 8), PRICES)) == guesses(PRICES)


def test_a_key_shows_a_swap_of_columns_that_mostly_agree():
    rows = goods(0, 300).with_columns(
        target=pl.when(pl.col("id") % 4 == 0).then("target").otherwise("origin")
    )
    assert changes(rows[:250], swapped(rows.reverse(), CITIES)) == guesses(CITIES)


def test_a_swap_with_an_empty_column_is_found():
    before, after = (goods(n, n + 99).with_columns(cost=pl.lit(None, pl.Float64)) for n in (0, 99))
    assert changes(before, swapped(after, PRICES)) == guesses(PRICES)


def test_names_that_moved_along_by_one_are_followed():
    names = {"price": "cost", "cost": "c3"}
    assert changes(goods(0, 200), goods(200, 400).rename(names)) == guesses(names)


def test_alike_columns_that_trade_places_are_green_only_if_the_rows_prove_it():
    order = goods(0, 1).rename(CITIES).columns
    assert changes(goods(0, 200), goods(0, 300).reverse().select(order)) == {}
    unsure = {name: (name, "unsure") for name in CITIES}
    assert changes(goods(0, 200), goods(200, 400).select(order)) == unsure
    assert changes(goods(0, 200), goods(200, 400).rename(CITIES)) == unsure


def test_unlike_columns_may_trade_places():
    assert changes(goods(0, 200), goods(200, 400).select(goods(0, 1).rename(PRICES).columns)) == {}


@settings(max_examples=60, derandomize=True)
@given(
    st.integers(1, 300),
    st.integers(0, 3000),
    st.integers(1, 300),
    st.sampled_from([1, 1.05, 1.4, 2, 4]),
    st.sampled_from([["price"], ["cost"], ["price", "cost"]]),
    st.booleans(),
)
def test_ordinary_changes_are_never_taken_for_swaps(rows, start, more, rise, risen, newest_first):
    before = goods(0, rows).sort("id", descending=newest_first)
    after = goods(start, start + more).with_columns(pl.col(risen) * rise)
    found = changes(before, after.sort("id", descending=newest_first))
    assert {basis for _, basis in found.values()} <= ({"reused"} if rise > 1.5 else set())


@pytest.mark.parametrize("rows", [5, 12, 30])
def test_chance_makes_no_swap_among_many_alike_columns(rows):
    draw = np.random.default_rng(rows).random
    tables = [pl.DataFrame(draw((rows, 40))).with_row_index("id") for _ in range(6)]
    assert [changes(tables[0], table) for table in tables[1:]] == [{}] * 5


def test_a_profile_that_the_first_release_stored_opens_and_shows_a_swap():
    table = profile("t", goods(0, 200))
    columns = [[c.name, c.type, c.key, astuple(c.sketch)[:7], None, False] for c in table.columns]
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(["t", columns]), type=TableProfile)
    assert stored.columns[1].sketch == replace(table.columns[1].sketch, detail=None)
    assert changes(stored, goods(0, 200)) == changes(stored, goods(900, 1200)) == {}
    assert changes(stored, swapped(goods(900, 1200), PRICES)) == guesses(PRICES)


@settings(max_examples=40, derandomize=True)
@given(dataframes(min_size=1, max_size=8, max_cols=3), st.booleans())
def test_columns_of_any_type_can_be_sampled_and_be_the_key(rows, is_keyed):
    key = rows.columns[:1] * is_keyed
    many = pl.concat([rows] * 1001).rename({rows.columns[-1]: "*"})
    old, new = Sample(rows.lazy(), len(rows), key), Sample(many.lazy(), len(many), key)
    before, after = old.profile_with(new)
    assert (len(before.columns), len(after.columns)) == (rows.width, rows.width)
    names = dict(zip(rows.columns, many.columns, strict=True))
    assert old.swapped_in_appended(new, names) == {}


def injected(realm, rows, key="id", **options):
    source, team = (realm.project(name, create=True) for name in ("source", "team"))
    source.load_table("goods", rows, key=key)
    source.create_package("core")
    team.inject("core", **options)
    team.derive("goods", margin="price - cost")
    return source, team


def publish(source, rows, **options):
    source.load_table("goods", rows, **options)
    source.create_package("core")


def with_margin(rows):
    return rows.with_columns(margin=pl.col("price") - pl.col("cost"))


LARGE = ROW_GROUP_ROWS + 5000


@pytest.mark.parametrize(
    ("before", "after", "names", "key"),
    [
        ((0, 200), (0, 300), PRICES, "id"),
        ((0, 200), (200, 400), ROTATION, None),
        ((0, 3000), (0, 9000), CITIES, None),
        ((0, 3000), (2500, 9000), CITIES, ["ordered", "id"]),
        ((0, LARGE), (0, LARGE + 2000), CITIES, "id"),
    ],
)
def test_a_swap_stops_a_refresh_and_the_review_undoes_it(realm, before, after, names, key):
    before, after = goods(*before).reverse(), goods(*after).reverse()
    source, team = injected(realm, before, key)
    publish(source, swapped(after, names))
    with pytest.raises(RefusedError, match="the names seem swapped"):
        team.refresh()
    assert_frame_equal(team["goods"].collect(), with_margin(before))
    team.synchronize("core").accept("*").commit()
    assert_frame_equal(team["goods"].collect(), with_margin(after), check_column_order=False)
    publish(source, swapped(after[1:], names))
    team.refresh()
    assert_frame_equal(team["goods"].collect(), with_margin(after[1:]), check_column_order=False)


def test_a_swap_is_seen_in_a_table_that_is_injected_twice(realm):
    source, team = injected(realm, goods(0, 3000).reverse())
    team.inject("core", prefix="old_")
    publish(source, swapped(goods(0, 9000).reverse(), CITIES))
    with pytest.raises(RefusedError, match='"origin" of "old_goods" to "target"'):
        team.refresh()


def test_a_switch_to_swapped_columns_stops_a_follower(realm, notices):
    injected(realm, goods(0, 200))
    other = realm.project("other", create=True)
    other.load_table("goods", swapped(goods(200, 400), PRICES))
    other.create_package("next")
    realm.switch("live", to="core")
    realm.project("reader", create=True).inject("live", follow=True)
    realm.switch("live", to="next")
    assert_frame_equal(realm.project("reader")["goods"].collect(), goods(0, 200))
    assert any("the names seem swapped" in notice for notice in notices)


@pytest.mark.parametrize("rows", [200, 3000])
def test_a_swap_in_appended_rows_alone_stops_a_refresh(realm, rows):
    source, team = injected(realm, goods(0, rows))
    publish(source, goods(rows, rows + 50), mode="append")
    team.refresh()
    publish(source, goods(rows + 50, rows + 80).rename(PRICES), mode="append")
    with pytest.raises(RefusedError, match='the new rows seem to have its values in "cost"'):
        team.refresh()
    assert_frame_equal(team["goods"].collect(), with_margin(goods(0, rows + 50)))
    team.refresh(force=True)
    assert len(team["goods"].collect()) == rows + 80


def write_sqlite(rows, path):
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE goods ({', '.join(rows.columns)}, PRIMARY KEY (id))")
        values = rows.with_columns(pl.col(pl.Date).cast(pl.String)).rows()
        database.executemany(f"INSERT INTO goods VALUES ({', '.join('?' * rows.width)})", values)


@pytest.mark.parametrize(
    ("file", "write"), [("goods.csv", pl.DataFrame.write_csv), ("goods.sqlite", write_sqlite)]
)
@pytest.mark.parametrize(("start", "names"), [(0, CITIES), (4000, PRICES)])
def test_a_swap_in_a_source_holds_its_table(project, tmp_path, file, write, start, names):
    write(goods(0, 3000).reverse(), tmp_path / file)
    project.add_source("erp", tmp_path / file)
    project.commit_metadata("erp", include="*")
    after = goods(start, 6000).reverse()
    write(after, tmp_path / file)
    assert project.transfer("erp").ok
    right = project["goods"].collect()

    write(swapped(after, names), tmp_path / file)
    assert not project.transfer("erp").ok
    review = project.synchronize("erp")
    assert flagged(review) == {("goods", a): [b, "renamed", "review"] for a, b in names.items()}
    review.accept("*").commit()
    assert project.transfer("erp").ok
    assert_frame_equal(project["goods"].collect(), right)
