"""Short messages for Polars errors and interrupts: what was being done and what to do next."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import polars as pl

from injectlab.errors import InputError

_INTERNALS = re.compile(r"\n+(Resolved plan|This error occurred|In the SQL statement).*", re.DOTALL)
_NEXT_STEP = re.compile(r"Nothing was (?:changed|published)\.|Correct it and run")
# Polars quotes the hub service's answer between two copies of the link, which may grant access.
_REFUSED_LINK = re.compile(r"/download/\S+ in .* status code: 403 Forbidden: (.+)")

# SQL's arithmetic ends in a cast from a wider type, which fails if the result does not fit.
_OVERFLOW = re.compile(
    r"conversion from `(?:[iu]128|f64(?=` to `decimal\[38)|decimal\[38,0\])` to "
    r"`(?P<type>[iu]64|i128|decimal\[38,\d+\])` failed .*? values: \[(?P<value>-?\d[^,\]]*)"
    r"|overflow in (?:decimal|integer)"
)
_TYPES = {"i64": "Int64", "u64": "UInt64", "i128": "Int128"}


class NumericOverflowError(InputError, pl.exceptions.ComputeError):
    """A result does not fit its type. Also a Polars error, because `collect` raises it."""


def overflow(error: BaseException) -> str | None:
    """The message for a numeric overflow, or None if this is another error."""
    if not (found := _OVERFLOW.match(str(error))):
        return None
    room = _TYPES.get(found["type"], "38 digits")
    wider = "HUGEINT for an exact result, or to " if room.endswith("64") else ""
    return (
        f"Numeric overflow: {found['value'] or 'a result'} does not fit in {room}. "
        f"Cast an operand to {wider}DOUBLE for an approximate result"
    )


def refused_download(error: BaseException) -> str | None:
    """The hub service's reason for refusing a query's link, or None if this is another error."""
    return found[1] if (found := _REFUSED_LINK.search(str(error))) else None


def cause(error: BaseException) -> str:
    """A Polars error's message, without its query plan."""
    return overflow(error) or _INTERNALS.sub("", str(error)).strip().rstrip(".")[:800]


def without_next_step(error: Exception) -> str:
    """One of our own messages up to its advice, to be quoted in a message that has other advice."""
    return _NEXT_STEP.split(str(error), maxsplit=1)[0].strip()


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
