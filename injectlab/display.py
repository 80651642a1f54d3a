"""Frames as bounded text and HTML. Whatever a user wrote is escaped."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from html import escape
from typing import Any

import polars as pl

from injectlab.failures import explained
from injectlab.progress import collect
from injectlab.wording import count

PREVIEW_ROWS = 8
WHOLE_ROWS = 60
LISTING_ROWS = 200
MAX_COLUMNS = 80
MAX_CHARACTERS = 240

# These stop JupyterLab from typesetting text between dollar signs.
CLASSES = "injectlab tex2jax_ignore mathjax_ignore"
_GREEN = "background:color-mix(in srgb, var(--jp-success-color1, green) 20%, transparent)"
_RED = "background:var(--jp-rendermime-error-background, #fdd)"
_QUIET = "color:var(--jp-content-font-color2, #666);font-weight:normal"
# Formats come from other people's packages, so a width cannot be as large as it likes.
FORMAT = re.compile(r"[+ ]?0?\d{0,2}[,_]?(\.\d{1,2})?[deEfFgG%]?|(%[a-zA-Z]|[-/:., ]){1,20}")
_OUT_OF_RANGE = (OverflowError, ValueError, pl.exceptions.PanicException)

Bundle = dict[str, Any]
"""What a notebook shows, by MIME type."""


@dataclass(frozen=True)
class Heading:
    """What is shown with a column's name."""

    origin: str = ""
    label: str | None = None
    unit: str | None = None
    format: str | None = None
    description: str | None = None


@dataclass(frozen=True)
class Card:
    """What is shown around some rows.

    Attributes:
        rows: How many rows there are in all, if that is known without reading them.
        footer: What to say below the rows, in place of how many are hidden.
        in_notebook: Whether the reader can run code to see more rows.
    """

    title: str = ""
    lines: tuple[str, ...] = ()
    headings: Mapping[str, Heading] = field(default_factory=dict)
    rows: int | None = None
    footer: str | None = None
    in_notebook: bool = True


def shown_as(frame: pl.DataFrame, draw: Callable[[], Bundle]) -> pl.DataFrame:
    """Set how this frame shows in a notebook. Frames made from it are not affected."""
    vars(frame)["_repr_mimebundle_"] = lambda **_: draw()
    return frame


def draw_first(frame: pl.LazyFrame, card: Card, most: int = PREVIEW_ROWS) -> Bundle:
    """Text and HTML for a short result, or for a longer one's first rows. The rest is not read."""
    with explained("The rows cannot be shown", "Correct the query that gives them."):
        rows = collect(frame.head(WHOLE_ROWS + 1))
    if rows.height <= WHOLE_ROWS:
        return draw(rows, card)
    rest = "more rows" if card.rows is None else count(card.rows - most, "more row")
    hint = f" .head({WHOLE_ROWS}) shows more, and .collect() reads them all."
    footer = f"… and {rest}.{hint if card.in_notebook else ''}"
    return draw(rows.head(most), replace(card, footer=footer))


def failure(title: str, error: Exception) -> Bundle:
    """Text and HTML for an error that stands in the place of a result."""
    html = (
        f'<div class="{CLASSES}"><b>{escape(title)}</b>'
        f'<div style="{_RED};white-space:pre-wrap;padding:4px 8px">{escape(str(error))}</div></div>'
    )
    return {"text/plain": "\n".join(filter(None, [title, str(error)])), "text/html": html}


def heading(title: str, line: str | None) -> Bundle:
    """Text and HTML for a title."""
    html = f'<div class="{CLASSES}"><h3>{escape(title)}</h3>{escape(line or "")}</div>'
    return {"text/plain": "\n".join(filter(None, [title, line])), "text/html": html}


def draw(rows: pl.DataFrame, card: Card, *, types: bool = True) -> Bundle:
    """Text and HTML for a frame."""
    return {
        "text/plain": as_text(rows, card, types=types),
        "text/html": as_html(rows, card, types=types),
    }


def as_text(
    rows: pl.DataFrame, card: Card, *, types: bool = False, most: int = LISTING_ROWS
) -> str:
    """The card's lines, then aligned columns."""
    grid = _Grid(rows, card, types, most)
    lines = [line for line in [grid.names, *grid.subtitles, *grid.cells] if any(line)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    return "\n".join(
        filter(None, [card.title, *map(printable, card.lines), *table, grid.remainder])
    )


def as_html(rows: pl.DataFrame, card: Card, *, types: bool = False) -> str:
    """The card's lines, then a table in which injected columns, or listed tables, are green."""
    grid = _Grid(rows, card, types, LISTING_ROWS)
    styles = [
        f"text-align:{'right' if dtype.is_numeric() else 'left'};"
        + (_GREEN if heading.origin == "injected" else "")
        for dtype, heading in zip(rows.dtypes, grid.headings, strict=False)
    ]
    head = "".join(
        f'<th style="vertical-align:top;white-space:nowrap;{style}" '
        f'title="{escape(heading.description or "")}">{escape(name)}'
        + "".join(f'<div style="{_QUIET}">{escape(text)}</div>' for text in subtitles if text)
        + "</th>"
        for name, heading, style, *subtitles in zip(
            grid.names, grid.headings, styles, *grid.subtitles, strict=True
        )
    )
    origin = grid.names.index("origin") if "origin" in grid.names and not types else None
    body = "".join(
        f'<tr style="{_GREEN if origin is not None and line[origin] == "injected" else ""}">'
        + "".join(
            f'<td style="white-space:{"pre" if len(text) < 40 else "pre-wrap;min-width:22em"};'
            f'{style}">{escape(text)}</td>'
            for text, style in zip(line, styles, strict=True)
        )
        + "</tr>"
        for line in grid.cells
    )
    above = "".join(f'<div style="{_QUIET}">{escape(line)}</div>' for line in card.lines)
    return (
        f'<div class="{CLASSES}"><b>{escape(card.title)}</b>{above}'
        f'<div style="overflow-x:auto"><table style="margin:4px 0;table-layout:auto"><thead><tr>'
        f"{head}</tr></thead><tbody>{body}</tbody></table></div>"
        f'<div style="{_QUIET}">{escape(grid.remainder)}</div></div>'
    )


class _Grid:
    """The names and cells that the text and the HTML are both made of."""

    def __init__(self, rows: pl.DataFrame, card: Card, types: bool, most: int) -> None:
        columns = rows.head(most).get_columns()[:MAX_COLUMNS]
        self.names = [_clipped(column.name) for column in columns]
        self.headings = [card.headings.get(column.name, Heading()) for column in columns]
        labels = (filter(None, [h.label, h.unit and f"({h.unit})"]) for h in self.headings)
        self.subtitles = [
            [_clipped(str(column.dtype).split("(")[0]) if types else "" for column in columns],
            [heading.origin for heading in self.headings],
            [_clipped(" ".join(label)) for label in labels],
        ]
        null = "null" if types else ""
        by_column = [
            [null if text is None else text for text in texts(column, h.format, brief=not types)]
            for column, h in zip(columns, self.headings, strict=True)
        ]
        self.cells = [list(line) for line in zip(*by_column, strict=True)]
        hidden = {"more row": rows.height - most, "more column": rows.width - MAX_COLUMNS}
        rest = " and ".join(count(number, noun) for noun, number in hidden.items() if number > 0)
        footer = "(no rows)" if card.footer is None and not rows.height else card.footer
        self.remainder = " ".join(filter(None, [rest and f"… and {rest}", footer]))


def texts(column: pl.Series, spec: str | None = None, *, brief: bool = False) -> list[str | None]:
    """Each value in full, unless it has a format or ends in "…". `brief` drops seconds."""
    spec = spec if spec and FORMAT.fullmatch(spec) else ""
    try:
        values = column.to_list()
    except _OUT_OF_RANGE:
        if not column.dtype.is_temporal():
            raise
        if len(column) == 1:
            return [_distant_time(column)]
        return [texts(column.slice(at, 1), spec, brief=brief)[0] for at in range(len(column))]
    if not spec and column.dtype in (pl.Float16, pl.Float32):  # Widening it would add digits.
        values = column.cast(pl.String).cast(pl.Float64).to_list()
    elif not (spec or brief) and _has_nanoseconds(column):  # Python's own types drop them.
        values = column.dt.to_string("polars" if column.dtype == pl.Duration else "iso").to_list()
    return [None if value is None else _clipped(_text(value, spec, brief)) for value in values]


def _distant_time(value: pl.Series) -> str:
    """A date or a duration that Python's own types cannot hold, such as DuckDB's `infinity`."""
    try:
        return str(value.cast(pl.String).item())
    except (pl.exceptions.PolarsError, *_OUT_OF_RANGE):
        return f"{value.to_physical().item()} {getattr(value.dtype, 'time_unit', 'days')}"


def _has_nanoseconds(column: pl.Series) -> bool:
    counts_them = column.dtype == pl.Time or getattr(column.dtype, "time_unit", None) == "ns"
    return counts_them and bool((column.to_physical() % 1000 != 0).any())


def _text(value: object, spec: str, brief: bool) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value[:MAX_CHARACTERS]))
    if isinstance(value, datetime) and brief:
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    if isinstance(value, int) and abs(value) > 2**53:  # A format such as .2f would round it.
        value = Decimal(value) if spec.endswith(("f", "F", "%")) else value
    try:
        return format(value, spec or ("f" if isinstance(value, Decimal) else ""))
    except (TypeError, ValueError):
        return str(value)


def printable(text: str) -> str:
    """The text without control characters, which a terminal would obey. Its layout stays."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)


def _clipped(text: str) -> str:
    shown = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text[:MAX_CHARACTERS])
    return shown + "…" if len(text) > MAX_CHARACTERS else shown
