import shutil

import polars as pl
import pytest

import injectlab
from injectlab import NotFoundError, RefusedError, StorageError, UnreachableError
from injectlab.store.log import codec
from injectlab.store.records.packages import Version
from tests.support.snapshots import column, data_files, files, flipped, overwrite, row, unchanged


def status(realm, name="core"):
    listed = row(realm.packages(), name)
    return listed["status"], listed["reason"]


def test_packaging_and_injecting_copy_nothing(realm):
    source, consumer = (realm.project(name, create=True) for name in ("source", "consumer"))
    source.load_table("t", pl.select(n=pl.int_range(300_000).hash()))
    before = files(realm)
    source.create_package("p")
    consumer.inject("p")
    new = {path: size for path, size in files(realm).items() if path not in before}
    assert sum(new.values()) < 10_000 < sum(before.values())
    assert consumer["t"].collect().equals(source["t"].collect())


def test_a_version_never_changes(realm, retail, team, sales):
    retail.load_table("sales", sales.with_columns(id=pl.col("id") + 9), mode="append")
    retail.load_table("shops", sales)
    assert status(realm) == ("outdated", 'changed in the source since: "sales", "shops"')
    assert retail.create_package("core").version == 2
    assert team["sales"].collect().equals(sales)
    assert realm.package("core@1")["sales"].collect().equals(sales)


def test_run_all_makes_no_new_version(realm, sales):
    def run_all():
        source = realm.project("source", create=True)
        source.load_table("t", sales.head(2), key="id")
        source.derive("t", net="price * qty")
        source.load_table("t", sales.tail(1), mode="append")
        source.add_columns("t", sales.select("id", score="price"), on="id")
        source.add_report("r", "SELECT * FROM t WHERE id = :id", parameters={"id": 1})
        source.create_package("p")
        consumer = realm.project("consumer", create=True)
        consumer.inject("p")
        consumer.derive("t", rank="rank() OVER (ORDER BY net)")
        consumer.create_package("q")
        return realm.packages().select("version", "status").rows()

    assert run_all() == run_all() == run_all() == [(1, "online")] * 2


def test_going_back_to_the_same_content_is_online_again(realm, retail, sales):
    retail.load_table("sales", sales.reverse())
    assert status(realm)[0] == "outdated"
    retail.load_table("sales", pl.concat([sales[:1], sales[1:]], rechunk=False))
    assert status(realm) == ("online", None)


def test_a_choice_that_is_left_out_is_the_previous_one(retail, sales):
    assert retail.create_package("core", tables=["sales"]).table_names == ["sales"]
    retail.load_table("sales", sales.head(1))
    assert retail.create_package("core").table_names == ["sales"]
    assert retail.create_package("core", tables="*").table_names == ["sales", "shops"]


def test_only_its_source_publishes_a_package(realm, team):
    with unchanged(realm), pytest.raises(RefusedError, match='belongs to project "retail"'):
        team.create_package("core")


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        (lambda realm: realm.delete_project("retail", force=True), "source project missing"),
        (
            lambda realm: shutil.rmtree(*realm.path.glob("projects/*/retail")),
            "source project missing",
        ),
        (lambda realm: realm.project("retail").rebuild(force=True), "source project rebuilt"),
        (lambda realm: realm.project("retail").drop_table("shops", True), "packaged table deleted"),
        (lambda realm: data_files(realm, "retail")[0].unlink(), "data files missing or damaged"),
    ],
)
def test_an_invalid_package_says_why_orphans_others_and_is_not_injected(realm, team, harm, reason):
    team.create_package("onward")
    assert column(realm.packages(), "composition") == ["simple", "compound"]
    harm(realm)
    assert status(realm)[0] == status(realm, "onward")[0] == "invalid"
    assert status(realm)[1].startswith(reason)
    assert status(realm, "onward")[1].startswith(f"upstream package core@1 is invalid: {reason}")
    assert realm.package("onward").composition == "orphan"
    assert not realm.verify_package("core").ok
    for name in ("core", "onward"):
        with pytest.raises(RefusedError, match=reason):
            realm.project("new", create=True).inject(name)


def test_a_source_that_cannot_be_reached_is_unknown_and_not_deleted(tmp_path, sales):
    realm = injectlab.Realm(tmp_path / "a", hub=tmp_path / "hub")
    source, team = (realm.project(name, create=True) for name in ("source", "team"))
    source.load_table("sales", sales)
    source.create_package("core")
    team.inject("core")
    elsewhere = injectlab.Realm(tmp_path / "b", hub=tmp_path / "hub")

    (tmp_path / "a").rename(tmp_path / "away")
    assert status(elsewhere)[0] == "unknown"
    (tmp_path / "away").rename(tmp_path / "a")

    (tmp_path / "hub").rename(tmp_path / "away")
    team = injectlab.Realm(tmp_path / "a").project("team")
    assert team.deps().select("status", "changed").rows() == [("unknown", True)]
    assert team["sales"].collect().equals(sales)
    with pytest.raises(UnreachableError):
        source.drop_table("sales", force=True)
    source.load_table("sales", sales.head(1))
    (tmp_path / "away").rename(tmp_path / "hub")

    realm = injectlab.Realm(tmp_path / "a")
    realm.project("source")
    assert status(realm)[0] == "outdated"


def test_verify_names_each_table_column_and_join_without_data(realm, retail, sales):
    retail.load_table("stock", sales.select("id"))
    retail.add_join("sales", "stock", on="id")
    retail.create_package("core", tables="*")
    (path,) = [p for p in data_files(realm, "retail") if list(pl.read_parquet_schema(p)) == ["id"]]
    overwrite(path, flipped(path), keep_stamp=True)
    assert realm.verify_package("core").ok
    assert realm.verify_package("core", deep=True).problems.select("kind", "name").rows() == [
        ("table", "stock"),
        ("column", "id"),
        ("join", "sales_id_stock"),
    ]


def test_projects_have_roles_and_consumers_are_known_through_compounds(realm, retail, team):
    realm.project("alone", create=True)
    team.create_package("onward")
    realm.project("third", create=True).inject("onward")
    assert realm.projects().select("name", "role", "inputs", "outputs").rows() == [
        ("alone", "native", [], []),
        ("retail", "source", [], ["core"]),
        ("team", "consumer and source", ["core"], ["onward"]),
        ("third", "consumer", ["onward"], []),
    ]
    assert realm.consumers("core").select("project", "version", "through").rows() == [
        ("team", 1, None),
        ("third", 1, "onward"),
    ]
    assert row(realm.packages(), "core")["consumers"] == 2


def test_a_name_that_is_made_again_never_reuses_a_number(realm, retail, team, sales):
    realm.delete_package("core", force=True)
    other = realm.project("other", create=True)
    other.load_table("sales", sales.head(1))
    assert other.create_package("core").version == 2
    assert realm.consumers("core").is_empty()
    assert team["sales"].collect().equals(sales)
    retail.drop_table("sales", force=True)
    with pytest.raises(NotFoundError, match="is gone"):
        team["sales"]


@pytest.mark.parametrize("field", ["id", "project"])
def test_a_record_cannot_point_at_a_path(realm, retail, field):
    path = realm.path / "hub/packages/core/versions/1"
    version = codec.unseal(path.read_bytes(), Version, "")
    record = codec.unseal(path.read_bytes(), dict, "")
    assert version.tables[0].files
    record["tables"][0]["parts"][0]["files"][0][field] = "../../../../etc/hostname"
    overwrite(path, codec.seal(record))
    with pytest.raises(StorageError, match="damaged"):
        injectlab.Realm().project("team", create=True).inject("core")


def test_a_formula_from_a_package_cannot_read_a_file(realm, retail, tmp_path):
    (tmp_path / "secret.csv").write_text("s\n1\n")
    retail.derive("sales", net="price * qty")
    retail.create_package("core")
    path = realm.path / "hub/packages/core/versions/2"
    record = codec.unseal(path.read_bytes(), dict, "")
    record["tables"][0]["parts"][1]["recipe"]["sql"] = (
        f"SELECT s FROM read_csv('{tmp_path}/secret.csv')"
    )
    overwrite(path, codec.seal(record))
    with pytest.raises(injectlab.InputError, match="cannot read or write files"):
        injectlab.Realm().package("core")["sales"]


def test_publishing_again_adds_no_table_and_names_those_left_out(retail, sales, notices):
    retail.load_table("solutions", pl.DataFrame({"answer": [42]}))
    retail.load_table("sales", sales.head(1))
    package = retail.create_package("core")
    assert (package.version, package.table_names) == (2, ["sales", "shops"])
    assert 'Left out of package "core": "solutions".' in package.news.notes[0]
    assert notices == package.news.notes


def test_a_star_takes_new_tables_until_tables_are_named(retail, sales):
    retail.create_package("core", tables="*")
    retail.load_table("more", sales)
    assert retail.create_package("core").table_names == ["more", "sales", "shops"]
    retail.create_package("core", tables="sales")
    assert retail.create_package("core").table_names == ["sales"]


def test_publishing_again_follows_a_rename_and_not_the_old_name(retail, sales):
    retail.rename_table("sales", "sales_2023")
    retail.load_table("sales", sales)
    assert retail.create_package("core").table_names == ["sales_2023", "shops"]


def test_a_rebuilt_project_publishes_the_same_names_and_no_others(retail, sales):
    retail.rebuild()
    retail.load_table("solutions", sales)
    with pytest.raises(injectlab.InputError, match='Left out of package "core": "solutions"'):
        retail.create_package("core")
    retail.load_table("sales", sales)
    assert retail.create_package("core").table_names == ["sales"]
