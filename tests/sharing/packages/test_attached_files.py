import gzip
import shutil
import tracemalloc
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from injectlab import InputError, NotFoundError, Realm, RefusedError, StorageError

NOW = timedelta(0)


@pytest.fixture
def attach(tmp_path):
    def attach(project, content, name="model", file="weights.bin"):
        (tmp_path / file).write_bytes(content)
        outcome = project.attach_file(name, tmp_path / file)
        (tmp_path / file).unlink()
        return outcome

    return attach


@pytest.fixture
def retail(retail, attach):
    attach(retail, b"first weights")
    retail.create_package("core", files=["model"])
    return retail


def stored(folder, content):
    return [p for p in folder.rglob("*.bin") if not p.is_symlink() and p.read_bytes() == content]


def test_only_other_content_makes_a_version_and_a_pin_holds(realm, retail, team, attach, tmp_path):
    assert attach(retail, b"first weights").summary == 'Kept "model" (13 B).'
    assert retail.create_package("core", files=["model"]).version == 2
    assert len(stored(tmp_path / "realm", b"first weights")) == 1

    attach(retail, b"later weights")
    package = realm.package("core")
    assert (package.status, package.reason) == ("outdated", 'changed in the source since: "model"')
    assert retail.create_package("core").file("model").read_bytes() == b"later weights"
    assert (
        team.attached_file("model").read_bytes()
        == package.file("model").read_bytes()
        == b"first weights"
    )
    assert realm.consumers("core")["last_used"].null_count() == 0
    assert team.refresh().notes == ['File "model" has changed.']
    assert team.attached_file("model").read_bytes() == b"later weights"
    listed = team.attached_files().select("name", "bytes", "origin", "version")
    assert listed.rows() == [("model", 13, "injected", 3)]
    changes = [realm.diff(f"core@{a}", f"core@{b}")["change"].item() for a, b in ("12", "23", "31")]
    assert changes == ["file added", "file changed", "file removed"]
    assert realm.search("model").select("kind", "table").rows() == [("file", "model")]


def test_a_version_gains_a_file_only_if_it_is_named_or_all_are_chosen(retail, team, attach):
    attach(retail, b"private", "notes")
    assert retail.create_package("other", "*").file_names == []
    package = retail.create_package("core", "*")
    assert package.file_names == ["model"] and 'Files left out: "notes"' in repr(package.news)
    retail.create_package("core", files="*")
    attach(retail, b"codes", "codebook")
    assert retail.create_package("core").file_names == ["codebook", "model", "notes"]
    assert 'the injected file "model" (it is gone)' in repr(
        retail.create_package("core", files=[]).news
    )
    assert team.attached_file("model").exists()


def test_libraries_that_go_by_the_suffix_open_the_path(retail, tmp_path, attach):
    np.savez(tmp_path / "w.npz", weights=[1, 2])
    retail.attach_file("net.v2", tmp_path / "w.npz")
    attach(retail, gzip.compress(b"a\n1\n"), "codes", "x.2026.csv.gz")
    attach(retail, b"", "empty.txt", "y.txt")
    attach(retail, b"x", "é" * 200, "no suffix. here")
    names = [retail.attached_file(name).name for name in retail.attached_files()["name"]]
    assert names == ["model.bin", "net.v2.npz", "codes.csv.gz", "empty.txt", "é" * 100]
    assert np.load(retail.attached_file("net.v2"))["weights"].tolist() == [1, 2]
    retail.load_table("codes", retail.attached_file("codes"))
    assert retail["codes"].collect().item() == 1


def test_a_large_file_is_streamed(retail, tmp_path):
    with (tmp_path / "large.bin").open("wb") as file:
        file.truncate(64 * 2**20)
    tracemalloc.start()
    retail.attach_file("model", tmp_path / "large.bin")
    retail.create_package("core", path=tmp_path / "core.zip", with_data=True).file("model")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 * 2**20


def test_bad_input_and_clashes_change_nothing(realm, retail, team, attach, tmp_path):
    with pytest.raises(NotFoundError, match="No file"):
        retail.attach_file("model", tmp_path / "absent")
    with pytest.raises(InputError, match="zip it first"):
        retail.attach_file("model", tmp_path)
    with pytest.raises(InputError, match="cannot name"):
        attach(retail, b"x", "../model")
    with pytest.raises(NotFoundError, match='Did you mean "model"'):
        retail.create_package("core", files=["modle"])
    for change in (lambda: attach(team, b"mine"), lambda: team.drop_file("model")):
        with pytest.raises(RefusedError, match="was injected from core@2"):
            change()
    other = realm.project("other", create=True)
    attach(other, b"mine")
    with pytest.raises(RefusedError, match='brings the file "model"'):
        other.inject("core")
    other.inject("core", files=[])
    other.inject("core", prefix="core_", files="*")
    assert other.attached_file("model").read_bytes() == b"mine"
    assert other.attached_file("core_model").read_bytes() == b"first weights"


def test_a_file_alone_holds_a_pin_until_it_is_detached(realm, retail, attach):
    retail.create_package("models", [], files=["model"])
    team = realm.project("team", create=True)
    assert team.inject("models").summary == "Injected models@1: 1 attached file."
    attach(retail, b"later weights")
    retail.create_package("models")
    retail.create_package("core")
    realm.gc(grace=NOW)
    assert team.attached_file("model").read_bytes() == b"first weights"
    team.create_package("bundle", files="*")
    preview = team.detach_package("models", dry_run=True)
    assert preview.summary == "Would detach 1 attached file." and not preview.harmless
    realm.delete_package("bundle")
    team.detach_package("models")
    assert team.attached_files().is_empty() and realm.consumers("models").is_empty()


@pytest.mark.parametrize("what", ["file", "project"])
def test_a_deletion_reaches_through_compounds_and_containers(realm, retail, team, notices, what):
    bundle = team.create_package("bundle", [], files=["model"])
    assert (bundle.composition, bundle.record.upstream) == (
        "compound",
        (realm.package("core").ref,),
    )
    realm.switch("live", "bundle")
    last = realm.project("last", create=True)
    last.inject("live")
    assert last.attached_file("model").read_bytes() == b"first weights"
    with pytest.raises(RefusedError, match='"last"'):
        retail.drop_file("model")
    retail.drop_file("model", force=True) if what == "file" else realm.delete_project(
        "retail", True
    )
    assert last.attached_files().is_empty()
    assert notices[-1].startswith('File "model" of live@1 was removed')
    with pytest.raises(NotFoundError, match="is gone"):
        realm.package("bundle").file("model")


def test_the_preview_of_a_rebuild_names_the_files_that_go(retail):
    assert '1 attached file: "model"' in retail.rebuild(dry_run=True).summary


def test_a_table_and_a_file_may_share_a_name(realm, retail, team, attach, tmp_path):
    attach(retail, b"about sales", "sales")
    retail.create_package("core", ["sales", "shops"], files=["sales"])
    team.refresh()
    retail.drop_file("sales", force=True)
    assert realm.package("core").reason == 'packaged file deleted: "sales"'
    assert retail.create_package("core").table_names == ["sales", "shops"]
    realm.gc(grace=NOW)
    assert team["sales"].collect().height == 3
    assert stored(tmp_path / "realm", b"about sales") == []


def test_damage_is_found_and_attaching_again_mends_it(realm, retail, attach, tmp_path):
    (path,) = stored(tmp_path / "realm", b"first weights")
    path.chmod(0o600)
    path.write_bytes(b"wrong weights")
    with pytest.raises(StorageError, match="hash"):
        realm.package("core").file("model")
    assert ("file", "model") in realm.verify_package("core").problems["kind", "name"].rows()
    assert path.name in repr(realm.doctor())
    attach(retail, b"first weights")
    assert retail.create_package("core").file("model").read_bytes() == b"first weights"
    assert realm.verify_package("core", deep=True).ok


def test_files_go_along_in_backups_and_transfers(realm, retail, team, attach, tmp_path):
    attach(retail, b"later weights")
    realm.backup(tmp_path / "backup")
    Realm.restore(tmp_path / "backup", tmp_path / "restored")
    restored = Realm(tmp_path / "restored")
    assert restored.project("retail").attached_file("model").read_bytes() == b"later weights"
    assert (
        restored.project("team")
        .attached_file("model")
        .resolve()
        .is_relative_to(tmp_path / "restored")
    )
    realm.transfer_project("retail", "someone")
    assert team.attached_file("model").read_bytes() == b"first weights"


@pytest.mark.parametrize("with_data", [True, False])
def test_a_package_file_carries_it(realm, retail, tmp_path, with_data):
    retail.create_package("core", path=tmp_path / "core.zip", with_data=with_data)
    far = Realm.init(tmp_path / "far").project("far", create=True)
    for _ in range(2):
        far.inject("core", path=tmp_path / "core.zip", home_path=None if with_data else realm.path)
    assert far.attached_file("model").read_bytes() == b"first weights"
    assert len(stored(tmp_path / "far", b"first weights")) == with_data


def test_another_realm_downloads_it_once_from_s3(tmp_path, s3, s3_server, attach):
    north, south = Realm(tmp_path / "north", s3), Realm(tmp_path / "south", s3)
    source, team = north.project("source", create=True), south.project("team", create=True)
    attach(source, b"first weights")
    source.create_package("models", files="*")
    north.describe_package("models", readme="# Models")
    team.inject("models")
    path = team.attached_file("model")
    assert (path.name, path.read_bytes()) == ("model.bin", b"first weights")
    assert south.package("models").file("model") == path
    assert len(stored(tmp_path / "cache", b"first weights")) == 1
    assert south.verify_package("models", deep=True).ok
    assert south.package("models").readme == "# Models"
    source.drop_file("model", force=True)
    assert s3_server.store(s3).list("data").collect() == []
    assert team.attached_files().is_empty()


def test_every_parquet_file_is_parquet(tmp_path, hub, attach, sales):
    north, south = Realm(tmp_path / "north", hub), Realm(tmp_path / "south", hub)
    source = north.project("source", create=True)
    source.load_table("sales", sales)
    attach(source, b"first weights")
    source.create_package("core", files="*", path=tmp_path / "core.zip", with_data=True)
    if "://" not in hub:
        south.mount(north.path)
    assert south.package("core").file("model").read_bytes() == b"first weights"
    shutil.unpack_archive(tmp_path / "core.zip", tmp_path / "unzipped")
    assert pl.read_parquet(list(tmp_path.rglob("*.parquet"))).unique().height == sales.height
    north.delete_project("source")
    assert stored(tmp_path / "north", b"first weights") == []


STEPS = st.sampled_from([b"a", b"b", b"c", "publish", "publish", "refresh", "gc", "rebuild"])


@settings(max_examples=15)
@given(st.lists(STEPS, min_size=4, max_size=12))
def test_versions_and_pins_agree_with_a_plain_model(tmp_path_factory, attach, steps):
    realm = Realm.init(tmp_path_factory.mktemp("model") / "realm")
    source, team = (realm.project(name, create=True) for name in ("source", "team"))
    attach(source, present := b"a")
    source.create_package("models", files="*")
    team.inject("models")
    versions, pinned, is_rebuilt = [present], present, False
    for step in steps:
        if step == "publish":
            versions += [present] if is_rebuilt or present != versions[-1] else []
            is_rebuilt = False
            assert source.create_package("models").version == len(versions)
        elif step == "refresh":
            team.refresh()
            pinned = pinned if is_rebuilt else versions[-1]
        elif step == "gc":
            realm.gc(grace=NOW)
        elif step == "rebuild":
            source.rebuild(force=True)
            attach(source, present)
            is_rebuilt = True
        else:
            attach(source, present := step)
        status = "invalid" if is_rebuilt else "online" if present == versions[-1] else "outdated"
        assert realm.package("models").status == status
        assert realm.package("models").file("model").read_bytes() == versions[-1]
        assert team.attached_file("model").read_bytes() == pinned


def test_magics_and_the_command_line(realm, retail, shell, cli, tmp_path):
    pl.DataFrame({"code": [1]}).write_csv(tmp_path / "codes.csv")
    assert shell("%attached_file model --package core@2").read_bytes() == b"first weights"
    shell("%project retail\n%attach_file codes codes.csv\n%create_package core --files codes model")
    assert shell("%attached_files")["name"].to_list() == ["model", "codes"]
    assert pl.read_csv(shell("%attached_file codes")).item() == 1
    assert pl.read_csv(cli("attached-file", "codes", "--package", "core")[1].strip()).item() == 1
    assert cli("drop-file", "codes", "-p", "retail")[0] == 3
    shell("%drop_file codes --yes")
    assert retail.attached_files()["name"].to_list() == ["model"]
