"""How the types of two columns relate."""

import re
from functools import cache

from injectlab.metadata.profiles import ColumnProfile

_EXACT_BITS = {"Float16": 11, "Float32": 24, "Float64": 53}
_FAMILIES = {
    "whole": ("Int", "UInt"),
    "fraction": ("Float", "Decimal"),
    "time": ("Date",),
    "text": ("String", "Categorical", "Enum"),
}
_UNSIZED = "Decimal(precision=38,"
# Far enough below 2**53 that rows beyond the sample are no risk.
_SMALL = 2**32


def is_widening(old: ColumnProfile, new: ColumnProfile) -> bool:
    """Whether the new type holds every value of the old one, with the same meaning."""
    if holds(new.type, old.type):
        return True
    # Files and SQLite call every whole number Int64, so there the values have to tell.
    return (
        (old.type, new.type) == ("Int64", "Float64")
        and not old.key
        and all(c.sketch and max(map(abs, c.sketch.spread)) < _SMALL for c in (old, new))
    )


def type_evidence(old: ColumnProfile, new: ColumnProfile) -> float:
    """What the types say for or against the two being one column."""
    families = {_family(old.type), _family(new.type)}
    if len(families) == 1 or "Null" in families:
        return 0.0
    if families == {"whole", "fraction"}:
        return -0.7
    return -1.5 if "text" in families or families == {"whole", "Boolean"} else -3.5


def is_same_kind(old: str, new: str) -> bool:
    """Whether what was written for one type still runs on the other."""
    return len(families := {_family(old), _family(new)}) == 1 or families == {"whole", "fraction"}


def short(type_: str) -> str:
    """`Decimal(10, 2)` for `Decimal(precision=10, scale=2)`."""
    return re.sub(r"\w+=|, time_zone=None|'", "", type_)


@cache
def _family(type_: str) -> str:
    named = (family for family, starts in _FAMILIES.items() if type_.startswith(starts))
    return next(named, type_.partition("(")[0])


@cache
def holds(wide: str, narrow: str) -> bool:
    """Whether, by their names alone, one type has room for every value of another."""
    if narrow == "Null" or (wide == "String" and _family(narrow) == "text"):
        return True
    if wide in _EXACT_BITS and narrow in _EXACT_BITS:
        return _EXACT_BITS[wide] > _EXACT_BITS[narrow]
    if wide.startswith("Enum") and narrow.startswith("Enum"):
        return wide.startswith(narrow.removesuffix("])") + ", ")
    inner = _exact_range(narrow)
    if inner and (outer := _exact_range(wide)) and narrow not in _EXACT_BITS:
        # Decimals of no declared size are read with 38 digits, and the places that they need.
        if wide.startswith(_UNSIZED) and narrow.startswith(_UNSIZED):
            return outer[2] >= inner[2]
        return outer[0] <= inner[0] and outer[1] >= inner[1] and outer[2] >= inner[2]
    # Nanoseconds are no widening: they reach only from the year 1677 to 2262.
    return narrow.replace("time_unit='ms'", "time_unit='us'") == wide


def _exact_range(type_: str) -> tuple[int, int, int] | None:
    """The lowest and highest whole number, and the decimal places, that a type holds exactly."""
    if type_ in _EXACT_BITS:
        return -(2 ** _EXACT_BITS[type_]), 2 ** _EXACT_BITS[type_], 0
    if whole := re.fullmatch(r"(U?)Int(\d+)", type_):
        size = 2 ** int(whole[2])
        return (0, size - 1, 0) if whole[1] else (-size // 2, size // 2 - 1, 0)
    if decimal := re.fullmatch(r"Decimal\(precision=(\d+), scale=(\d+)\)", type_):
        top = 10 ** (int(decimal[1]) - int(decimal[2])) - 1
        return -top, top, int(decimal[2])
    return None
