"""A report's chart: Vega-Lite for JupyterLab, and the same picture as SVG for exports."""

import textwrap
from typing import Any

import msgspec
import polars as pl

from injectlab import display
from injectlab.display import Bundle, Card
from injectlab.progress import collect
from injectlab.store.records.attachments import Chart
from injectlab.tables.columns import col

MIME = "application/vnd.vegalite.v5+json"
MAX_POINTS = 5000
MAX_COLORS = 20
MAX_BAR_LABELS = 40
WIDTH = 640  # With axes and legend. It fits beside a sidebar in a window of 1280 pixels.

Spec = dict[str, Any]

_CHARACTERS_ACROSS = 80
_DAY_MS = 86_400_000


def draw_chart(frame: pl.LazyFrame, card: Card, chart: Chart) -> Bundle:
    """The chart in each form, or the rows if none of them can be drawn."""
    import vl_convert

    rows = collect(frame.head(MAX_POINTS + 1))
    if rows.select(col(chart.y).is_null().all()).item():
        why = f'"{chart.y}" has only nulls' if rows.height else "the query gave no rows"
        lines = (*card.lines, f"There is nothing to chart: {why}.")
        return display.draw_first(rows.lazy(), Card(card.title, lines))
    spec = chart_spec(rows, chart, card)
    return {
        "text/plain": display.draw_first(rows.lazy(), card)["text/plain"],
        MIME: spec,
        "image/svg+xml": vl_convert.vegalite_to_svg(spec, vl_version="5.21", allowed_base_urls=[]),
    }


def chart_spec(rows: pl.DataFrame, chart: Chart, card: Card) -> Spec:
    """The chart with its data. Columns go in under fixed names, since Vega parses field names."""
    cut = [f"The first {MAX_POINTS:,} rows only"] if rows.height > MAX_POINTS else []
    names = {"x": chart.x, "y": chart.y} | ({"color": chart.color} if chart.color else {})
    columns = {channel: rows.head(MAX_POINTS).get_column(name) for channel, name in names.items()}
    # Bars grow from the x axis, unless only x has numbers.
    base = "y" if columns["x"].dtype.is_numeric() and not columns["y"].dtype.is_numeric() else "x"
    limits = {"color": MAX_COLORS} | ({base: MAX_BAR_LABELS} if chart.mark == "bar" else {})
    data, encoding = {}, {}
    for channel, column in columns.items():
        if _is_category(column, limits.get(channel, 0)):
            data[channel], how = _categories(column, channel)
        elif column.dtype.is_numeric():
            is_height = channel not in (base, "color") and chart.mark in ("bar", "area")
            data[channel], how = _numbers(column, from_zero=is_height)
        else:
            data[channel], how = _times(column)
        if channel == "color" and "axis" in how:
            how["legend"] = how.pop("axis")
        encoding[channel] = {"field": channel, "title": column.name} | how
    subtitle = [part for line in [*card.lines, *cut] for part in _wrapped(line)]
    is_dotted = chart.mark in ("line", "area") and rows.height <= MAX_BAR_LABELS
    return {
        "$schema": "https://vega.github.io/schema/vega-lite/v5.json",
        "title": {"text": _wrapped(card.title), "subtitle": subtitle, "anchor": "start"},
        "mark": {"type": chart.mark, "tooltip": True} | ({"point": True} if is_dotted else {}),
        "encoding": encoding,
        "data": {"values": msgspec.json.decode(pl.DataFrame(data).write_json())},
        "autosize": {"type": "fit-x", "contains": "padding"},
        "width": WIDTH,
        "height": 220,
    }


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, _CHARACTERS_ACROSS)


def _is_category(column: pl.Series, limit: int) -> bool:
    """Text always names categories. Dates and whole numbers do if there are at most `limit`."""
    if column.dtype == pl.Date or _is_whole(column):
        return column.n_unique() <= limit
    return not (column.dtype.is_numeric() or column.dtype == pl.Datetime)


def _is_whole(column: pl.Series) -> bool:
    if not column.dtype.is_numeric():
        return False
    numbers = column.cast(pl.Float64)
    return bool((numbers == numbers.floor()).all())


def _categories(column: pl.Series, channel: str) -> tuple[pl.Series, Spec]:
    """Labels as text, since a browser rounds long numbers. An axis keeps the query's order."""
    labels = pl.Series(display.texts(column), dtype=pl.String).fill_null("null")
    if column.dtype.is_float():
        labels = labels.str.strip_suffix(".0")
    how: Spec = {"type": "nominal", "sort": None}
    if channel == "color":
        how["scale"] = {"scheme": "tableau10" if labels.n_unique() <= 10 else "tableau20"}
        if column.dtype.is_numeric() or column.dtype.is_temporal():
            how["sort"] = labels.gather(column.arg_sort()).unique(maintain_order=True).to_list()
    elif channel == "x":
        distinct = labels.n_unique()
        fit_level = distinct * (max(map(len, labels)) + 1) <= _CHARACTERS_ACROSS
        how["axis"] = {
            "labelAngle": 0 if fit_level else -45,
            "labelOverlap": distinct > MAX_BAR_LABELS,
        }
    return labels, how


def _numbers(column: pl.Series, *, from_zero: bool) -> tuple[pl.Series, Spec]:
    numbers = column.cast(pl.Float64)
    how: Spec = {"type": "quantitative", "scale": {"zero": from_zero}}
    if _is_whole(column):
        may_be_years = (numbers.abs() < 10_000).all()
        how["axis"] = {
            "format": "d" if may_be_years else ",d",
            "tickMinStep": 1,
            "labelExpr": "datum.value % 1 ? '' : datum.label",
        }
    return numbers, how


def _times(column: pl.Series) -> tuple[pl.Series, Spec]:
    """Clock times go in as if in UTC, so that the browser's time zone does not move them."""
    how: Spec = {"type": "temporal", "scale": {"type": "utc"}}
    if column.dtype == pl.Date:
        how["axis"] = {
            "format": "%Y-%m-%d",
            "labelExpr": f"time(datum.value) % {_DAY_MS} ? '' : datum.label",
        }
        return column.dt.epoch("ms"), how
    return column.dt.replace_time_zone(None).dt.epoch("ms"), how
