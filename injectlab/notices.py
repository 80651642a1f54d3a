"""Notices: things that the user should know, although no command failed."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Notice(UserWarning):
    """The category of the warnings that injectlab gives to a Python program."""


_listener: ContextVar[Callable[[str], object] | None] = ContextVar("listener", default=None)


def notify(text: str) -> None:
    """Tell the front end that is listening, or else warn."""
    if listener := _listener.get():
        listener(text)
    else:
        # With no registry Python repeats the warning, and with no file it shows no source line.
        warnings.warn_explicit(text, Notice, filename="injectlab", lineno=0, module="notices")


@contextmanager
def listening(listener: Callable[[str], object]) -> Iterator[None]:
    """Send this thread's notices to `listener` for the length of the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
