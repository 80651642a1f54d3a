"""A cache of a remote hub's responses that lasts for one command."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from time import monotonic
from typing import Any, TypeVar, cast

from injectlab.errors import InjectlabError

R = TypeVar("R")

MAX_AGE_SECONDS = 10.0
_THREADS = 16

_cache: ContextVar[dict[Hashable, tuple[float, Any]] | None] = ContextVar("cache", default=None)


@contextmanager
def request_scope() -> Iterator[None]:
    """Cache responses during the block. A nested block shares the outer block's cache."""
    outer = _cache.get()
    token = _cache.set({} if outer is None else outer)
    try:
        yield
    finally:
        _cache.reset(token)


def get(key: Hashable) -> Any:
    """The cached value, or None. Values expire, so a long command sees changes."""
    entry = (_cache.get() or {}).get(key)
    return entry[1] if entry and monotonic() - entry[0] < MAX_AGE_SECONDS else None


def note(key: Hashable, answer: object) -> None:
    if (cache := _cache.get()) is not None:
        cache[key] = monotonic(), answer


def once(key: Hashable, fetch: Callable[[], R]) -> R:
    """Return the cached value for `key`, or call `fetch` and cache its result."""
    if (known := get(key)) is None:
        note(key, known := (fetch(),))
    return cast(R, known[0])


def keep(key: Hashable, answer: object) -> None:
    """Give `once` an answer that came with another."""
    note(key, (answer,))


def prefetch(fetch: Callable[[str], object], names: Iterable[str]) -> None:
    """Fill the cache for many names in parallel. Errors surface later, when a name is used."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_THREADS) as pool:
        for future in [pool.submit(copy_context().run, fetch, name) for name in names]:
            with suppress(InjectlabError):
                future.result()


def forget() -> None:
    """Clear the cache. Pins and gc rely on a read after a write seeing the current state."""
    if cache := _cache.get():
        cache.clear()
