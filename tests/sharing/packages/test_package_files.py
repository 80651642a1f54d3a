import shutil
import zipfile

import pytest

import injectlab
from injectlab import InputError, NotFoundError, RefusedError, StorageError
from tests.support.snapshots import column, data_files, row, unchanged


@pytest.fixture
def far(tmp_path):
    """A project in a realm that knows nothing of the source."""
    return injectlab.Realm(tmp_path / "far").project("far", create=True)


def test_a_file_with_data_stands_by_itself(realm, retail, far, sales, tmp_path):
    retail.derive("sales", net="price * qty")
    retail.describe_table("sales", "Receipts")
    retail.add_report("r", "SELECT sum(net) AS net FROM sales")
    retail.create_package("core", path=f"{tmp_path}/out/", with_data=True, metafile=True)
    assert "Table sales: 3 rows\nReceipts" in (tmp_path / "out/core.zip.txt").read_text()
    shutil.rmtree(realm.path)

    far.inject("core", path=tmp_path / "out/core.zip")
    assert (
        row(far.tables(), "sales").items()
        >= {"origin": "injected", "description": "Receipts"}.items()
    )
    assert column(far.report("r"), "net") == [19]
    with pytest.raises(RefusedError, match="read-only"):
        far.derive("sales", net="0")
    assert column(far.create_package("onward")["sales"], "net") == [5, 4, 10]


def test_the_file_is_a_dependency(retail, far, sales, tmp_path):
    path = tmp_path / "core.zip"
    retail.create_package("core", path=path, with_data=True)
    far.inject("core", path=path)
    far.derive("sales", net="price * qty")
    retail.create_package("core", path=path, with_data=True)
    assert column(far.deps(), "changed") == [False]

    retail.load_table("sales", sales.head(1))
    retail.create_package("core", path=path, with_data=True)
    assert "the file has a new" in far.deps()["reason"].item()
    far.refresh()
    assert column(far["sales"], "net") == [5] and far.deps(changed=True).is_empty()
    path.unlink()
    assert "the file is missing" in far.deps()["reason"].item()
    assert column(far["sales"], "net") == [5]


def test_in_its_own_realm_a_file_is_read_in_place_and_pinned(realm, retail, tmp_path):
    retail.create_package("quiet", path=tmp_path, with_data=True, push=False)
    team = realm.project("team", create=True)
    assert column(realm.packages(), "name") == ["core"]
    with pytest.raises(NotFoundError, match="not pushed"):
        team.inject("quiet")
    team.inject("quiet", path=tmp_path)
    assert not data_files(realm, "team")
    assert column(realm.consumers("quiet"), "project") == ["team"]


@pytest.mark.parametrize(
    "home", ["realm", "realm/projects/*/retail", "realm/projects/*/retail/data"]
)
def test_definitions_alone_need_a_home(retail, far, sales, tmp_path, home):
    retail.create_package("core", path=tmp_path)
    with pytest.raises(StorageError, match="missing"):
        far.inject("core", path=tmp_path)
    far.inject("core", path=tmp_path, home_path=next(tmp_path.glob(home)))
    assert far["sales"].collect().equals(sales)
    with pytest.raises(RefusedError, match="outside this realm"):
        far.create_package("onward")


@pytest.mark.parametrize("from_file", [True, False])
def test_tolerated_missing_files_never_give_partial_rows(
    realm, retail, far, sales, tmp_path, from_file
):
    before = data_files(realm, "retail")
    retail.load_table("sales", sales.with_columns(id=sales["id"] + 9), mode="append")
    retail.create_package("core", path=tmp_path)
    (set(data_files(realm, "retail")) - set(before)).pop().unlink()
    project = far if from_file else realm.project("near", create=True)
    how = {"path": tmp_path, "home_path": realm.path} if from_file else {}

    assert 'table "sales" cannot be read' in repr(project.inject("core", require_data=False, **how))
    assert column(project["shops"], "shop") == ["north", "south"]
    with pytest.raises(StorageError, match="missing"):
        project["sales"]


@pytest.mark.parametrize(
    ("entry", "size", "cause"),
    [
        ("../x", 1, "escape"),
        ("/x", 1, "escape"),
        ("a\\..\\..\\x", 1, "escape"),
        ("x", 10**7, "limit"),
    ],
)
def test_a_hostile_archive_is_refused(realm, retail, tmp_path, entry, size, cause):
    retail.create_package("core", path=tmp_path)
    with zipfile.ZipFile(tmp_path / "core.zip", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(entry, bytes(size))
    team = realm.project("team", create=True)
    with unchanged(realm), pytest.raises(InputError, match=cause):
        team.inject("core", path=tmp_path)


def test_a_damaged_archive_changes_nothing(retail, far, tmp_path):
    path = tmp_path / "core.zip"
    retail.create_package("core", path=path, with_data=True)
    whole = path.read_bytes()
    for data in (whole[:-30], whole.replace(b"north", b"nerth"), b"junk"):
        path.write_bytes(data)
        with (
            unchanged(injectlab.Realm(tmp_path / "far")),
            pytest.raises((InputError, StorageError)),
        ):
            far.inject("core", path=path)


def test_no_file_is_written_for_a_version_that_may_not_come_to_be(retail, tmp_path):
    with pytest.raises(RefusedError, match="inside a transaction"), retail.transaction():
        retail.create_package("core", path=tmp_path)
    assert not (tmp_path / "core.zip").exists()
