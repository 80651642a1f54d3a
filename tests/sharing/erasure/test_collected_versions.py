"""How a consumer follows an erasure when the version that it has injected was collected."""

import shutil

import polars as pl
import pytest

from injectlab import Realm, RefusedError
from tests.sharing.erasure.conftest import PERSON, WHERE, members, names
from tests.sharing.erasure.test_shut_out import BUILD, PUBLISH, WHOLE, values
from tests.support.traces import traces


def build(ours, theirs):
    source, team = ours.project("p", create=True), theirs.project("team", create=True)
    exec(PUBLISH, {"pl": pl, "mine": source})
    exec(BUILD, {"pl": pl, "mine": team})
    return source, team


def rejoined(realm, backup):
    shutil.rmtree(realm.path)
    Realm.restore(backup, realm.path)
    shutil.rmtree(backup)
    again = Realm(realm.path)
    again.rejoin()
    return again


def check_comes_back_with_a_refresh(team, *places):
    with pytest.raises(RefusedError, match="could not be computed again"):
        team["names"]
    assert not traces(f"{PERSON}!", *places) + traces(f"{PERSON}?", *places)

    team.refresh("cust")

    assert values(team) == WHOLE
    assert not traces(PERSON, *places)


def test_after_its_pin_was_removed(hub, tmp_path):
    ours, theirs = (Realm(tmp_path / name, hub) for name in ("ours", "theirs"))
    source, team = build(ours, theirs)
    source.load_table("people", pl.DataFrame({"id": [2], "name": [f"{PERSON} z"]}), "upsert")
    source.create_package("cust")
    for consumer in ours.consumers("cust")["project"].unique():
        ours.unpin("cust", consumer, force=True)
    ours.gc(grace="0s")

    source.erase("people", "id = 2")

    check_comes_back_with_a_refresh(team, tmp_path)
    (problem,) = theirs.doctor().details["problem"]  # Its own old version still draws on it.
    assert "uses cust@1, which was collected" in problem


@pytest.mark.parametrize("follows_first", [False, True])
def test_after_its_source_was_restored_from_an_older_backup(hub, tmp_path, follows_first):
    ours, theirs = (Realm(tmp_path / name, hub) for name in ("ours", "theirs"))
    source, team = build(ours, theirs)
    ours.backup(tmp_path / "backup")
    source.erase("people", WHERE)
    if follows_first:
        team.tables()

    rejoined(ours, tmp_path / "backup").project("p").create_package("cust")

    check_comes_back_with_a_refresh(team, tmp_path)


def test_one_who_is_let_in_again_keeps_columns_and_added_values(service, tmp_path):
    ann = service.realm("ann")
    source, team = build(ann, service.realm("bo", ["lab"]))
    ann.share_package("cust", "@lab")
    assert "Not copied" not in str(ann.backup(tmp_path / "backup"))
    service.token("bo", [])
    source.erase("people", WHERE)
    team.tables()
    with service.signed_in("ann"):
        rejoined(ann, tmp_path / "backup").project("p").create_package("cust")

    service.token("bo", ["lab"])

    check_comes_back_with_a_refresh(team, tmp_path, service.folder)


def test_nothing_is_emptied_for_rows_that_came_later(apart):
    source, team = (realm.project("p", create=True) for realm in apart[:2])
    source.load_table("people", members("ann", "cy"), key="id")
    source.create_package("cust")
    team.inject("cust")
    team.derive_table("last", "SELECT max(name) AS name FROM people")
    source.load_table("people", members(PERSON, start=3), "append")
    source.create_package("cust")
    apart[0].unpin("cust", "p", force=True)
    apart[0].gc(grace="0s")

    source.erase("people", WHERE)

    assert names(team["last"]) == ["cy"]


@pytest.mark.parametrize("follows_first", [False, True])
def test_added_values_stay_and_are_named_if_the_table_is_dropped(
    apart, tmp_path, notices, follows_first
):
    source, team = build(*apart[:2])
    apart[0].backup(tmp_path / "backup")
    source.erase("people", WHERE)
    source = rejoined(apart[0], tmp_path / "backup").project("p")
    if follows_first:
        team.tables()

    source.drop_table("people", force=True)

    assert team["people"].collect()["note"].drop_nulls().len() == 3
    assert '"people"' in "".join(notices).partition("may still have them in table")[2]
