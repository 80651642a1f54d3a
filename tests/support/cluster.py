"""A real Dask cluster of two worker processes on 127.0.0.1. Import the fixture; ask for it."""

import logging

import pytest

from tests.support.needs import ROOT


@pytest.fixture(scope="session")
def dask_client():
    """A worker that is killed is replaced. `dask_client.scheduler.address` is the address."""
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
            env={"PYTHONPATH": str(ROOT)},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
