"""Asking a distant hub each thing once for each command."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from time import monotonic
from typing import Any, TypeVar, cast

from injectlab.errors import InjectlabError

R = TypeVar("R")

LONGEST_SECONDS = 10.0
_THREADS = 16

_answers: ContextVar[dict[Hashable, tuple[float, Any]] | None] = ContextVar("answers", default=None)


@contextmanager
def request_scope() -> Iterator[None]:
    """Let the block reuse answers. An inner block is a part of the outer one."""
    outer = _answers.get()
    token = _answers.set({} if outer is None else outer)
    try:
        yield
    finally:
        _answers.reset(token)


def get(question: Hashable) -> Any:
    """The answer that was noted in this moment, or None. A long command asks again in time."""
    noted = (_answers.get() or {}).get(question)
    return noted[1] if noted and monotonic() - noted[0] < LONGEST_SECONDS else None


def note(question: Hashable, answer: object) -> None:
    if (answers := _answers.get()) is not None:
        answers[question] = monotonic(), answer


def once(question: Hashable, ask: Callable[[], R]) -> R:
    """`ask()`, or what it gave earlier in this moment."""
    if (known := get(question)) is None:
        note(question, known := (ask(),))
    return cast(R, known[0])


def prefetch(ask: Callable[[str], object], names: Iterable[str]) -> None:
    """Ask about many names at once, so that this moment has the answers. Failures can wait."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_THREADS) as pool:
        for future in [pool.submit(copy_context().run, ask, name) for name in names]:
            with suppress(InjectlabError):
                future.result()


def forget() -> None:
    """Whoever writes and then looks must see the present: pins and clean-up depend on that."""
    if answers := _answers.get():
        answers.clear()
