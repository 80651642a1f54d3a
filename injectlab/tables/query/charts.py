"""A report's chart: Vega-Lite for JupyterLab, and a picture of it for exports."""

import textwrap
from base64 import b64encode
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
MAX_SVG_POINTS = 500
MAX_COLORS = 20
MAX_BAR_LABELS = 40
WIDTH = 640  # With axes and legend. It fits beside a sidebar in a window of 1280 pixels.

Spec = dict[str, Any]

_VERSION = "5.21"
_CHARACTERS_ACROSS = 80
_DAY_MS = 86_400_000


def draw_chart(frame: pl.LazyFrame, card: Card, chart: Chart) -> Bundle:
    """The chart in each form, or the rows if none of them can be drawn."""
    rows = collect(frame.head(MAX_POINTS + 1))
    if rows.select(col(chart.y).is_null().all()).item():
        why = f'"{chart.y}" has only nulls' if rows.height else "the query gave no rows"
        lines = (*card.lines, f"There is nothing to chart: {why}.")
        return display.draw_first(rows.lazy(), Card(card.title, lines))
    spec = chart_spec(rows, chart, card)
    text = display.draw_first(rows.lazy(), card)["text/plain"]
    return {"text/plain": text, MIME: spec, **_picture(spec)}


def _picture(spec: Spec) -> Bundle:
    """An SVG is sharper, but it grows with the points. Neither may fetch anything."""
    import vl_convert

    if len(spec["data"]["values"]) <= MAX_SVG_POINTS:
        return {"image/svg+xml": vl_convert.vegalite_to_svg(spec, _VERSION, allowed_base_urls=[])}
    png = vl_convert.vegalite_to_png(spec, _VERSION, allowed_base_urls=[])
    return {"image/png": b64encode(png).decode()}


def chart_spec(rows: pl.DataFrame, chart: Chart, card: Card) -> Spec:
    """The chart with its data. Columns go in under fixed names, since Vega parses field names."""
    cut = [f"The first {MAX_POINTS:,} rows only"] if rows.height > MAX_POINTS else []
    names = {"x": chart.x, "y": chart.y} | ({"color": chart.color} if chart.color else {})
    columns = {channel: rows.head(MAX_POINTS).get_column(name) for channel, name in names.items()}
    # Bars grow from the x axis, unless only x has numbers.
    base = "y" if columns["x"].dtype.is_numeric() and not columns["y"].dtype.is_numeric() else "x"
    heights = columns["x" if base == "y" else "y"]
    is_ranked = heights.dtype.is_numeric() and any(
        heights.drop_nulls().is_sorted(descending=down) for down in (True, False)
    )
    limits = {"color": MAX_COLORS}
    if chart.mark == "bar":  # Whole numbers are often ids, however many there are.
        limits[base] = MAX_POINTS if columns[base].dtype.is_integer() else MAX_BAR_LABELS
    data, encoding = {}, {}
    for channel, column in columns.items():
        if _is_category(column, limits.get(channel, 0)):
            data[channel], how = _categories(column, channel, is_ranked and channel == base)
        elif column.dtype.is_numeric():
            is_height = channel not in (base, "color") and chart.mark in ("bar", "area")
            data[channel], how = _numbers(column, from_zero=is_height)
        else:
            data[channel], how = _times(column)
        if channel == "color" and "axis" in how:
            how["legend"] = how.pop("axis")
        encoding[channel] = {"field": channel, "title": column.name} | how
    subtitle = [part for line in [*card.lines, *cut] for part in _wrap(line)]
    is_dotted = chart.mark in ("line", "area") and rows.height <= MAX_BAR_LABELS
    return {
        "$schema": "https://vega.github.io/schema/vega-lite/v5.json",
        "title": {"text": _wrap(card.title), "subtitle": subtitle, "anchor": "start"},
        "mark": {"type": chart.mark, "tooltip": True} | ({"point": True} if is_dotted else {}),
        "encoding": encoding,
        "data": {"values": msgspec.json.decode(pl.DataFrame(data).write_json())},
        "autosize": {"type": "fit-x", "contains": "padding"},
        "width": WIDTH,
        "height": 220,
    }


def _wrap(text: str) -> list[str]:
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


def _categories(column: pl.Series, channel: str, is_ranked: bool) -> tuple[pl.Series, Spec]:
    """Labels as text, since a browser rounds long numbers.

    Numbers and dates go in rising order, unless the query has ranked them. Others keep its order.
    """
    labels = pl.Series(display.texts(column), dtype=pl.String).fill_null("null")
    if column.dtype.is_float():
        labels = labels.str.strip_suffix(".0")
    how: Spec = {"type": "nominal", "sort": None, "scale": {}}
    if (column.dtype.is_numeric() or column.dtype.is_temporal()) and not is_ranked:
        how["scale"]["domain"] = (
            labels.gather(column.arg_sort()).unique(maintain_order=True).to_list()
        )
    if channel == "color":
        how["scale"] |= {"scheme": "tableau10" if labels.n_unique() <= 10 else "tableau20"}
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
