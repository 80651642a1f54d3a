"""How the types of two columns relate."""

import re
from functools import cache

from injectlab.metadata.profiles import ColumnProfile
from injectlab.tables.cast import holds

_FAMILIES = {
    "whole": ("Int", "UInt"),
    "fraction": ("Float", "Decimal"),
    "time": ("Date",),
    "text": ("String", "Categorical", "Enum"),
}
# Far enough below 2**53 that rows beyond the sample are no risk.
_SMALL = 2**32


def is_widening(old: ColumnProfile, new: ColumnProfile) -> bool:
    """Whether the new type holds every value of the old one, with the same meaning."""
    if holds(new.type, old.type):
        return True
    # Files and SQLite call every whole number Int64, so the sampled values decide.
    return (
        (old.type, new.type) == ("Int64", "Float64")
        and not old.key
        and all(c.sketch and max(map(abs, c.sketch.spread)) < _SMALL for c in (old, new))
    )


def type_evidence(old: ColumnProfile, new: ColumnProfile) -> float:
    """Score the evidence from their types that the two are one column. It is 0 or negative."""
    families = {_family(old.type), _family(new.type)}
    if len(families) == 1 or "Null" in families:
        return 0.0
    if families == {"whole", "fraction"}:
        return -0.7
    return -1.5 if "text" in families or families == {"whole", "Boolean"} else -3.5


def is_same_kind(old: str, new: str) -> bool:
    """Whether a query that was written for one type still runs on the other."""
    return len(families := {_family(old), _family(new)}) == 1 or families == {"whole", "fraction"}


def short(type_: str) -> str:
    """`Decimal(10, 2)` for `Decimal(precision=10, scale=2)`."""
    return re.sub(r"\w+=|, time_zone=None|'", "", type_)


@cache
def _family(type_: str) -> str:
    named = (family for family, starts in _FAMILIES.items() if type_.startswith(starts))
    return next(named, type_.partition("(")[0])
