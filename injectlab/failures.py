"""Polars' errors and interrupts, told briefly: what was being done and what to do next."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import polars as pl

from injectlab.errors import InputError

_INTERNALS = re.compile(r"\n+(Resolved plan|This error occurred|In the SQL statement).*", re.DOTALL)


def cause(error: BaseException) -> str:
    """A Polars error's message, without its query plan."""
    return _INTERNALS.sub("", str(error)).strip().rstrip(".")[:800]


@contextmanager
def explained(doing: str, next_step: str) -> Iterator[None]:
    """Turn a Polars error in the block into `doing: cause. next_step`."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        text = cause(error)
        end = "\n" if "\n" in text else ". "
        raise InputError(f"{doing}: {text}{end}{next_step}") from error


def shorten(interrupt: KeyboardInterrupt, line: str) -> None:
    """Have IPython show this line in place of the interrupt's traceback."""
    interrupt.args = (line,)
    vars(interrupt)["_render_traceback_"] = partial(list, [line])
