"""Retention, usage, unpinning and compaction."""

import shutil
from datetime import timedelta

import polars as pl
import pytest

from injectlab.errors import InputError, NotFoundError, RefusedError
from tests.maintenance.helpers import NONE, collected, mark, parquet_files, publish, rows


def test_retention_by_count_skips_yanked_versions(realm, source):
    assert "latest 3 versions" in realm.retention("p", versions=3).summary
    publish(source, 4, 5)
    realm.yank("p@4", "wrong")
    realm.gc(NONE)
    assert collected(realm) == [1, 4]


def test_retention_by_age_and_back(realm, source):
    realm.retention("p", age=timedelta(days=30))
    source.rebuild()
    realm.gc(NONE)
    assert collected(realm) == [] and "younger than 30 days" in realm.retention("p").summary
    realm.retention("p", age=NONE)
    realm.gc(NONE)
    assert collected(realm) == [1, 2]


@pytest.mark.parametrize("setting", [{"versions": 0}, {"versions": 1.5}, {"age": 30}])
def test_a_bad_retention_is_refused(realm, source, setting):
    with pytest.raises(InputError):
        realm.retention("p", **setting)


def test_usage_counts_each_byte_once_and_names_the_holder(realm, source, user):
    user.inject("p@1")
    realm.project("fan", create=True).inject("p")
    usage = realm.usage(NONE).filter(pl.col("why") != "bookkeeping")
    assert usage.select("why", "what", "held_by", "files").rows() == [
        ("current", 'table "t"', [], 1),
        ("latest", "p@3", [], 0),
        ("pinned", "p@1", ["user"], 1),
        ("pinned", "p@3", ["fan"], 0),
        ("reclaimable", None, [], 1),
    ]
    assert usage["bytes"].sum() == sum(path.stat().st_size for path in parquet_files(realm))
    assert usage["shared"][1] == usage["bytes"][0]
    assert ("grace", "p@2") in realm.usage().select("why", "what").rows()
    assert realm.gc(NONE).details["bytes"].item() == usage["bytes"][-1]


def test_unpin_undoes_a_keep(realm, source, user):
    user.inject("p")
    user.keep("p@1")
    realm.gc(NONE)
    assert collected(realm) == [2]
    realm.unpin("p@1", "user")
    realm.gc(NONE)
    assert collected(realm) == [1, 2] and user.deps()["version"].to_list() == [3]


def test_unpinning_a_reader_needs_force_and_leaves_it_the_grace(realm, source, user):
    user.inject("p@1")
    with pytest.raises(RefusedError, match="force"):
        realm.unpin("p", "user")
    realm.unpin("p", "user", force=True)
    realm.gc()
    assert realm.consumers("p").is_empty() and mark(user["t"]) == 1
    realm.gc(NONE)
    assert user.deps()["changed"].item()
    user.refresh()
    assert mark(user["t"]) == 3 and realm.consumers("p")["version"].to_list() == [3]


def test_unpinning_a_project_that_is_gone_needs_no_force(realm, source, user, cli):
    user.inject("p@1")
    shutil.rmtree(next(realm.path.glob("projects/*/user")))
    with pytest.raises(NotFoundError, match='Did you mean "user"'):
        realm.unpin("p", "usr")
    assert cli("unpin", "p", "user")[0] == 3 and realm.consumers("p").height == 1
    assert cli("unpin", "p", "user", "--yes")[0] == 0 and realm.consumers("p").is_empty()


def test_compaction_changes_what_no_version_reads(realm, user):
    source = realm.project("source", create=True)
    source.load_table("t", rows(0))
    source.derive("t", double="2 * mark")
    for number in range(1, 6):
        source.load_table("t", rows(number), mode="append")
        source.create_package("p")
    user.inject("p@2")
    before = [holder["t"].collect() for holder in (source, user, realm.package("p"))]
    assert source.compact().notes == ['"t": 12 → 2 files.']
    assert source.compact("t").summary == user.compact().summary == "Nothing to compact."
    realm.gc(NONE)
    for holder, frame in zip((source, user, realm.package("p")), before, strict=True):
        assert holder["t"].collect().equals(frame)
    assert realm.package("p").status == "online" and source.create_package("p").version == 5
