import itertools

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

import injectlab
from injectlab.flows.distribution import splitting
from tests.distribution.stages import ProjectStage, SqliteStage, deals, rows, workspace

CLIENTS = ["a", "A", "a_", "1", "01", "null"]
_numbers = itertools.count()

_row = st.tuples(
    st.sampled_from([*CLIENTS, None, "", "a ", "%"]),
    st.integers(0, 3),
    st.booleans(),
    st.booleans(),
)
_round = st.tuples(st.lists(_row, min_size=3, max_size=14), st.none() | st.integers(0, 2))


@settings(max_examples=12)
@given(st.permutations(CLIENTS), st.lists(_round, min_size=2, max_size=4), st.booleans())
def test_no_row_ever_reaches_the_wrong_client(tmp_path, monkeypatch, ids, rounds, in_sqlite):
    """Each row's amount is unique. Clocks tick or stand still, and workspaces change clients."""
    monkeypatch.setattr(splitting, "BATCH_VALUES", 40)
    realm = injectlab.Realm(tmp_path / str(next(_numbers)))
    stage = SqliteStage(realm.path / "stage.db") if in_sqlite else ProjectStage(realm)
    clients, spare = ids[:3], ids[3:]
    spaces = [workspace(realm, stage, client, f"w{n}") for n, client in enumerate(clients)]
    served = [{client} for client in clients]
    log, clock = [], 0
    for arrivals, moved in rounds:
        for client, key, ticks, deleted in arrivals:
            clock += ticks
            log.append((client, key, len(log), clock, deleted))
        stage.put("deal", deals(*log))
        if moved is not None:
            spare.append(clients[moved])
            clients[moved] = spare.pop(0)
            served[moved].add(clients[moved])
            spaces[moved].set_output_stage(stage.address, clients[moved])

        result = realm.distribute()
        assert result.ok
        assert result.unassigned["rows"].sum() == sum(row[0] not in clients for row in log)
        for project, client, ever in zip(spaces, clients, served, strict=True):
            latest = {row[1]: row for row in log if row[0] == client}.values()
            assert sorted(rows(project)) == sorted(row[1:3] for row in latest if not row[4])
            on_disk = pl.read_parquet(realm.path / f"projects/*/{project.name}/data/*.parquet")
            assert {log[amount][0] for amount in on_disk["amount"]} <= ever
    assert not list(realm.path.rglob("scratch/*"))


def stored_copies(realm, column):
    files = realm.path.rglob("*.parquet")
    return sum(column in pl.read_parquet_schema(path) for path in files)


def test_a_table_without_client_ids_is_stored_once_and_injected(realm, stage):
    stage.put("deal", deals(("", 1, 1, 1)).drop("x__client_id").rename({"amount": "f__amount"}))
    spaces = [workspace(realm, stage, client, f"w{client}") for client in ("a", "b", None)]
    spaces[0].distribute()
    spaces[0].derive("deal", twice="amount * 2")
    assert realm.distribute().ok and stored_copies(realm, "amount") == 1
    assert [project.tables()["origin"].item() for project in spaces] == ["injected"] * 3
    assert realm.distribute().workspaces["status"].to_list() == ["unchanged"] * 3

    stage.put("deal", deals(("", 2, 2, 2)).drop("x__client_id").rename({"amount": "f__amount"}))
    assert realm.distribute().loads["mode"].to_list() == ["incremental"] * 3
    assert rows(spaces[0]) == [(1, 1, 2), (2, 2, 4)] and rows(spaces[2]) == [(1, 1), (2, 2)]
    assert realm.packages()["consumers"].to_list() == [3]


def test_a_shared_table_can_become_private_and_shared_again(realm, project_stage):
    table = deals(("a", 1, 1), ("b", 2, 2))
    project_stage.put("deal", table.drop("x__client_id"))
    first, second = (workspace(realm, project_stage, client) for client in "ab")
    realm.distribute()
    first.derive("deal", twice="amount * 2")

    project_stage.put("deal", table)
    assert realm.distribute().ok
    assert rows(first) == [(1, 1, 2)] and first.tables()["origin"].item() == "local"
    assert first.deps().is_empty() and realm.packages().is_empty()

    project_stage.put("deal", table.drop("x__client_id"))
    assert not realm.distribute().ok and realm.distribute(full=True).ok
    assert rows(first) == [(1, 1, 2), (2, 2, 4)] and rows(second) == [(1, 1), (2, 2)]
