"""Delta Sharing reads publishers' files in worker processes, whose failure stops nothing else."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab.errors import RefusedError, UnreachableError
from injectlab.service.access import Access
from injectlab.service.accounts import Caller
from injectlab.service.delta_sharing.workers import WorkerPool
from injectlab.service.store import Store
from tests.service.sharing import converted, error, query, rows
from tests.service.using import PAY, publish_pay
from tests.support.service import RunningService


def own_id(access):
    return access.user, os.getpid()


def die(_access):
    os.kill(os.getpid(), signal.SIGKILL)


def hang(_access, marker):
    marker.write_text(str(os.getpid()))
    threading.Event().wait()


@pytest.fixture
def access(tmp_path):
    return Access(Store(str(tmp_path / "hub")), Caller("ann", frozenset()))


def one_worker(seconds):
    limits = SimpleNamespace(worker_bytes=10**9, worker_time=timedelta(seconds=seconds))
    return WorkerPool(limits, 1)


def test_a_killed_worker_fails_only_its_job(access):
    workers = one_worker(60)
    with pytest.raises(RefusedError, match="crashed or was killed"):
        workers.run(die, access)
    user, process = workers.run(own_id, access)
    assert user == "ann" and process != os.getpid()


def test_a_job_is_ended_at_its_time_limit_and_others_wait_for_it(access, tmp_path):
    workers, marker = one_worker(3), tmp_path / "started"
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(workers.run, hang, access, marker)
        while not (marker.exists() or slow.done()):
            time.sleep(0.02)
        workers._seconds, limit = 0.1, workers._seconds
        with pytest.raises(UnreachableError, match="busy"):
            workers.run(own_id, access)
        workers._seconds = limit
        with pytest.raises(RefusedError, match="--worker-time"):
            slow.result()
    with pytest.raises(ProcessLookupError):
        os.kill(int(marker.read_text()), 0)
    assert workers.run(own_id, access)[0] == "ann"


def test_a_small_file_that_decodes_to_too_much_is_refused(tmp_path):
    with RunningService(tmp_path, "--worker-memory=300MB") as service:
        project = publish_pay(service.realm("ann"))
        wide = pl.Series(["x" * 100_000] * 5_000, dtype=pl.Categorical)
        project.load_table("wide", wide.to_frame("text"))
        project.create_package("wide", "wide")
        assert sum(path.stat().st_size for path in service.folder.glob("data/*/*")) < 10**6

        status, message = error(query(service, "bob", "wide.wide"))

        assert status == 400 and "--worker-memory" in message
        assert converted(service) == []
        assert_frame_equal(rows(query(service, "bob", "payroll.pay")), PAY)


def test_workers_need_not_enter_the_folder_that_the_service_started_in(tmp_path, monkeypatch):
    """JupyterHub starts a service in its own folder, which is closed to the service's account."""
    (start := tmp_path / "start").mkdir()
    monkeypatch.chdir(start)
    with RunningService(tmp_path) as service:
        monkeypatch.chdir(tmp_path)
        start.rmdir()
        publish_pay(service.realm("ann"))
        assert_frame_equal(rows(query(service, "ann", "payroll.pay")), PAY)
