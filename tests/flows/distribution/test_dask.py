import os
import signal
from pathlib import Path

import polars as pl
import pytest

import injectlab
from injectlab.flows.distribution import split
from injectlab.store.records.tables import Table
from tests.flows.distribution.stages import ProjectStage, SqliteStage, deals, workspace

CLIENTS = [f"c{number}" for number in range(5)]


def changes(start):
    """With a stray, and a client whose key is null."""
    ids = [*CLIENTS, "stray"]
    rows = [(ids[n % 6], n % 50, n, n // 7, n % 11 == 0) for n in range(start, start + 400)]
    return deals(*rows, ("bad", None, 0, 0))


def two_runs(folder, make_stage, engine):
    """What a full and an incremental run report, and the hashes of the files that they leave."""
    realm = injectlab.Realm(folder)
    stage = make_stage(realm)
    stage.put("deal", changes(0))
    stage.put("region", pl.DataFrame({"name": ["north", "south"]}))
    spaces = [workspace(realm, stage, client) for client in [*CLIENTS, "bad"]]
    for project in spaces:
        project.define_dataset("region", {"name": pl.String})
    seen = []
    for start in (400, 800):
        result = realm.distribute(engine=engine)
        assert result.workspaces["status"].to_list() == ["failed"] + ["loaded"] * 5
        seen += [result.workspaces.rows(), result.loads.rows(), result.unassigned.rows()]
        tables = [table for project in spaces for table in project._open.state().all(Table)]
        seen.append([file.hash for table in tables for file in table.files])
        stage.put("deal", changes(start), "append")
    return seen


def in_sqlite(realm):
    return SqliteStage(realm.path / "stage.db")


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(split, "BATCH_VALUES", 1024)


@pytest.mark.parametrize("make_stage", [ProjectStage, in_sqlite])
def test_a_cluster_gives_the_very_same_files(tmp_path, dask_client, make_stage):
    engine = dask_client if make_stage is ProjectStage else dask_client.scheduler.address
    here = two_runs(tmp_path / "here", make_stage, None)
    assert two_runs(tmp_path / "there", make_stage, engine) == here


def die_once_after_each_kind_of_write(folder):
    """Run on a worker. It is killed when it has written files and not yet reported them."""
    from injectlab.flows.distribution import runner, stages

    def fatal(module, name):
        work = getattr(module, name)

        def call(*arguments):
            result = work(*arguments)
            try:
                Path(folder, f"killed-in-{name}").touch(exist_ok=False)
            except OSError:
                return result
            return os.kill(os.getpid(), signal.SIGKILL)

        setattr(module, name, call)

    fatal(stages, "split")
    fatal(runner, "build")


def test_a_killed_worker_costs_only_a_retry(tmp_path, dask_client):
    here = two_runs(tmp_path / "here", ProjectStage, None)
    dask_client.run(die_once_after_each_kind_of_write, tmp_path)
    assert two_runs(tmp_path / "there", ProjectStage, dask_client) == here
    assert len(list(tmp_path.glob("killed-in-*"))) == 2
    assert injectlab.Realm(tmp_path / "there").doctor(dry_run=True).ok
    dask_client.wait_for_workers(2, timeout=60)
