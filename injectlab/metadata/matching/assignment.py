"""Pairing two lists, one to one, for the greatest total evidence."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Literal

from msgspec import Struct

Pair = tuple[int, int]
Basis = Literal["name", "spelling", "identity", "guess", "reused", "unsure"]

_ALL_PAIRS = 2500
_CANDIDATES = 5
_COMMON = 40


class Pairing(Struct, frozen=True, gc=False):
    """The new table or column that an old one has become."""

    index: int
    basis: Basis
    """`name`, `spelling` and `identity` are certain. `reused` has the name but other data.

    `unsure` has the name too, but may have been swapped with another.
    """
    evidence: str = ""


def pair_equal(
    old: Mapping[int, Hashable | None], new: Mapping[int, Hashable | None]
) -> dict[int, int]:
    """Pair the indexes whose key, unless None, occurs exactly once on each side."""
    ours, theirs = _unique(old), _unique(new)
    return {i: theirs[key] for key, i in ours.items() if key in theirs}


def candidates(
    old: Collection[int],
    new: Collection[int],
    old_features: Callable[[int], Iterable[Hashable]],
    new_features: Callable[[int], Iterable[Hashable]],
    most: int = _ALL_PAIRS,
) -> list[Pair]:
    """The pairs worth weighing: all, or in long lists those that share the most rare features."""
    if len(old) * len(new) <= most:
        return [(i, j) for i in old for j in new]
    holders = defaultdict(list)
    for j in new:
        for feature in set(new_features(j)):
            holders[feature].append(j)
    pairs = []
    for i in old:
        votes: dict[int, float] = defaultdict(float)
        for feature in dict.fromkeys(old_features(i)):
            if len(sharing := holders.get(feature, ())) <= _COMMON:
                for j in sharing:
                    votes[j] += 1 / len(sharing)
        best = sorted(votes, key=votes.__getitem__, reverse=True)[:_CANDIDATES]
        pairs += [(i, j) for j in best if votes[j] >= votes[best[0]] / 4]
    return pairs


def assign(scores: Mapping[Pair, float]) -> dict[int, int]:
    """The one-to-one choice among pairs of positive score that has the greatest sum."""
    pairs = [pair for pair, score in scores.items() if score > 0]
    favourites = dict(sorted(pairs, key=scores.__getitem__))
    if len(set(favourites.values())) == len(favourites):
        return favourites

    import numpy as np
    from scipy.optimize import linear_sum_assignment

    rows, columns = (sorted({pair[side] for pair in pairs}) for side in (0, 1))
    gains = np.zeros((len(rows), len(columns)))
    for i, j in pairs:
        gains[bisect_left(rows, i), bisect_left(columns, j)] = scores[i, j]
    chosen = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
    return {rows[row]: columns[column] for row, column in chosen if gains[row, column] > 0}


def in_order(pairs: Mapping[int, int]) -> list[Pair]:
    """The longest run of pairs that kept their order; the others have moved."""
    ordered = sorted(pairs.items())
    ends: list[int] = []
    lengths = []
    for _, j in ordered:
        length = bisect_left(ends, j)
        ends[length : length + 1] = [j]
        lengths.append(length)
    run: list[Pair] = []
    for pair, length in zip(reversed(ordered), reversed(lengths), strict=True):
        if length == len(ends) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def _unique(keys: Mapping[int, Hashable | None]) -> dict[Hashable, int]:
    indexes = {key: index for index, key in keys.items() if key is not None}
    if not indexes or len(indexes) == len(keys):
        return indexes
    times = Counter(keys.values())
    return {key: index for key, index in indexes.items() if times[key] == 1}
