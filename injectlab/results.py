"""What commands return: a listing, or an account of what was done."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from polars.datatypes import DataType, DataTypeClass

from injectlab import display

TIME = pl.Datetime("ms", "UTC")


def listing(
    rows: Iterable[Sequence[object]], columns: Mapping[str, DataType | DataTypeClass]
) -> pl.DataFrame:
    """A frame of `rows` whose texts, unlike those of other frames, are shown in full."""
    frame = pl.DataFrame(list(rows), schema=dict(columns), orient="row")
    return display.shown_as(frame, lambda: display.draw(frame, display.Card(), types=False))


class Receipt:
    """What a change returns. A transaction that is applied again corrects those it gave out."""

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
        ok: False if what was looked at is at fault. The command line then exits with 1.
    """

    summary: str
    notes: Sequence[str] = ()
    details: pl.DataFrame | None = None
    tables: Sequence[str] = ()
    ok: bool = True

    def __repr__(self) -> str:
        lines = [self.summary, *(f"  {note}" for note in self.notes)]
        if self.details is not None and self.details.height:
            lines.append(display.as_text(self.details, display.Card()))
        return "\n".join(lines)


@dataclass(frozen=True, repr=False, eq=False)
class Preview(Outcome):
    """What a command would do. If that is `harmless`, the magics and the CLI go ahead unasked."""

    harmless: bool = False


class Results(list[Any]):
    """The results of a script's calls. A dry run is `harmless` if that of every call is."""

    def __init__(self, results: Iterable[object] = (), *, harmless: bool = False) -> None:
        super().__init__(results)
        self.harmless = harmless

    @property
    def ok(self) -> bool:
        return all(getattr(result, "ok", True) for result in self)

    def __repr__(self) -> str:
        return "\n".join(map(_text, self))


def _text(result: object) -> str:
    if isinstance(result, pl.LazyFrame):
        return str(display.draw_first(result, display.Card(), display.PREVIEW_ROWS)["text/plain"])
    if isinstance(result, pl.DataFrame):
        return display.as_text(result, display.Card())
    return repr(getattr(result, "news", None) or result)
