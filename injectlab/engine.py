"""Where independent pieces of work run: in this process, or on the workers of a Dask cluster."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any, Protocol, TypeVar, runtime_checkable

from injectlab.arguments import Role
from injectlab.errors import InputError, UnreachableError
from injectlab.notices import listening, notify

T = TypeVar("T")
R = TypeVar("R")

CONNECT_SECONDS = 10


@runtime_checkable
class DaskClient(Protocol):
    """Stands for `distributed.Client`, which is slow to import and may not be installed."""

    def submit(self, *args: Any, **kwargs: Any) -> Any: ...

    def nthreads(self) -> Any: ...


Engine = Annotated[str | DaskClient, Role.VALUE, Role.PATH]
"""A command's `engine`: a Dask client, or its scheduler's address."""


class Workers:
    """Runs calls in this process or on a cluster. They share memory only if `in_process`."""

    in_process = True

    def map(
        self, function: Callable[[T], R], items: Iterable[T], threads: int = 1
    ) -> Generator[R, None, None]:
        """`function(item)` for each item, in order. An error, or closing the result, ends the work.

        In this process, `threads` threads work ahead of the caller. On a cluster the function,
        items and results are pickled, and paths must be absolute. A call is repeated if its worker
        is lost, so a call may write new files but must never commit.
        """
        if threads == 1:
            yield from map(function, items)
            return
        pool = ThreadPoolExecutor(threads)
        try:
            yield from map(
                _replay_notices, pool.map(_record_notices, [partial(function, i) for i in items])
            )
        finally:
            pool.shutdown(cancel_futures=True)


class _Cluster(Workers):
    in_process = False

    def __init__(self, client: Any, folder: str | None) -> None:
        self._client, self._folder = client, folder
        if not client.nthreads():
            notify("The Dask cluster has no workers yet. The work starts when one joins.")

    def map(
        self, function: Callable[[T], R], items: Iterable[T], threads: int = 1
    ) -> Generator[R, None, None]:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        # `partial` stops Dask from looking inside the items, and `pure=False` from reusing results.
        calls = [partial(_call_if_mounted, self._folder, function, item) for item in items]
        pending = self._client.map(_record_notices, calls, pure=False)[::-1]
        try:
            while pending:
                yield _replay_notices(pending.pop().result())
        except (KilledWorker, FutureCancelledError) as error:
            raise UnreachableError(
                f"The Dask cluster gave up the work: {str(error).strip()} Check its workers' "
                "memory and logs, and try again."
            ) from error
        finally:
            for future in pending:
                future.cancel()


@contextmanager
def workers_of(engine: Engine | None, folder: str | None = None) -> Iterator[Workers]:
    """The engine's workers, for the length of the block. A caller's own client stays open.

    A worker that cannot enter `folder` fails, so that it does not report files as missing.
    """
    if engine is None:
        yield Workers()
    elif isinstance(engine, str):
        with _connect(engine) as client:
            yield _Cluster(client, folder)
    elif isinstance(engine, DaskClient):
        if getattr(engine, "status", None) != "running":
            raise UnreachableError("The Dask client is closed. Make a new one.")
        yield _Cluster(engine, folder)
    else:
        raise InputError(
            f"{engine!r:.80} is not an engine. Give a Dask client, such as cluster.get_client(), "
            "or a scheduler's address, such as tcp://host:8786."
        )


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('An engine needs Dask. Run: pip install "dask[distributed]"') from None
    if ":" not in address:
        raise InputError(f'"{address}" is not a Dask address. Write it as tcp://host:8786.')
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UnreachableError(
            f"No Dask scheduler answers at {address}: {error}. Check the address."
        ) from error


def _call_if_mounted(folder: str | None, function: Callable[[T], R], item: T) -> R:
    if folder and not os.access(folder, os.X_OK):
        raise UnreachableError(
            f"The Dask worker on {os.uname().nodename} cannot enter {folder}. Mount it there at "
            "the same path, and run the workers under your own Unix account."
        )
    return function(item)


def _record_notices(call: Callable[[], R]) -> tuple[R, list[str]]:
    notices: list[str] = []
    with listening(notices.append):
        return call(), notices


def _replay_notices(answer: tuple[R, list[str]]) -> R:
    result, notices = answer
    for text in notices:
        notify(text)
    return result
