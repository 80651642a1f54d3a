from datetime import datetime

import polars as pl
import pytest

from injectlab.flows.distribution import build, stages
from injectlab.store.records.tables import Table
from tests.flows.distribution.stages import deals, rows, workspace


def last_load(result):
    return result.loads.select("mode", "loaded", "deleted").row(0)


def test_later_loads_upsert_and_delete_from_each_workspaces_own_watermark(realm, stage):
    stage.put(
        "deal",
        deals(
            ("acme", 1, 10, 1), ("acme", 2, 21, 3), ("acme", 2, 20, 2), ("acme", 3, 30, 1),
            ("acme", 4, 40, 1), ("acme", 4, None, 2, True), ("beta", 1, 1, 100),
        ),
    )  # fmt: skip
    acme, beta = workspace(realm, stage, "acme"), workspace(realm, stage, "beta")
    assert last_load(realm.distribute()) == ("full", 3, 1)
    assert rows(acme) == [(1, 10), (2, 21), (3, 30)]

    late = [("acme", 5, 50, 3), ("acme", 2, 22, 3)]  # At the watermark itself.
    newer = [("acme", 1, 11, 4), ("acme", 3, None, 4, True)]  # Long before beta's.
    stage.put("deal", deals(*late, *newer, ("acme", 6, 60, 2), ("zed", 1, 1, 0)), "append")
    result = realm.distribute()
    assert last_load(result) == ("incremental", 3, 1)
    assert result.workspaces["status"].to_list() == ["loaded", "unchanged"]
    assert result.unassigned.rows() == [("deal", "zed", 1)]
    assert rows(acme) == [(1, 11), (2, 22), (5, 50)] and rows(beta) == [(1, 1)]

    assert last_load(acme.distribute(full=True))[0] == "full"
    assert sorted(rows(acme)) == [(1, 11), (2, 22), (5, 50), (6, 60)]

    stage.put("deal", deals(*[("acme", key, 0, 9, True) for key in (1, 2, 5, 6)]))
    realm.distribute()
    assert rows(acme) == [] and rows(beta) == [(1, 1)]


def test_postgresql_sends_only_the_recent_rows(realm, postgres_stage, monkeypatch):
    postgres_stage.put("deal", deals(*[(c, n, 0, n) for n in range(50) for c in ("a", "b")]))
    first = workspace(realm, postgres_stage, "a")
    workspace(realm, postgres_stage, "b")
    realm.distribute()
    sent, split = [], stages.split
    monkeypatch.setattr(stages, "split", lambda b, *rest: sent.append(len(b)) or split(b, *rest))
    realm.distribute()
    first.distribute()
    assert sent == [2, 1]


def damage(project):
    for name in project._open.data.ids():
        project._open.data.discard([name])


@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        (lambda p: p.define_dataset("deal", {"id": int}, "id"), [(1,), (2,)]),
        (lambda p: p.set_output_stage("stage", "beta"), [(7, 7)]),
        (lambda p: p.load_table("deal", pl.DataFrame({"id": [9], "amount": [9]})), None),
        (lambda p: p.drop_table("deal"), None),
        (lambda p: p.rebuild(), None),
        (damage, None),
    ],
)
def test_a_full_reload_happens_by_itself(realm, project_stage, change, wanted):
    project_stage.put("deal", deals(("acme", 1, 1, 1), ("acme", 2, 2, 5), ("beta", 7, 7, 0)))
    acme = workspace(realm, project_stage, "acme")
    acme.distribute()
    change(acme)
    assert last_load(acme.distribute())[0] == "full"
    assert rows(acme) == (wanted or [(1, 1), (2, 2)])
    assert last_load(acme.distribute())[0] == "incremental"


def test_derived_columns_follow_and_cause_no_full_reload(realm, project_stage):
    project_stage.put("deal", deals(("acme", 1, 1, 1)))
    acme = workspace(realm, project_stage, "acme")
    acme.distribute()
    acme.derive("deal", twice="amount * 2")
    project_stage.put("deal", deals(("acme", 2, 5, 2)))
    acme.distribute()
    assert rows(acme) == [(1, 1, 2), (2, 5, 10)]


def test_without_a_time_stamp_or_a_key_each_load_is_full(realm, project_stage):
    project_stage.put("deal", deals(("a", 1, 1, 1), ("a", 1, 1, 1), ("a", 2, 2, 1, True)))
    keyless = workspace(realm, project_stage, "a", key=None)
    assert "has no key" in str(keyless.distribute()) and rows(keyless) == [(1, 1), (1, 1)]
    keyed = workspace(realm, project_stage, "a")
    for key in (3, 4):
        project_stage.put(
            "deal", deals(("a", key, 0, 0), ("a", 2, 0, 0, True)).drop("x__timestamp")
        )
        assert last_load(keyed.distribute()) == ("full", 1, 1) and rows(keyed) == [(key, 0)]


@pytest.mark.parametrize(
    ("zone", "day", "hour"), [("Europe/Prague", (10, 25), 2), ("America/Denver", (11, 1), 1)]
)
def test_no_row_is_lost_in_the_hour_that_clocks_repeat(realm, stage, zone, day, hour):
    def local(key, minute):
        moment = datetime(2026, *day, hour, minute)
        return deals(("acme", key, 0)).with_columns(x__timestamp=moment)

    stage.put("deal", local(1, 50))
    acme = workspace(realm, stage, "acme", time_zone=zone)
    acme.distribute()
    stage.put("deal", local(2, 10), "append")
    assert last_load(acme.distribute())[0] == "incremental"
    assert rows(acme) == [(1, 0), (2, 0)]


def test_text_stamps_compare_as_instants(realm, sqlite_stage):
    sqlite_stage.run(
        "CREATE TABLE deal (x__client_id, id, amount, x__timestamp TIMESTAMP, x__deleted);"
        "INSERT INTO deal VALUES ('acme', 1, 1, '2026-01-01T12:00:00+05:00', 'false')"
    )
    acme = workspace(realm, sqlite_stage, "acme")
    acme.distribute()
    sqlite_stage.run(
        "INSERT INTO deal VALUES ('acme', 2, 2, '2026-01-01 07:00:00', 0),"
        "('acme', 3, 3, '2026-01-01T15:00:00+09:00', NULL)"
    )
    acme.distribute()
    assert rows(acme) == [(1, 1), (2, 2)]


def test_only_the_files_that_change_are_written_again(realm, project_stage, monkeypatch):
    monkeypatch.setattr(build, "BATCH_ROWS", 3)
    project_stage.put("deal", deals(*[("acme", key, 0, key, key == 4) for key in range(10)]))
    acme = workspace(realm, project_stage, "acme")
    acme.distribute()
    before = len(acme._open.data.ids())
    project_stage.put("deal", deals(("acme", 1, 5, 20)), "append")
    acme.distribute()
    assert rows(acme) == [(key, 5 * (key == 1)) for key in range(10) if key != 4]
    assert (before, len(acme._open.data.ids())) == (4, 5)


def test_new_rows_leave_the_first_file_alone_and_share_a_second(realm, project_stage):
    project_stage.put("deal", deals(*[("acme", key, 0, key) for key in range(5)]))
    acme = workspace(realm, project_stage, "acme")
    acme.distribute()
    (first,) = acme._open.state().require(Table, "deal").files
    for key in range(5, 8):
        project_stage.put("deal", deals(("acme", key, 0, key)), "append")
        acme.distribute()
    files = acme._open.state().require(Table, "deal").files
    assert files[0] == first and [file.rows for file in files] == [5, 3]
    assert rows(acme) == [(key, 0) for key in range(8)]


def test_a_stamp_in_the_future_does_not_hide_the_rows_that_follow(realm, stage):
    a_century = 100 * 365 * 24 * 60
    stage.put("deal", deals(("acme", 1, 1, 1), ("acme", 2, 2, a_century)))
    acme = workspace(realm, stage, "acme")
    acme.distribute()
    stage.put("deal", deals(("acme", 3, 3, 2)), "append")
    assert last_load(acme.distribute())[0] == "incremental"
    assert rows(acme) == [(1, 1), (2, 2), (3, 3)]
    assert realm.distribute().workspaces["status"].to_list() == ["unchanged"]
