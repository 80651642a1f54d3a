"""Any command's result as JSON."""

import os

import msgspec
import polars as pl

from injectlab.results import Result


def to_json(result: object) -> bytes:
    """Frames become lists of rows. Decimals are text, so that no digit is lost."""
    return msgspec.json.encode(result, enc_hook=_plain)


def _plain(value: object) -> object:
    if isinstance(value, pl.LazyFrame):
        value = value.collect()
    if isinstance(value, pl.DataFrame):
        return value.to_dicts()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Result):
        return value.as_json()
    if hasattr(value, "__arrow_c_stream__"):
        return pl.DataFrame(value).to_dicts()
    return str(value)
