import polars as pl
import pytest

from injectlab.errors import InputError
from tests.support.postgres import PASSWORD


@pytest.fixture
def project(realm):
    return realm.project("p", create=True)


def stored_files(tmp_path):
    return sorted(tmp_path.glob("realm/projects/*/*/data/*.parquet"))


def test_an_append_is_read_with_the_tables_types(project, tmp_path):
    (first := tmp_path / "a.csv").write_text("zip,price\n02134,1.5\n")
    (second := tmp_path / "b.csv").write_text("PRICE;Zip\n2;80202\n")
    project.load_table("t", first)
    project.load_table("t", second, "append")
    assert project["t"].collect().rows() == [("02134", 1.5), ("80202", 2.0)]


def test_appending_a_folder_takes_only_its_new_files(project, tmp_path):
    def deliver(name, value):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(f"n\n{value}\n")
        return str(project.load_table("t", tmp_path / "in", "append"))

    deliver("day=1/a.csv", 1)
    assert 'Left out "a.csv"' in deliver("day=1/b.csv", 2)
    assert "already holds" in deliver("day=1/copy.csv", 2)
    deliver("day=2/a.csv", 1)
    assert project["t"].collect().rows() == [(1, 1), (2, 1), (1, 2)]


def test_a_file_that_someone_else_appends_meanwhile_is_taken_once(project, realm, tmp_path):
    for number in 1, 2:
        (tmp_path / f"{number}.csv").write_text(f"n\n{number}\n")
    project.load_table("t", pl.DataFrame({"n": [0]}))
    with project.transaction():
        project.load_table("t", tmp_path / "*.csv", "append")
        realm.project("p").load_table("t", tmp_path / "1.csv", "append")
    assert project["t"].collect()["n"].to_list() == [0, 1, 2]


def test_a_late_change_of_type_leaves_one_set_of_files(project, tmp_path, small_blocks):
    (path := tmp_path / "late.csv").write_text("qty\n" + "1\n" * 200 + "2.5\n")
    project.load_table("t", path)
    assert project["t"].collect()["qty"].sum() == 202.5
    assert list(map(str, stored_files(tmp_path))) == project.files("t")
    assert "unchanged" in str(project.load_table("t", path))


def test_a_late_fault_changes_nothing(project, tmp_path, small_blocks):
    project.load_table("t", pl.DataFrame({"qty": [1]}))
    before = stored_files(tmp_path)
    (path := tmp_path / "late.csv").write_text("qty\n" + "1\n" * 200 + "two\n")
    with pytest.raises(InputError, match='row 201 holds "two"'):
        project.load_table("t", path, "append")
    assert project["t"].collect().height == 1 and stored_files(tmp_path) == before


def test_a_password_is_neither_shown_nor_stored(project, postgres, shell, cli, tmp_path):
    postgres.run("CREATE TABLE t AS SELECT 1.50::numeric(5,2) AS v")
    uri = postgres.guarded_uri.replace("@", f":{PASSWORD}@")
    shell.variables["uri"] = uri
    shown = [str(project.load_table("t", uri)), str(project.create_package("core"))]
    shell("%project p\n%load_table u uri --query 'SELECT v * 2 AS v FROM t'")
    shown += [shell.out, shell.fails("%load_table u uri --table absent")]
    for arguments in [uri, "--query", "SELECT x"], [uri.replace("postgresql", "mysql")]:
        code, *printed = cli("load-table", "u", *arguments, "-p", "p")
        assert code
        shown += printed
    assert project["u"].collect().item() == 3
    kept = [file.read_bytes() for file in (tmp_path / "realm").rglob("*") if file.is_file()]
    assert PASSWORD not in "".join(shown) and PASSWORD.encode() not in b"".join(kept)
