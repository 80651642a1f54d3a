"""Derived columns that injectlab 0.1 stored wrongly are never served."""

import shutil
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

import injectlab
from injectlab import RefusedError
from injectlab.tables.derived import audit
from tests.support.snapshots import column

RUN = [10, 200, 40, 600, 90, 1200, 160, 2000]


@pytest.fixture
def realm(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_USER", "analyst")
    monkeypatch.setattr(audit, "_verified", set())
    shutil.unpack_archive(Path(__file__).with_name("wrong-columns.zip"), tmp_path)
    return injectlab.Realm()


def stored(realm, package, table, name):
    """A published column as its file has it."""
    (part,) = (p for p in realm.package(package).require(table).parts if name in p.names)
    return pl.read_parquet(next(realm.path.rglob(f"{part.files[0].id}.parquet")))[name]


def test_a_published_version_gives_the_right_values(realm):
    assert stored(realm, "core", "plain", "run").to_list() != RUN
    assert stored(realm, "core", "keyed", "minutes")[0] == 100
    for name in "core", "onward":
        keyed, plain = (realm.package(name)[table] for table in ("keyed", "plain"))
        assert column(keyed, "run") == column(plain, "run") == RUN
        assert column(keyed, "twice") == [2 * total for total in RUN]
        assert column(keyed, "minutes") == [1380, 300] * 4
    assert column(realm.package("onward")["plain"], "plus") == [total + 1 for total in RUN]


@pytest.mark.parametrize(("table", "name"), [("drawn", "pick"), ("huge", "more")])
def test_or_refuses_the_table_and_names_the_column(realm, table, name):
    with pytest.raises(RefusedError, match=f'column "{name}"'):
        realm.package("core")[table]


def test_its_other_values_stay_as_they_are(realm):
    sound = realm.package("core")["sound"].collect()
    assert sound["third"][0] == Decimal("3.333333")
    assert sound["next_hour"].dtype == pl.Int8
    assert sound["coin"].equals(stored(realm, "core", "sound", "coin"))


def test_a_project_repairs_its_own_once_and_says_so(realm, notices):
    shop = realm.project("shop")
    told = "\n".join(notices)
    assert '"run", "twice", "minutes" of "keyed" held wrong values' in told
    assert '"pick" of "drawn"' in told
    assert '"sound"' not in told
    assert pl.read_parquet(shop.files("plain", "run"))["run"].to_list() == RUN
    picks = shop["drawn"].collect().group_by("store").agg(pl.col("pick").sort())["pick"]
    assert picks.to_list() == [[1, 2, 3, 4]] * 2

    shop.derive("sound", other="receipt + 1")
    for table in "keyed", "sound":
        assert shop[table].collect()["coin"].equals(stored(realm, "core", table, "coin"))
    with pytest.raises(RefusedError, match='column "more".*%drop_columns'):
        shop["huge"]
    shop.drop_columns("huge", "more")
    assert column(shop["huge"], "n") == [2**62]

    notices.clear()
    realm.project("shop")
    assert notices == []


def test_a_consumer_moves_on_to_the_repaired_version(realm):
    team = realm.project("team")
    assert pl.read_parquet(team.files("plain", "plus"))["plus"].to_list() == [n + 1 for n in RUN]
    with pytest.raises(RefusedError, match='"run"'):
        team.files("plain", "run")
    shop = realm.project("shop")
    shop.drop_columns("huge", "more")
    assert shop.create_package("core").version == 2
    team.refresh()
    assert pl.read_parquet(team.files("plain", "run"))["run"].to_list() == RUN
    assert sorted(column(team["drawn"], "pick")) == [1, 1, 2, 2, 3, 3, 4, 4]
    assert realm.verify_package("core", deep=True).ok


def test_a_restored_table_is_repaired_too(realm):
    shop = realm.project("shop")
    shop.restore_table("keyed", "core@1")
    assert pl.read_parquet(shop.files("keyed", "run"))["run"].to_list() == RUN


def test_columns_that_outlast_their_source_are_matched_by_key(realm):
    rows = realm.project("late")["t"].collect().sort("id")
    assert rows["run"].to_list() == RUN
    assert rows["cost"].to_list() == [10, 200, 30, 400, 50, 600, 70, 800]


def test_verify_and_doctor_report_the_differences(realm):
    assert realm.verify_package("core").ok
    problems = realm.verify_package("core", deep=True).problems
    assert set(problems.select("table", "name").rows()) == {
        ("keyed", "run"),
        ("keyed", "twice"),
        ("keyed", "minutes"),
        ("plain", "run"),
        ("huge", "more"),
    }
    found = realm.doctor().details
    said = dict(found.select("problem", "mended").rows())
    assert said['Column "minutes" of "keyed": its formula gives other values in 8 rows.']
    assert any('"run" of "plain" in package "core"' in text for text in said)
