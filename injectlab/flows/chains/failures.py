"""Failures that name the step and the row.

A plan carries no row numbers and no marks between its steps, so that Polars can optimise it as a
whole. Only after a failure are the steps tried again one by one, to find where it came from.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from itertools import islice
from typing import Any

import polars as pl
from polars.exceptions import PanicException, PolarsError

from injectlab.errors import InjectlabError, InputError
from injectlab.failures import cause
from injectlab.previews import PreviewFrame

_FAILURES = (InjectlabError, PolarsError, PanicException)
_RUNNERS = ("collect", "sink_batches", "sink_csv", "sink_ipc", "sink_ndjson", "sink_parquet")


class ChainError(InputError):
    """A chain is faulty, or one of its steps failed. `row` counts from 1 in that step's input."""

    row: int | None = None


class BadValueError(InputError):
    """A value that a step cannot take, met in a batch whose place in the table is not known."""


@dataclass(frozen=True)
class PlanFragment:
    """A piece of a plan that can be tried alone: on `frame`, or on some of its rows."""

    where: str
    frame: pl.LazyFrame
    attempt: Callable[[pl.LazyFrame], object]


@contextmanager
def naming(where: str) -> Iterator[None]:
    """Turn any failure that does not name a step yet into a ChainError that names `where`."""
    try:
        yield
    except ChainError:
        raise
    except (*_FAILURES, RecursionError) as error:
        raise ChainError(_message(where, error)) from error


@contextmanager
def noting(label: str, key: Mapping[str, object]) -> Iterator[None]:
    """Add to a failure the group or the file that it happened in."""
    try:
        yield
    except ChainError as error:
        error.args = (f"{error}\n{label}: {_format_row(key)}",)
        raise


@contextmanager
def explaining(stages: Sequence[PlanFragment]) -> Iterator[None]:
    """Trace a failure of a running plan to the first of its stages that fails alone."""
    try:
        yield
    except ChainError:
        raise
    except _FAILURES as error:
        for stage in stages:
            if failure := _failure(stage, stage.frame):
                raise _locate_failure(stage, failure) from error
        raise


def self_explaining(frame: pl.LazyFrame, stages: Sequence[PlanFragment]) -> pl.LazyFrame:
    """The same plan, as a LazyFrame whose `collect` and sinks are `explaining`.

    Polars hands a frame's class on to the frames derived from it, but not its attributes, so the
    stages are kept in a class made for this one plan.
    """

    def explained(run: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(run)
        def method(self: pl.LazyFrame, *args: Any, **kwargs: Any) -> Any:
            self.collect_schema()  # A mistake in what the caller added needs no tracing.
            with explaining(stages):
                return run(plain(self), *args, **kwargs)

        return method

    methods = {name: explained(getattr(pl.LazyFrame, name)) for name in _RUNNERS}
    methods["__reduce__"] = lambda self: (plain, (plain(self),))
    subclass: type[pl.LazyFrame] = type("LazyFrame", (PreviewFrame,), methods)
    return subclass._from_pyldf(frame._ldf)


def plain(frame: pl.LazyFrame) -> pl.LazyFrame:
    return pl.LazyFrame._from_pyldf(frame._ldf)


def check_rows(
    value: pl.Expr, *, faulty: pl.Expr, culprit: pl.Expr, explain: Callable[[Any], str]
) -> pl.Expr:
    """Return `value`, or fail with `explain(culprit)` if `faulty` is true in any row."""

    def refuse(culprits: pl.Series) -> pl.Series:
        if culprits.null_count() < len(culprits):
            raise BadValueError(explain(culprits.drop_nulls()[0]))
        return culprits.is_null()

    passed = pl.when(faulty).then(culprit).map_batches(refuse, pl.Boolean, is_elementwise=True)
    return pl.when(passed).then(value)


def drain(frame: pl.LazyFrame) -> pl.LazyFrame:
    """A sink that computes every row and keeps none."""
    return frame.sink_batches(lambda _: None, lazy=True)


def shorten(value: object) -> str:
    """Format a value for a message, in at most 80 characters."""
    text = f'"{value}"' if isinstance(value, str) else " ".join(str(value).split())
    return text if len(text) <= 80 else text[:79] + "…"


def _failure(stage: PlanFragment, rows: pl.LazyFrame) -> BaseException | None:
    try:
        stage.attempt(rows)
    except _FAILURES as error:
        return error
    return None


def _locate_failure(stage: PlanFragment, failure: BaseException) -> BaseException:
    if isinstance(failure, ChainError):
        return failure
    by_row = isinstance(failure, BadValueError | PolarsError)
    try:
        found = by_row and not _failure(stage, stage.frame.clear()) and _first_bad_row(stage)
    except PolarsError as cause:  # The step's input has no rows to count: it cannot be read.
        advice = "Check its input. For CSV, a parser that is not `strict` names the row."
        return ChainError(f"{_message(stage.where, cause)} {advice}")
    if found:
        number, row, failure = found
        values = _format_row(row.row(0, named=True))
        error = ChainError(f"{_message(f'{stage.where}, row {number:,}', failure)}\nRow: {values}")
        error.row = number
        return error
    return ChainError(_message(stage.where, failure))


def _first_bad_row(stage: PlanFragment) -> tuple[int, pl.DataFrame, BaseException] | None:
    """Bisect the first batch that fails. None if no single row fails, as when a sum overflows."""
    before = 0
    for rows in stage.frame.collect_batches(chunk_size=500_000):
        if _failure(stage, rows.lazy()):
            while rows.height > 1:
                half = rows.height // 2
                if _failure(stage, rows[:half].lazy()):
                    rows = rows[:half]
                else:
                    rows, before = rows[half:], before + half
            failure = _failure(stage, rows.lazy())
            return (before + 1, rows, failure) if failure else None
        before += rows.height
    return None


def _message(where: str, error: BaseException) -> str:
    text = re.sub(r"\.?\n+(Consider|Try) .*", "", cause(error))  # Advice on Polars' own options.
    return f"In {where}: {text}{'' if text.endswith('?') else '.'}"


def _format_row(row: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={shorten(value)}" for name, value in islice(row.items(), 8))
