import json
import shutil

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import injectlab
from injectlab import InputError, NotFoundError, RefusedError, StorageError
from injectlab.store.log import codec
from injectlab.store.records.tables import Column
from tests.support.snapshots import column, data_files, files, flipped, overwrite, row, unchanged


def last_record(realm, project):
    return max(realm.path.glob(f"projects/*/{project}/log/[0-9]*"), key=lambda p: int(p.name))


@given(st.text(), st.integers(min_value=0), st.integers(0, 7))
def test_no_flipped_bit_changes_a_record_unnoticed(name, position, bit):
    record = Column("id", name, "Int64")
    data = bytearray(codec.seal(record))
    data[position % len(data)] ^= 1 << bit
    try:
        decoded = codec.unseal(bytes(data), Column, "here")
    except StorageError:
        return
    assert decoded == record


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b'{"format": 1}', b"\xff" * 9])
def test_a_damaged_record_is_named_and_nothing_is_written(realm, retail, sales, content):
    record = last_record(realm, "retail")
    overwrite(record, content)
    with unchanged(realm):
        for attempt in (
            lambda: realm.project("retail", True),
            lambda: retail.load_table("t", sales),
        ):
            with pytest.raises(StorageError, match=f"{record} is damaged"):
                attempt()


def test_one_damaged_package_does_not_hide_the_others(realm, retail, notices):
    retail.create_package("other")
    overwrite(realm.path / "hub/packages/core/versions/1", b"junk")
    assert column(injectlab.Realm().packages(), "name") == ["other"]
    assert '"core" is left out' in notices[0]


def test_a_damaged_upstream_record_does_not_stop_listings(realm, team, notices):
    team.create_package("more")
    for path in (realm.path / "hub/packages/core/state").iterdir():
        overwrite(path, b"junk")
    again = injectlab.Realm()
    assert column(again.search("shops"), "package") == ["more"]
    assert list(again.project("team")) == ["sales", "shops"]


@pytest.mark.parametrize("which", ["realm", "project"])
def test_a_newer_format_is_refused(realm, retail, which):
    path = realm.path / "realm.json" if which == "realm" else last_record(realm, "retail")
    overwrite(path, json.dumps(json.loads(path.read_text()) | {"format": 99}).encode())
    with unchanged(realm), pytest.raises(StorageError, match="format 99.*Upgrade injectlab"):
        injectlab.Realm().project("retail")


@pytest.mark.parametrize(
    "damage", [lambda path: path.read_bytes()[:50], flipped], ids=["truncated", "written to"]
)
def test_a_damaged_data_file_is_never_read(realm, team, sales, damage):
    for path in data_files(realm, "retail"):
        overwrite(path, damage(path))
    with pytest.raises(StorageError, match='Table "sales" cannot be read.*damaged'):
        team["sales"]
    assert "data files missing or damaged" in row(realm.packages(), "core")["reason"]


def test_loading_the_same_rows_again_mends_a_damaged_file(realm, team, retail, sales):
    retail.create_package("core", tables="sales")
    for path in data_files(realm, "retail"):
        overwrite(path, flipped(path))
    retail.load_table("sales", sales)
    assert retail.create_package("core").status == "online"
    team.refresh()
    assert team["sales"].collect().equals(sales)


def test_a_copied_realm_with_new_time_stamps_reads_by_itself(realm, team, sales, tmp_path):
    shutil.copytree(realm.path, tmp_path / "copy[1]", copy_function=shutil.copyfile)
    shutil.rmtree(realm.path)
    copy = injectlab.Realm(tmp_path / "copy[1]")
    assert copy.project("team")["sales"].collect().equals(sales)
    assert copy.package("core").status == "online"


def test_records_hold_no_path(realm, team):
    team.derive("sales", net="price * qty")
    team.create_package("more")
    assert not [path for path in files(realm) if str(realm.path).encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "name", ["../x", "a/b/c", "/etc", ".", "..", "", " a", "a\n", "a\0", "x" * 300]
)
def test_names_that_could_be_paths_are_refused(realm, retail, sales, name):
    attempts = [
        lambda: realm.project(name, create=True),
        lambda: retail.load_table(name, sales),
        lambda: retail.create_package(name),
        lambda: retail.inject(name),
    ]
    for attempt in attempts:
        with unchanged(realm), pytest.raises(InputError, match="cannot name"):
            attempt()


def test_names_that_differ_only_in_case_are_refused(realm, retail, team, sales):
    attempts = [
        lambda: realm.project("Retail", create=True),
        lambda: retail.load_table("SALES", sales),
        lambda: retail.create_package("Core"),
        lambda: team.create_package("Core"),
    ]
    for attempt in attempts:
        with unchanged(realm), pytest.raises(RefusedError, match="only in letter case"):
            attempt()


def test_unknown_names_get_a_close_match_and_the_realm(realm, team):
    attempts = {
        "retail": lambda: realm.project("retial"),
        "core": lambda: team.inject("Core"),
        "sales": lambda: team["slaes"],
        "shops": lambda: team.query("SELECT * FROM shop"),
    }
    for meant, attempt in attempts.items():
        with pytest.raises(NotFoundError, match=f'{realm.path}. Did you mean "{meant}"'):
            attempt()


def test_each_user_has_their_own_project_of_a_name(realm, monkeypatch):
    for user in ("ann", "bo"):
        monkeypatch.setenv("JUPYTERHUB_USER", user)
        injectlab.Realm().project("hw1", create=True).load_table("t", pl.DataFrame({"by": [user]}))
    assert column(injectlab.Realm().project("hw1")["t"], "by") == ["bo"]
    assert column(injectlab.Realm().projects(), "name") == ["ann/hw1", "hw1"]


def test_the_realm_comes_from_the_environment_then_the_settings(tmp_path, monkeypatch):
    config = {"Injectlab": {"realm": str(tmp_path / "set")}}
    (tmp_path / "injectlab_config.json").write_text(json.dumps(config))
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", str(tmp_path))
    assert injectlab.Realm().path == tmp_path / "realm"
    monkeypatch.delenv("INJECTLAB_REALM")
    assert injectlab.Realm().path == tmp_path / "set"
    assert (tmp_path / "set").stat().st_mode & 0o077 == 0
