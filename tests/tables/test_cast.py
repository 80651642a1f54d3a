"""Loads, distribution and the Metadata Manager agree on which conversions change a value."""

import struct
from itertools import permutations

import polars as pl
import pytest

from injectlab.errors import InputError
from injectlab.tables.cast import cast_exactly, cast_or_null, holds

EXTREMES = {
    pl.Int8(): [-128, 127],
    pl.UInt8(): [255],
    pl.Int32(): [-(2**31), 2**24 + 1],
    pl.Int64(): [-(2**63), 2**53 + 1],
    pl.Float32(): [0.1, 3e38],
    pl.Float64(): [0.1, 1e300],
}


@pytest.mark.parametrize(("given", "wanted"), list(permutations(EXTREMES, 2)))
def test_a_type_holds_another_if_its_extreme_values_convert(given, wanted):
    values = pl.Series(EXTREMES[given], dtype=given)
    is_kept = cast_or_null(values, wanted, round_floats=False).to_list() == values.to_list()
    assert holds(str(wanted), str(given)) is is_kept


def test_a_float_is_rounded_only_on_request():
    values = pl.Series("v", [0.5, 0.1, 1e300])
    (nearest,) = struct.unpack("f", struct.pack("f", 0.1))
    assert cast_or_null(values, pl.Float32(), round_floats=False).to_list() == [0.5, None, None]
    assert cast_or_null(values, pl.Float32(), round_floats=True).to_list() == [0.5, nearest, None]
    with pytest.raises(InputError, match=r"would change the value 0\.1"):
        cast_exactly(values.to_frame().lazy(), {"v": pl.Float32()}, "", "")
