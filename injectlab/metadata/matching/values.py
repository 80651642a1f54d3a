"""What two sketches say about being the same data."""

from math import log2

from injectlab.metadata.matching.distributions import overlap, resemblance
from injectlab.metadata.matching.rows import agreement_in_order
from injectlab.metadata.sketches import Sketch

_KINDS = {"number": "numbers", "time": "dates", "text": "text"}
_FEW = 12
"""Up to this many distinct values, a column is a set of categories."""


def has_same_rows(old: Sketch, new: Sketch) -> bool:
    """Whether this column shows that two tables begin with the same rows."""
    share, bits, _ = agreement_in_order(old, new)
    return share > 0.8 and bits >= 8 and not is_counter(old)


def value_evidence(old: Sketch, new: Sketch, *, same_rows: bool) -> tuple[float, str]:
    """Weigh the values for or against the two being one column, and say why.

    `same_rows` tells that the rest of the table kept its values, so this column should have too.
    """
    if old.kind != new.kind:
        return -2.5, "another kind of values"
    share, bits, _ = agreement_in_order(old, new)
    by_rows = min(3.0 if is_counter(old) else 7.5, 2.5 + bits / 4) * share**2
    if old.is_same(new) and old.filled >= 3:
        is_blank = old.distinct == 1 and not _is_telling(old)
        return max(by_rows, 2.5 if is_blank else 4.5), "the same values"
    if share > 0.6 and bits >= 3:
        return by_rows, f"the same values in {share:.0%} of the first rows"
    if (common := overlap(old, new)) >= 0.3:
        sizes = sorted((old.distinct, new.distinct))
        strength = min(5.5, 2.2 + log2(sizes[0])) if _is_telling(old) else 1.0
        weight = strength * common * (sizes[0] / sizes[1]) ** 0.3 * (0.5 + _closeness(old, new) / 2)
        if same_rows and share < 0.3 and old.rows != new.rows:
            weight -= 3.0  # The right values in the wrong rows: a sibling, such as plan and actual.
        return weight, f"{common:.0%} of the values in common"
    # Fresh rows bring new ids, times and measurements, but seldom new categories.
    expected = same_rows or _is_categorical(old)
    if old.kind == "time":
        return -1.5 * same_rows, ""
    closeness = _closeness(old, new)
    reason = "values of a similar range or look" if closeness > 0.7 else ""
    return 2.4 * closeness - 1.6 - 2.0 * expected, reason


def evidence_among_new_rows(old: Sketch, new: Sketch) -> tuple[float, str]:
    """As `value_evidence`, where the rows may all be new and so the distributions count most."""
    weight, reason = value_evidence(old, new, same_rows=False)
    if old.kind != new.kind:
        return weight, reason
    by_distribution = max(-2.0, 2.5 + 0.8 * resemblance(old, new))
    if old.is_same(new) or agreement_in_order(old, new).is_telling:
        return max(weight, weight / 2 + by_distribution), reason
    return by_distribution, reason or "similar values"


def other_data(old: Sketch, new: Sketch, *, same_rows: bool) -> str:
    """Why a column that kept its name seems to hold something else now; empty if it does not.

    New rows, later dates, growing ids and revised measurements are all ordinary, and pass.
    """
    if min(old.filled, new.filled) < 5:
        return ""
    if old.kind != new.kind:
        return f"it held {_KINDS[old.kind]} and now holds {_KINDS[new.kind]}"
    if old.kind == "time" or old.smallest == new.smallest:
        return ""
    if old.kind == "number":
        return _other_numbers(old, new, same_rows=same_rows)
    if overlap(old, new) > 0.1:
        return ""
    if old.shape and new.shape and set(old.shape) != set(new.shape):
        return f'its values looked like "{old.shape}" and now look like "{new.shape}"'
    is_coded = "9" in old.shape and old.shape == new.shape
    if same_rows and old.distinct > 1 and not is_coded:
        return "the rows are the same, but none of its values is"
    if (_is_categorical(old) or _is_categorical(new)) and old.distinct > 1 and not is_coded:
        return "none of its former categories is left"
    return ""


def _other_numbers(old: Sketch, new: Sketch, *, same_rows: bool) -> str:
    (_, low, middle, high, _), (_, new_low, new_middle, new_high, _) = old.spread, new.spread
    small, large = sorted((abs(middle), abs(new_middle)))
    gap = max(new_low - high, low - new_high)
    rescaled = large > 50 * small > 0 or (large > 15 * small and gap > max(small, 1))
    rewritten = (
        same_rows
        and max(old.distinct, new.distinct) > 1
        and large > 1.5 * small
        and _closeness(old, new) < 0.45
        and agreement_in_order(old, new).share < 0.3
    )
    if not rewritten and (not rescaled or (_is_serial(old) and _is_serial(new))):
        return ""
    return f"its values ran from {low:g} to {high:g} and now run from {new_low:g} to {new_high:g}"


def _is_categorical(sketch: Sketch) -> bool:
    return sketch.distinct <= _FEW and sketch.filled >= 3 * sketch.distinct


def _is_dense(sketch: Sketch) -> bool:
    """Whole numbers that fill their range."""
    low, high = sketch.spread[0], sketch.spread[-1]
    whole = sketch.kind == "number" and all(decile.is_integer() for decile in sketch.spread)
    return whole and high - low < 2 * sketch.distinct


def is_counter(sketch: Sketch) -> bool:
    """Whether the values merely number the rows, as those of any other table might."""
    return _is_dense(sketch) and sketch.distinct == sketch.filled


def _is_serial(sketch: Sketch) -> bool:
    """Whole numbers that run on from load to load: ids, and references to them."""
    return is_counter(sketch) or (_is_dense(sketch) and sketch.distinct > _FEW)


def _is_telling(sketch: Sketch) -> bool:
    """Unrelated columns share 1, 2, 3 and so on all the time."""
    return not (_is_dense(sketch) and abs(sketch.spread[0]) <= 1)


def _closeness(old: Sketch, new: Sketch) -> float:
    """How alike the two distributions are, from 0 to 1."""
    ours, theirs = old.spread[1:4], new.spread[1:4]
    width = max(ours[-1], theirs[-1]) - min(ours[0], theirs[0]) + 2 * (old.kind == "text")
    gap = sum(abs(a - b) for a, b in zip(ours, theirs, strict=True)) / 3
    near = max(0.0, 1 - 1.5 * gap / width) if width else 1.0
    if old.kind != "text":
        return near
    return (near + (old.shape == new.shape)) / 2
