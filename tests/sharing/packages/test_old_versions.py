from datetime import UTC, datetime, timedelta

import duckdb
import polars as pl
import pytest

from injectlab import InputError, NotFoundError, StorageError
from injectlab.sharing.packages import publish

PUBLISHED = ["2026-02-27T12:00:00", "2026-03-01T23:59:59.500700", "2026-03-02T00:00:00"]


def rows(version):
    return pl.DataFrame({"shop": ["a", "b", "a"], "qty": [version, 10 * version, 100]})


@pytest.fixture
def source(realm, monkeypatch):
    project = realm.project("source", create=True)
    for version, time in enumerate(PUBLISHED, 1):
        created = datetime.fromisoformat(time).replace(tzinfo=UTC)
        monkeypatch.setattr(publish, "now", lambda created=created: created)
        project.load_table("sales", rows(version), mode="replace")
        project.add_dataset("small", "sales", "qty < 100")
        project.add_report("of_shop", "SELECT sum(qty) AS n FROM small WHERE shop = :shop")
        project.add_dashboard("board", ["of_shop", "small"])
        project.create_package("nightly")
    return project


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_version_answers_with_its_own_rows(realm, source, version):
    package, sales = realm.package(f"nightly@{version}"), rows(version)  # noqa: F841 - DuckDB reads it.
    sql = "SELECT shop, sum(qty) AS n FROM sales WHERE qty > {} GROUP BY shop ORDER BY shop"
    found = package.query(sql.format(":least"), least=1).collect()
    assert found.rows() == duckdb.sql(sql.format(1)).fetchall()
    assert package.query("SELECT count(*) FROM small").collect().item() == 2
    assert package.report("of_shop", shop="b").collect().item() == 10 * version
    assert package.report("board", shop="a")["of_shop"].collect().item() == version
    assert realm.consumers("nightly").is_empty()


def test_mistakes_are_explained_and_files_stay_out_of_reach(realm, source, tmp_path):
    package = realm.package("nightly@1")
    with pytest.raises(NotFoundError, match='No report "of_shops" in package nightly@1. Did you'):
        package.report("of_shops")
    with pytest.raises(NotFoundError, match='"sale" in package nightly@1'):
        package.query("SELECT * FROM sale")
    rows(1).write_csv(tmp_path / "own.csv")
    with pytest.raises(InputError):
        package.query(f"SELECT * FROM read_csv('{tmp_path}/own.csv')")


@pytest.mark.parametrize(
    ("when", "version"),
    [
        ("2026-02-27", 1),
        ("2026-02-28", 1),
        ("2026-03-01", 2),
        ("2026-03-02", 3),
        ("9999-12-31", 3),
        ("2026-03-01T23:58", 1),
        ("2026-03-01T23:59", 2),
        ("2026-03-01T23:59:58", 1),
        ("2026-03-01T23:59:59.499", 1),
        ("2026-03-02T00:00Z", 3),
        ("2026-03-02T00:58+01:00", 1),
        ("2026-03-01 19:00-05:00", 3),
    ],
)
def test_a_date_names_the_latest_version_at_its_end_in_utc(realm, source, when, version):
    assert realm.package(f"nightly@{when}").version == version


@pytest.mark.parametrize("when", ["2026-02-30", "2026-3-1", "2026-03-01+01:00", "yesterday", ""])
def test_what_is_not_a_date_is_refused(realm, source, when):
    with pytest.raises(InputError, match="nightly@2026-03-01"):
        realm.package(f"nightly@{when}")


def test_a_date_passes_over_yanked_versions_but_not_collected_ones(realm, source, notices):
    with pytest.raises(NotFoundError, match="no version from 2026-02-26 23:59 UTC"):
        realm.package("nightly@2026-02-26")
    realm.yank("nightly@2026-03-01", "bad load")
    assert realm.package("nightly@2026-03-01").version == 1
    assert notices == ["Using nightly@1, because nightly@2 was yanked: bad load"]
    realm.unyank("nightly@2")
    source.keep("nightly@2026-02-28")
    realm.gc(grace=timedelta(0))
    with pytest.raises(StorageError, match="of nightly@2 cannot be read: a clean-up collected"):
        realm.package("nightly@2026-03-01").query("SELECT * FROM sales")


def test_the_time_that_versions_shows_names_that_version(realm, source):
    for version, time in realm.versions("nightly").select("version", "created").rows():
        for written in (time, time.isoformat(timespec="seconds"), f"{time:%Y-%m-%d %H:%M%z}"):
            assert realm.package(f"nightly@{written}").version == version


def test_a_date_still_names_its_version_after_the_name_is_reused(realm, source, monkeypatch):
    source.keep("nightly@2026-03-01")
    realm.delete_package("nightly", force=True)
    monkeypatch.setattr(publish, "now", lambda: datetime(2026, 4, 1, tzinfo=UTC))
    other = realm.project("other", create=True)
    other.load_table("sales", rows(9))
    other.create_package("nightly")
    assert realm.package("nightly@2026-03-01")["sales"].collect().equals(rows(2))
    assert realm.package("nightly@2026-04-01").version == 4


def test_every_command_that_takes_a_version_takes_a_date(realm, source):
    team, first = realm.project("team", create=True), "nightly@2026-02-28"
    assert team.inject(first).summary.startswith("Injected nightly@1")
    assert realm.consumers(first)["project"].to_list() == ["team"]
    assert realm.consumers("nightly@2026-03-01").is_empty()
    assert realm.diff(first, "nightly@3").equals(realm.diff("nightly@1", "nightly@3"))
    assert realm.verify_package(first).package == "nightly@1"
    assert realm.switch("live", first).record.message == "Points at nightly@1."
    source.keep(first)
    assert source.delete_dependencies(first).summary == 'Forgot "nightly@1".'
    source.restore_table("sales", first)
    assert source["sales"].collect().equals(rows(1))
    realm.unpin(first, "team", force=True)
    assert "team" not in realm.consumers("nightly")["project"]


def test_magics_and_the_command_line_need_no_project(source, shell, cli):
    frame = shell("%%package_query nightly@2026-03-01 n=5\nSELECT qty FROM small WHERE qty > :n")
    assert frame.collect().item() == 20
    assert shell("%package_report nightly@1 of_shop shop=b").collect().item() == 10
    assert cli("package-query", "nightly@1", "SELECT min(qty) AS n FROM sales")[1] == "n\n1\n"
    assert cli("package-report", "nightly@2026-03-02", "of_shop", "shop=a")[1] == "n\n3\n"
