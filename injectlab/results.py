"""What commands return: a listing, or a result that says what was done."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from polars.datatypes import DataType, DataTypeClass

from injectlab import display
from injectlab.wording import count

TIME = pl.Datetime("ms", "UTC")


def listing(
    rows: Iterable[Sequence[object]], columns: Mapping[str, DataType | DataTypeClass]
) -> pl.DataFrame:
    """A frame of `rows` whose texts, unlike those of other frames, are shown in full."""
    frame = pl.DataFrame(list(rows), schema=dict(columns), orient="row")
    return display.shown_as(frame, lambda: display.draw(frame, display.Card(), types=False))


class Result:
    """What the front ends can ask of any result that is not a frame or a plain value.

    Attributes:
        news: What the command that returned this object did, if anything.
    """

    news: "Outcome | None" = None

    def as_outcome(self) -> "Outcome | None":
        """What the command did and whether it succeeded, if this result says so."""
        return self.news

    def as_json(self) -> object:
        """What `--json` and the server send. Dataclasses and lists are sent as they are."""
        return str(self)


class Receipt(Result):
    """The result of a change. If its transaction is retried, the result is corrected in place."""

    def correct(self, final: "Receipt") -> None:
        vars(self).update(vars(final))


@dataclass(frozen=True, repr=False, eq=False)
class Outcome(Receipt):
    """What a command did or, in a dry run, would do.

    Attributes:
        summary: One sentence.
        notes: Assumptions and side effects, a line each.
        details: The objects concerned, where there are many.
        tables: The tables that the command brought into the project. Magics bind them.
        ok: False if the command found a problem. The command line then exits with 1.
    """

    summary: str
    notes: Sequence[str] = ()
    details: pl.DataFrame | None = None
    tables: Sequence[str] = ()
    ok: bool = True

    def as_outcome(self) -> "Outcome":
        return self

    def __repr__(self) -> str:
        lines = [self.summary, *(f"  {note}" for note in self.notes)]
        if self.details is not None and self.details.height:
            lines.append(display.as_text(self.details, display.Card()))
        return "\n".join(lines)


@dataclass(frozen=True, repr=False, eq=False)
class Preview(Outcome):
    """What a command would do. If that is `harmless`, the magics and the CLI go ahead unasked."""

    harmless: bool = False


@dataclass(frozen=True, repr=False, eq=False)
class RowChanges(Outcome):
    """What a command did to a table, with how many rows it `added`, `changed` and `removed`."""

    added: int = 0
    changed: int = 0
    removed: int = 0


class Results(list[Any], Result):
    """The results of a script's calls. A dry run is `harmless` if that of every call is."""

    def __init__(self, results: Iterable[object] = (), *, harmless: bool = False) -> None:
        super().__init__(results)
        self.harmless = harmless

    @property
    def ok(self) -> bool:
        return all(map(succeeded, self))

    def as_outcome(self) -> Outcome:
        return Preview(f"{count(len(self), 'call')}.", ok=self.ok, harmless=self.harmless)

    def __repr__(self) -> str:
        return "\n".join(map(result_text, self))


def outcome_of(result: object) -> Outcome | None:
    """What any command's result says was done. Frames and plain values say nothing."""
    return result.as_outcome() if isinstance(result, Result) else None


def with_notes(result: object, notes: Sequence[str]) -> object:
    """Any command's result, with more notes if it says what was done."""
    if isinstance(result, Outcome):
        return replace(result, notes=[*result.notes, *notes])
    if isinstance(result, Result) and result.news:
        result.news = replace(result.news, notes=[*result.news.notes, *notes])
    return result


def succeeded(result: object) -> bool:
    outcome = outcome_of(result)
    return outcome is None or outcome.ok


def is_harmless(dry_run: object) -> bool:
    """Whether the result of a dry run says that the command needs no confirmation."""
    outcome = outcome_of(dry_run)
    return isinstance(outcome, Preview) and outcome.harmless


def result_text(result: object) -> str:
    """Any command's result, as a terminal shows it."""
    if isinstance(result, pl.LazyFrame):
        return str(display.draw_first(result, display.Card(), display.PREVIEW_ROWS)["text/plain"])
    if isinstance(result, pl.DataFrame):
        return display.as_text(result, display.Card())
    return repr(result.news if isinstance(result, Result) and result.news else result)


def summarize_steps(summary: str, steps: Sequence[Outcome]) -> Outcome:
    """One outcome that lists the steps under a summary. It is `ok` if all of them are."""
    lines = [line for step in steps for line in (step.summary, *(f"  {n}" for n in step.notes))]
    tables = list(dict.fromkeys(table for step in steps for table in step.tables))
    return Outcome(summary, lines, tables=tables, ok=all(step.ok for step in steps))


def combine_steps(steps: Sequence[Outcome]) -> Outcome:
    """One outcome that leads with the first step that failed, or else with the first step."""
    first, *others = sorted(steps, key=lambda step: step.ok)
    rest = summarize_steps("", others)
    notes, tables = [*first.notes, *rest.notes], [*first.tables, *rest.tables]
    return Outcome(first.summary, notes, tables=tables, ok=first.ok)
