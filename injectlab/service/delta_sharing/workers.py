"""Worker processes, for all work that opens a publisher's files or follows their row ranges.

A small file can decode to any size, or crash the decoder. So each job has a process of its own,
and whatever happens to that process fails only the job.
"""

import multiprocessing
import os
import resource
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.reduction import DupFd
from typing import Any, BinaryIO, TypeVar, TypeVarTuple

from injectlab import wording
from injectlab.errors import InjectlabError, RefusedError, UnreachableError
from injectlab.failures import cause, explained
from injectlab.service.access import Access
from injectlab.service.accounts import Caller
from injectlab.service.handlers import Site
from injectlab.service.store import Store

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

_CHECK_SECONDS = 0.02
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024

# The fork server imports the code once and runs none of it, so a worker starts quickly.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["injectlab.service.app"])
_starting = threading.Lock()


class WorkerPool:
    """Runs at most `count` jobs at once, each within the site's limits of memory and time."""

    def __init__(self, site: Site, count: int) -> None:
        self._max_bytes, self._seconds = site.worker_bytes, site.worker_time.total_seconds()
        self._free = threading.Semaphore(count)

    def run(self, job: Callable[[Access, *Ts], T], access: Access, *args: *Ts) -> T:
        """Return `job(access, *args)`, or raise its error. Arguments and results are pickled.

        Raises RefusedError if the worker dies or passes a limit, and UnreachableError if no worker
        becomes free in the time that a job may take.
        """
        if not self._free.acquire(timeout=self._seconds):
            raise UnreachableError("The service is busy with other tables. Try again later.")
        try:
            outcome: T | Exception = self._in_process(
                partial(_as_caller, access.store.root, access.caller, job, *args)
            )
        finally:
            self._free.release()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _in_process(self, job: Callable[[], object]) -> Any:
        ours, theirs = _processes.Pipe()
        worker = _processes.Process(target=_work, args=(job, theirs, self._max_bytes), daemon=True)
        with ours:
            try:
                with theirs, _starting:
                    worker.start()
                if not ours.poll(self._seconds):
                    return _over_limit(f"{self._seconds:g} seconds", "--worker-time")
                return ours.recv()
            except (EOFError, ConnectionError):
                return _failure("the process that read it crashed or was killed", "Try again")
            finally:
                if worker.is_alive():
                    worker.kill()
                    worker.join()


class PassedFile:
    """An open file as a job's argument. Unlike a path, it cannot bring back a file once deleted."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def open(self) -> BinaryIO:
        return os.fdopen(self._descriptor, "wb")

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive_file, (DupFd(self._descriptor),)


def _receive_file(duplicate: Any) -> PassedFile:
    return PassedFile(duplicate.detach())


def _as_caller(root: str, caller: Caller, job: Callable[..., T], *args: object) -> T | Exception:
    try:
        with explained("The table cannot be read", "Tell its owner."):
            return job(Access(Store(root, set_up=False), caller), *args)
    except Exception as error:
        is_explained = isinstance(error, InjectlabError) or getattr(error, "errno", None)
        return error if is_explained else _failure(cause(error) or repr(error), "Try again")


def _work(job: Callable[[], object], service: Connection, max_bytes: int) -> None:
    """A worker's main thread. It watches the job, and ends it if the service has gone."""
    running = ThreadPoolExecutor(1).submit(job)
    while not (service.poll() or _peak_bytes() > max_bytes or running.done()):
        wait([running], _CHECK_SECONDS)
    too_large = _over_limit(f"{wording.size(max_bytes)} of memory", "--worker-memory")
    with suppress(ConnectionError):
        service.send(running.result() if running.done() else too_large)
    os._exit(0)  # A thread cannot be stopped, and an ordinary exit would wait for it.


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_UNIT


def _over_limit(limit: str, option: str) -> RefusedError:
    return _failure(f"it needs more than {limit}", f"Ask the administrator to raise {option}")


def _failure(reason: str, next_step: str) -> RefusedError:
    return RefusedError(
        f"The service cannot prepare the table for Delta Sharing: {reason}. {next_step}, or read "
        "the table with injectlab."
    )
