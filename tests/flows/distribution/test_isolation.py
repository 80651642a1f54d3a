import itertools

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import injectlab
from injectlab.errors import AccessError, RefusedError
from injectlab.flows.distribution import runner, split
from tests.flows.distribution.stages import ProjectStage, SqliteStage, deals, rows, workspace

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
    monkeypatch.setattr(split, "BATCH_VALUES", 64)
    monkeypatch.setattr(runner, "MAX_MEMORY_BYTES", 400)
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


@pytest.mark.parametrize(
    ("ids", "column", "values"),
    [
        ("ab", "client_id", ["x", "y", "z"]),
        ("ab", "a__TenantKey", [7, 8, 9]),
        ("ab", "x__clinet_id", ["x", "y", "z"]),
        ("ab", "firm", ["someone", None, " B"]),
        ("12", "firm", [1, 2, 3]),
    ],
)
def test_a_table_with_a_likely_client_column_fails_until_it_is_called_common(
    realm, stage, ids, column, values
):
    stage.put("deal", pl.DataFrame({"id": [10, 20, 30], "amount": [4, 5, 6], column: values}))
    first, second = (workspace(realm, stage, client, f"w{client}") for client in ids)
    result = realm.distribute(full=True)
    assert result.workspaces["status"].to_list() == ["failed", "failed"]
    assert f'column "{column}"' in result.workspaces["error"][0]
    assert realm.packages().is_empty()

    first.set_output_stage(stage.address, ids[0], common="deal")

    assert realm.distribute().workspaces["status"].to_list() == ["loaded", "failed"]
    assert len(rows(first)) == 3 and "deal" not in second


@pytest.mark.parametrize(
    "values",
    [
        pl.Series([["x"], ["y", "B"]]),
        pl.Series([["x"], ["b"]], dtype=pl.Array(pl.String, 1)),
        pl.Series([None, {"size": 1.5, "firms": [{"name": "b"}]}]),
    ],
)
def test_client_ids_are_found_inside_lists_and_structs(realm, project_stage, values):
    project_stage.put("deal", pl.DataFrame({"id": [10, 20], "amount": [4.0, 5.0], "for": values}))
    with pytest.raises(RefusedError, match='"for" holds client ids'):
        workspace(realm, project_stage, "b").distribute()


def test_ordinary_columns_are_not_taken_for_client_ids(realm, stage):
    table = {"id": range(1, 10), "amount": 5, "lieutenant": "1 2", "client_share": 1.0}
    stage.put("deal", pl.DataFrame(table))
    for client in ("1", "2", "acme"):
        workspace(realm, stage, client, f"w{client}")
    assert realm.distribute().ok


def test_a_column_that_the_operator_may_not_read_is_not_looked_at(realm, postgres, postgres_stage):
    postgres_stage.put("deal", pl.DataFrame({"id": [1], "amount": [4], "7": [1], "cost": [2]}))
    role = f"{postgres.name}_narrow"
    postgres.run(f"CREATE ROLE {role} LOGIN PASSWORD 'x'")
    postgres.run(f'GRANT SELECT (id, amount, "7") ON deal TO {role}')
    postgres_stage.address = f"postgresql://{role}:x@{postgres.uri.partition('@')[2]}"
    acme = workspace(realm, postgres_stage, "acme")
    assert acme.distribute().ok and rows(acme) == [(1, 4)]


def test_a_hub_of_several_realms_does_not_offer_shared_tables(tmp_path):
    realm, other = (injectlab.Realm(tmp_path / name, tmp_path / "hub") for name in "ab")
    stage = ProjectStage(realm)
    stage.put("deal", deals(("", 1, 1)).drop("x__client_id"))
    acme = workspace(realm, stage, "acme")
    acme.distribute()
    assert rows(acme) == [(1, 1)] and not acme.deps()["changed"].any()
    with pytest.raises(injectlab.InjectlabError, match="not pushed"):
        other.project("theirs", create=True).inject(acme.input_packages[0])


SET_UP = """
realm = Realm(folder / "realm")
stage = realm.project("stage", create=True)
stage.load_table("deal", pl.DataFrame({"x__client_id": ["one", "two", "spare"], "id": [1, 2, 3]}))
stage.load_table("region", pl.DataFrame({"id": [7]}))
for name, group in groups.items():
    project = realm.project(name, create=True)
    project.share_project(group)
    project.define_dataset("deal", {"id": "Int64"}, "id")
    project.define_dataset("region", {"id": "Int64"})
    project.set_output_stage("stage", name)
realm.distribute().ok
"""
READABLE = """
sorted(pl.read_parquet(path)["id"].item() for path in paths if os.access(path, os.R_OK))
"""


@pytest.fixture
def served(people, accounts, lab_folder):
    """Alice serves `one`, which is Bob's too, and `two`, which is hers alone."""
    injectlab.Realm.init(lab_folder / "realm", shared=True)
    assert people.alice(SET_UP, groups={"one": accounts.team, "two": None})
    people.bob('one = Realm(folder / "realm").project(f"{alice}/one")')
    return people


def test_the_system_lets_a_client_read_its_own_and_the_shared_files_alone(served, lab_folder):
    files = [path for path in lab_folder.rglob("*.parquet") if "stage" not in path.parts]
    assert served.alice(READABLE, paths=files) == [1, 2, 7]
    everything = list(lab_folder.rglob("*.parquet"))
    assert served.bob(READABLE, paths=everything) == [1, 7]
    assert served.carol(READABLE, paths=everything) == []
    assert served.bob('[one["deal"], one["region"]]') == [{"id": [1]}, {"id": [7]}]
    with pytest.raises(PermissionError):
        served.bob("os.listdir(path)", path=next(lab_folder.rglob(".clients")))


@pytest.mark.parametrize(
    ("publisher", "statuses"), [("carol", ["failed", "loaded"]), ("alice", ["loaded", "loaded"])]
)
def test_only_the_operators_own_restricted_data_goes_to_clients(served, publisher, statuses):
    getattr(served, publisher)("""
source = Realm(folder / "realm").project("source", create=True)
source.load_table("deal", pl.DataFrame({"x__client_id": ["one", "two"], "id": [8, 9]}))
source.create_package("raw", share_with=alice)""")
    served.alice("stage.drop_table('deal')\nstage.inject('raw')")
    assert served.alice("realm.distribute().workspaces")["status"] == statuses
    assert served.bob('one["deal"]') == {"id": [8 if publisher == "alice" else 1]}


def test_a_client_cannot_choose_whose_rows_it_gets(served, accounts):
    with pytest.raises(RefusedError, match=f"set up by {accounts.alice}"):
        served.bob("one.distribute()")
    with pytest.raises(AccessError):
        served.bob('one.set_output_stage(f"{alice}/stage", "spare")')
    served.bob('one.set_output_stage("own.sqlite", "spare")')
    result = served.alice("realm.distribute(full=True).workspaces")
    assert result["status"] == ["failed", "unchanged"]
    assert "no longer as you set it" in result["error"][0]
    assert served.bob('one["deal"]') == {"id": [1]}

    assert served.alice('realm.release_workspace("one"); realm.distribute().ok')
    with pytest.raises(AccessError):
        served.bob('one["region"].collect()')
