"""Whether two samples of different rows look like the same column."""

from bisect import bisect_right
from collections.abc import Hashable, Iterator
from math import asinh, log, sqrt
from operator import sub
from struct import unpack

from injectlab.metadata.sketches import KEPT_HASHES, QUANTILES, Detail, Sketch, unpack_hashes

# What each difference costs, in log odds. Those for numbers and text began as a logistic regression
# on the tuning tables of benchmarks/real_tables.py, which have too few dates for one.
_WEIGHTS = {
    #              number, time, text
    "shift": (0.3, 3.0, 1.2),
    "size": (3.0, 0.0, 3.3),
    "magnitude": (1.0, 0.0, 1.1),
    "width": (1.3, 1.0, 0.1),
    "ends": (1.0, 0.5, 0.6),
    "sign": (1.5, 0.0, 0.0),
    "variety": (1.0, 2.0, 2.8),
    "values": (0.2, 0.3, 3.4),
    "shape": (0.0, 0.0, 0.6),
    "quantiles": (1.5, 0.5, 2.0),
    "frequent": (0.9, 0.0, 1.4),
    "nulls": (1.5, 3.0, 2.0),
    "style": (2.8, 4.0, 2.8),
    "trend": (0.8, 1.5, 0.3),
    "runs": (0.4, 1.0, 0.9),
}
_KINDS = {"number": (0, 4.7), "time": (1, 4.0), "text": (2, 7.2)}
"""Each kind's place in `_WEIGHTS`, and the log odds when nothing differs."""


def overlap(old: Sketch, new: Sketch) -> float:
    """The estimated share of the smaller set of distinct values that is in the other."""
    ours, theirs = old.hashes, new.hashes
    # Each list is complete only up to its last hash, unless it has every value.
    if new.distinct > KEPT_HASHES:
        ours = ours[: bisect_right(ours, theirs[-1])]
    if old.distinct > KEPT_HASHES:
        theirs = theirs[: bisect_right(theirs, old.hashes[-1])]
    # One hash of a small set can fall among a large set's by luck.
    least = min(3, old.distinct, new.distinct)
    return len(set(ours).intersection(theirs)) / max(min(len(ours), len(theirs)), least)


def resemblance(old: Sketch, new: Sketch) -> float:
    """The log odds that two samples of one kind are of one column, and not of two in a table."""
    at, best = _KINDS[old.kind]
    return best - sum([_WEIGHTS[name][at] * size for name, size in differences(old, new).items()])


def is_steady(old: Sketch, new: Sketch) -> bool:
    """A quick test that nothing differs by more than chance, which avoids a full comparison."""
    if old.kind != new.kind:
        return False
    noise = _noise(old, new)
    ours, theirs = old.spread, new.spread
    shift = sum(map(abs, map(sub, ours[1:4], theirs[1:4]))) / 3
    if shift > 2 * noise * (ours[3] - ours[1]) or _variety(old, new) > 0.1 + noise:
        return False
    if (a := old.detail) and (b := new.detail):
        nulls = abs(old.filled / a.rows - new.filled / b.rows)
        if max(nulls, _style_distance(a, b)) > 0.1 + noise:
            return False
    return old.kind != "text" or 2 * old.distinct > old.filled or overlap(old, new) > 0.5


def features(sketch: Sketch | None) -> Iterator[Hashable]:
    """What similar columns are likely to share, to shortlist the pairs in a wide table."""
    if sketch:
        yield from sketch.hashes[:8]
        for at, decile in enumerate(sketch.spread):
            yield from ((at, steps, round(steps * asinh(decile))) for steps in (1, 4, 16))


def differences(old: Sketch, new: Sketch) -> dict[str, float]:
    """The ways in which two samples differ by more than chance, each from 0 to about 1."""
    noise = _noise(old, new)
    (least, low, middle, high, most), theirs = old.spread, new.spread
    new_least, new_low, new_middle, new_high, new_most = theirs
    width, new_width = high - low, new_high - new_low
    shift = (abs(low - new_low) + abs(middle - new_middle) + abs(high - new_high)) / 3
    shift = max(0.0, shift - noise * min(width, new_width))
    size = abs(low) + abs(middle) + abs(high)
    new_size = abs(new_low) + abs(new_middle) + abs(new_high)
    widths = _gap(width, new_width) + 3 * _gap(most - least, new_most - new_least)
    found = {
        "shift": _orders(shift + width + new_width + 1e-9, width + new_width + 1e-9),
        "size": shift and sqrt(min(1, 3 * shift / (size + new_size))),
        "magnitude": _orders(size, new_size),
        "width": max(0.0, widths / 4 - noise),
        "ends": ((least != new_least) + (most != new_most)) / 2,
        "sign": float((least < 0) != (new_least < 0)),
        "variety": max(0.0, _variety(old, new) - noise / 2),
        "values": 1 - overlap(old, new),
        "shape": float(old.shape != new.shape),
    }
    if not (old.detail and new.detail):
        return found
    a, b = old.detail, new.detail
    gaps = abs(sqrt(1 - old.filled / a.rows) - sqrt(1 - new.filled / b.rows))
    found |= {
        "quantiles": max(0.0, _quantile_distance(a, b) - noise),
        "frequent": max(0.0, _frequency_distance(a, b) - noise),
        "nulls": max(0.0, gaps - noise / 2),
        "style": max(0.0, _style_distance(a, b) - noise / 2),
        "trend": max(0.0, abs(a.trend - b.trend) - 2 * noise),
        "runs": max(0.0, abs(a.runs - b.runs) - noise),
    }
    # Ids and dates run on from one delivery to the next, so where they lie says little.
    steady = 1 - min(a.trend, b.trend) ** 2 * 0.75
    for name in ("shift", "size", "magnitude", "quantiles", "frequent"):
        found[name] *= steady
    return found


def _noise(old: Sketch, new: Sketch) -> float:
    """About how far a share differs by chance between two samples of these sizes."""
    return sqrt(1 / old.filled + 1 / new.filled) / 2


def _variety(old: Sketch, new: Sketch) -> float:
    """Categories keep their number in a larger sample; other values keep their share."""
    by_share = _gap(old.distinct / old.filled, new.distinct / new.filled)
    return min(_gap(old.distinct, new.distinct), by_share)


def _style_distance(old: Detail, new: Detail) -> float:
    return min(1.0, sum(map(abs, map(sub, old.style, new.style))) / 510)


def _gap(a: float, b: float) -> float:
    return abs(a - b) / (a + b) if a != b else 0.0


def _orders(a: float, b: float) -> float:
    """How far two sizes are apart, where 1 is a hundredfold or more."""
    return min(1.0, abs(log(a) - log(b)) / log(100)) if a and b else 0.5 * (a != b)


def _quantile_distance(old: Detail, new: Detail) -> float:
    """The widest gap between the cumulative distributions, as in the Kolmogorov-Smirnov test."""
    ours, theirs = (unpack(f"<{QUANTILES}d", detail.quantiles) for detail in (old, new))
    gaps = [abs(bisect_right(ours, x) - bisect_right(theirs, x)) for x in {*ours, *theirs}]
    return max(0, max(gaps) - 1) / (QUANTILES - 1)


def _frequency_distance(old: Detail, new: Detail) -> float:
    """The share of rows that the frequent values of one side have and those of the other lack."""
    ours, theirs = (dict(zip(unpack_hashes(d.common), d.shares, strict=True)) for d in (old, new))
    shared = sum([min(ours[value], theirs[value]) for value in ours.keys() & theirs.keys()])
    return (max(sum(old.shares), sum(new.shares)) - shared) / 255
