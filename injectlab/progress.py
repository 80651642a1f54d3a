"""Long work: showing its progress, and letting the user interrupt it."""

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from time import monotonic
from typing import Any, TypeVar

import polars as pl

T = TypeVar("T")

QUIET_SECONDS = 1.0
STOP_SECONDS = 0.5

_bars: dict[object, Any] = {}  # At most one, since a notebook cannot redraw two.
_drawing = threading.RLock()
_awaited: ContextVar[list[Callable[[int], None]]] = ContextVar("awaited")
"""Inside `interruptible` work, the `advance` of each `progress` that is under way."""


@contextmanager
def progress(label: str, *, unit: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function to call, from any thread, with each amount of work done.

    A bar appears on standard error once the work has taken a second.
    """
    started, done = monotonic(), 0

    def advance(amount: int) -> None:
        nonlocal done
        with _drawing:
            done += amount
            if advance in _bars:
                _bars[advance].update(amount)
            elif not _bars and monotonic() - started > QUIET_SECONDS and _is_watched():
                from tqdm import tqdm

                _bars[advance] = tqdm(
                    desc=label,
                    unit=f" {unit}",
                    total=total,
                    initial=done,
                    unit_scale=True,
                    leave=False,
                )

    under_way = _awaited.get([])
    under_way.append(advance)
    try:
        yield advance
    finally:
        with _drawing:
            under_way.remove(advance)
            if advance in _bars:
                _remove_bar()


def interruptible(work: Callable[[threading.Event], T]) -> T:
    """Run `work(stopped)` so that an interrupt ends the wait for it.

    A Jupyter kernel replaces Polars' handler of SIGINT, so there a query on the main thread cannot
    be interrupted. Here it runs in another thread. An interrupt sets `stopped`, and work that has
    not ended after `STOP_SECONDS` is left to end by itself. So it must never commit anything.
    """
    stopped = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        return work(stopped)
    outcome: Future[T] = Future()
    under_way: list[Callable[[int], None]] = []

    def run() -> None:
        _awaited.set(under_way)
        try:
            outcome.set_result(work(stopped))
        except BaseException as error:
            outcome.set_exception(error)

    try:
        # A daemon, so that work which was left behind does not keep the process from ending.
        threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
        while wait([outcome], QUIET_SECONDS).not_done:
            with _drawing:
                for advance in under_way:  # Show its bar, though its first rows may be far off.
                    advance(0)
        return outcome.result()
    except BaseException:
        stopped.set()
        wait([outcome], STOP_SECONDS)
        _remove_bar()
        raise


def collect(frame: pl.LazyFrame) -> pl.DataFrame:
    """As `frame.collect()`, but a kernel's interrupt ends the wait."""
    return interruptible(lambda _: frame.collect())


def watched(
    frame: pl.LazyFrame, stopped: threading.Event, advance: Callable[[int], None] = lambda _: None
) -> pl.LazyFrame:
    """The same rows, counted as they stream by. The query fails once `stopped` is set."""

    def counted(batch: pl.DataFrame) -> pl.DataFrame:
        if stopped.is_set():
            raise KeyboardInterrupt
        advance(batch.height)
        return batch

    return frame.map_batches(counted, streamable=True)


def _remove_bar() -> None:
    with _drawing:
        if _bars:
            _bars.popitem()[1].close()


def _is_watched() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules
