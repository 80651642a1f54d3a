"""Polars, pandas and Arrow frames, as Polars frames that lose nothing."""

import sys
from typing import TYPE_CHECKING

import polars as pl

from injectlab.errors import InputError
from injectlab.wording import quoted

if TYPE_CHECKING:
    import pandas as pd


def from_frame(data: object) -> pl.LazyFrame:
    """Accept any frame. An Arrow stream is read to its end."""
    pandas = sys.modules.get("pandas")
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        frame = data.lazy()
    elif pandas and isinstance(data, pandas.DataFrame):
        frame = _from_pandas(data).lazy()
    elif hasattr(data, "__arrow_c_stream__"):
        frame = pl.DataFrame(data).lazy()
    else:
        raise InputError(
            f"A {type(data).__name__} cannot be loaded. "
            "Give a path, a database URI, or a Polars, pandas or Arrow frame."
        )
    objects = [name for name, dtype in frame.collect_schema().items() if dtype == pl.Object]
    if objects:
        raise InputError(
            f"Python objects cannot be stored, and are in {quoted(objects)}. "
            "Convert them to text or numbers first."
        )
    return frame


def _from_pandas(data: "pd.DataFrame") -> pl.DataFrame:
    named = [name for name in data.index.names if name is not None]
    flat = data.reset_index(level=named) if named else data
    frame = pl.from_pandas(flat)
    for position, dtype in enumerate(flat.dtypes):
        column = frame.to_series(position)
        if getattr(dtype, "ordered", False) and column.dtype == pl.Categorical:
            frame.replace_column(position, column.cast(pl.Enum(list(dtype.categories))))
    return frame
