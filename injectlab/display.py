"""Frames as bounded text and HTML. Whatever a user wrote is escaped."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from html import escape
from typing import Any, TypeVar

import polars as pl

from injectlab.failures import explained
from injectlab.wording import count

PREVIEW_ROWS = 8
LISTING_ROWS = 200
MOST_COLUMNS = 80
MOST_CHARACTERS = 240

# These stop JupyterLab from typesetting text between dollar signs.
_CLASSES = "injectlab tex2jax_ignore mathjax_ignore"
_GREEN = "background:color-mix(in srgb, var(--jp-success-color1, green) 20%, transparent)"
_QUIET = "color:var(--jp-content-font-color2, #666);font-weight:normal"
# Formats come from other people's packages, so a width cannot be as large as it likes.
FORMAT = re.compile(r"[+ ]?0?\d{0,2}[,_]?(\.\d{1,2})?[deEfFgG%]?|(%[a-zA-Z]|[-/:., ]){1,20}")

Bundle = dict[str, Any]
"""What a notebook shows, by MIME type."""
Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)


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
    """What is shown around some rows."""

    title: str = ""
    lines: tuple[str, ...] = ()
    headings: Mapping[str, Heading] = field(default_factory=dict)
    has_more: bool = False


def shown_as(frame: Frame, draw: Callable[[], Bundle]) -> Frame:
    """Give this one frame, and no frame made from it, its own look in a notebook."""
    vars(frame)["_repr_mimebundle_"] = lambda **_: draw()
    return frame


def previewed(frame: pl.LazyFrame, card: Callable[[], Card] = Card) -> pl.LazyFrame:
    """The same frame, shown as its first rows in place of its plan."""
    return shown_as(frame.clone(), lambda: draw_first(frame, card(), PREVIEW_ROWS))


def draw_first(frame: pl.LazyFrame, card: Card, most: int) -> Bundle:
    """Both forms of a frame's first rows. No others are read."""
    with explained("The rows cannot be shown", "Correct the query that gives them."):
        rows = frame.head(most + 1).collect()
    return draw(rows.head(most), replace(card, has_more=rows.height > most))


def heading(title: str, line: str | None) -> Bundle:
    """Both forms of a title."""
    html = f'<div class="{_CLASSES}"><h3>{escape(title)}</h3>{escape(line or "")}</div>'
    return {"text/plain": "\n".join(filter(None, [title, line])), "text/html": html}


def draw(rows: pl.DataFrame, card: Card, *, types: bool = True) -> Bundle:
    """Both forms of a frame."""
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
    return "\n".join(filter(None, [card.title, *card.lines, *table, grid.remainder]))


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
        f'<div class="{_CLASSES}"><b>{escape(card.title)}</b>{above}'
        f'<div style="overflow-x:auto"><table style="margin:4px 0;table-layout:auto"><thead><tr>'
        f"{head}</tr></thead><tbody>{body}</tbody></table></div>"
        f'<div style="{_QUIET}">{grid.remainder}</div></div>'
    )


class _Grid:
    """The texts that both forms are made of."""

    def __init__(self, rows: pl.DataFrame, card: Card, types: bool, most: int) -> None:
        columns = rows.head(most).get_columns()[:MOST_COLUMNS]
        self.names = [_clipped(column.name) for column in columns]
        self.headings = [card.headings.get(column.name, Heading()) for column in columns]
        labels = (filter(None, [h.label, h.unit and f"({h.unit})"]) for h in self.headings)
        self.subtitles = [
            [_clipped(str(column.dtype).split("(")[0]) if types else "" for column in columns],
            [heading.origin for heading in self.headings],
            [_clipped(" ".join(label)) for label in labels],
        ]
        null = "null" if types else ""
        texts = [
            [
                null if value is None else _text(value, heading.format, brief=not types)
                for value in column.to_list()
            ]
            for column, heading in zip(columns, self.headings, strict=True)
        ]
        self.cells = [list(line) for line in zip(*texts, strict=True)]
        hidden = {"more row": rows.height - most, "more column": rows.width - MOST_COLUMNS}
        rest = " and ".join(count(number, noun) for noun, number in hidden.items() if number > 0)
        rest = rest or ("more rows" if card.has_more else "")
        self.remainder = f"… and {rest}" if rest else "" if rows.height else "(no rows)"


def _text(value: object, spec: str | None, *, brief: bool) -> str:
    if isinstance(value, list):
        return _clipped(", ".join(map(str, value[:MOST_CHARACTERS])))
    if isinstance(value, datetime) and brief:
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    if isinstance(value, float) and not spec:
        return repr(float(f"{value:.12g}"))
    try:
        return _clipped(format(value, spec if spec and FORMAT.fullmatch(spec) else ""))
    except (TypeError, ValueError):
        return _clipped(str(value))


def _clipped(text: str) -> str:
    shown = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text[:MOST_CHARACTERS])
    return shown + "…" if len(text) > MOST_CHARACTERS else shown
