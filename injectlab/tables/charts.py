"""A report's chart as Vega-Lite, which JupyterLab draws with no network."""

from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl

from injectlab.store.records.attachments import Chart
from injectlab.tables.columns import col

MIME = "application/vnd.vegalite.v5+json"
MOST_POINTS = 5000

Spec = dict[str, Any]

_SCHEMA = {"$schema": "https://vega.github.io/schema/vega-lite/v5.json"}


def chart_spec(frame: pl.LazyFrame, chart: Chart, title: str, subtitle: str | None) -> Spec:
    """The chart with its data. Columns go in under fixed names, since Vega parses field names."""
    columns = {"x": chart.x, "y": chart.y} | ({"color": chart.color} if chart.color else {})
    named = (col(name).alias(channel) for channel, name in columns.items())
    rows = frame.select(named).head(MOST_POINTS + 1).collect()
    cut = f"The first {MOST_POINTS:,} rows only" if rows.height > MOST_POINTS else None
    rows = rows.head(MOST_POINTS).with_columns(pl.selectors.decimal().cast(pl.Float64))
    encoding = {
        channel: {"field": channel, "title": name} | _scale(channel, rows.schema[channel], chart)
        for channel, name in columns.items()
    }
    return _SCHEMA | {
        "title": {
            "text": title,
            "subtitle": list(filter(None, [subtitle, cut])),
            "anchor": "start",
        },
        "mark": {"type": chart.mark, "tooltip": True},
        "encoding": encoding,
        "data": {"values": msgspec.json.decode(rows.write_json())},
        "width": 360,
        "height": 220,
    }


def grid_spec(charts: Sequence[Spec]) -> Spec:
    """Several charts as one picture."""
    cells = [{key: value for key, value in chart.items() if key != "$schema"} for chart in charts]
    return _SCHEMA | {"concat": cells, "columns": 2, "resolve": {"scale": {"color": "independent"}}}


def _scale(channel: str, dtype: pl.DataType, chart: Chart) -> Spec:
    if dtype == pl.Date:  # A browser takes a bare date for midnight in UTC.
        return {"type": "temporal", "scale": {"type": "utc"}}
    if isinstance(dtype, pl.Datetime):
        return {"type": "temporal"}
    is_bar_label = channel == "x" and chart.mark == "bar" and dtype.is_integer()
    if dtype.is_numeric() and not is_bar_label:
        return {"type": "quantitative"}
    return {"type": "nominal", "sort": None}  # The query's own order.
