"""Columns that kept their names but traded their values: swaps, and longer rotations.

A rotation is weighed against leaving its names as they are. Values that merely drift fit their
neighbours no better than their own past, so ordinary changes pass.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from math import log, sqrt

from injectlab.metadata.matching.assignment import Pair, Pairing, assign, candidates
from injectlab.metadata.matching.distributions import features, is_steady, resemblance
from injectlab.metadata.matching.rows import agreement, by_key, lead
from injectlab.metadata.profiles import ColumnProfile
from injectlab.metadata.sketches import Sketch
from injectlab.wording import quoted

Rotation = dict[int, int]
"""For each old column, by index, the old column whose name its values have now."""

_LIKELY = 3.0
"""The least gain, in log odds, for which a name is taken from its column."""
_RULED_OUT = -1.5
"""Names that traded places are trusted only if the rotation gains less than this."""
_ORDER = 3.5
_UNLIKE = -6.0
_ALL_PAIRS = 400


def find_swaps(
    old: Sequence[ColumnProfile], new: Sequence[ColumnProfile], namesakes: Mapping[int, Pairing]
) -> dict[int, Pairing]:
    """Better matches for those `namesakes` whose values went, or may have gone, to another."""
    before = {i: old[i].sketch for i in namesakes}
    after = {i: new[match.index].sketch for i, match in namesakes.items()}
    if before == after:
        return {}
    weigher = _Weigher(before, after)
    places = sorted(namesakes, key=lambda i: namesakes[i].index)
    traded = list(_cycles(dict(zip(sorted(namesakes), places, strict=True))))
    rotations = [*traded, *weigher.by_values(), *weigher.by_order()]
    matches: dict[int, Pairing] = {}
    for rotation in sorted(rotations, key=weigher.gain, reverse=True):
        if not (matches.keys().isdisjoint(rotation) and weigher.has_changed(rotation)):
            continue
        gain = weigher.gain(rotation)
        if gain > weigher.bar(rotation) and weigher.fits_throughout(rotation):
            for i, k in rotation.items():
                evidence = f"the names seem swapped: {weigher.reason(i, k)}"
                matches[i] = Pairing(namesakes[k].index, "guess", evidence)
        elif gain > _RULED_OUT and rotation in traded:
            for i, k in rotation.items():
                evidence = (
                    f'"{old[k].name}" has taken its place, and the values are too alike to show '
                    "whether they moved with the names"
                )
                matches[i] = Pairing(namesakes[i].index, "unsure", evidence)
    return matches


def has_taken_over(
    old: Sketch, new: Sketch, gone: Sequence[ColumnProfile], added: Sequence[ColumnProfile]
) -> str:
    """Why a name seems to have passed to a column that is `gone`; empty if it does not."""
    if not 0 < len(gone) * len(added) <= _ALL_PAIRS or is_steady(old, new):
        return ""
    bar = _fit(old, new) + _LIKELY
    heirs = [column.name for column in added if _fit(old, column.sketch) > bar]
    if heirs and any(_fit(column.sketch, new) > bar for column in gone):
        return f"its former values are more like those of {quoted(heirs)}"
    return ""


def restore_order(
    old: Sequence[ColumnProfile],
    new: Sequence[ColumnProfile],
    chosen: dict[int, int],
    scores: Mapping[Pair, float],
) -> dict[int, int]:
    """Exchange guesses between similar columns, so that a start still comes before its end."""
    chosen, owners = dict(chosen), {j: i for i, j in chosen.items()}
    for (i, m), score in scores.items():
        j, k = chosen.get(i), owners.get(m, i)
        if j is None or k == i or min(score, scores.get((k, j), 0)) <= 0:
            continue
        kept = lead(old[i].sketch, old[k].sketch) * lead(new[j].sketch, new[m].sketch)
        if score + scores[k, j] - scores[i, j] - scores[k, m] > 2 * _ORDER * kept:
            chosen[i], chosen[k], owners[m], owners[j] = m, j, i, k
    return chosen


class _Weigher:
    """Finds and weighs rotations. `before` and `after` have the sketches under each name."""

    def __init__(self, before: dict[int, Sketch | None], after: dict[int, Sketch | None]) -> None:
        self.before, self.after = before, after
        self.fit = cache(lambda i, k: _fit(before[i], after[k]))

    def has_changed(self, rotation: Rotation) -> bool:
        pairs = ((self.before[i], self.after[i]) for i in rotation)
        has_values = any(map(self.before.get, rotation)) and any(map(self.after.get, rotation))
        return has_values and not all(a.is_same(b) if a and b else a is b for a, b in pairs)

    def fits_throughout(self, rotation: Rotation) -> bool:
        """False where one column has merely grown past another, which stayed much as it was."""
        weakest = min(self.fit(i, k) for i, k in rotation.items())
        return bool(weakest > max(self.fit(i, i) for i in rotation) - 1)

    def bar(self, rotation: Rotation) -> float:
        """The gain to beat. Among many columns with few rows, some fit another name by chance."""
        sizes = [s.filled for i in rotation for s in (self.before[i], self.after[i]) if s]
        by_chance = log(len(self.before)) * (0.3 + 1.5 / sqrt(min(sizes)))
        return len(rotation) * max(_LIKELY / 2, by_chance)

    def gain(self, rotation: Rotation) -> float:
        """The log odds for a rotation, against every name standing for what it did."""
        by_values = sum(self.fit(i, k) - self.fit(i, i) for i, k in rotation.items())
        by_order = 0.0
        for i, k in rotation.items():
            then = lead(self.before[i], self.before[k])
            rotated = lead(self.after[k], self.after[rotation[k]])
            by_order += then * (rotated - lead(self.after[i], self.after[k]))
        # A swap has one pair of columns, which the loop meets twice.
        return float(by_values) + _ORDER * by_order / (2 if len(rotation) == 2 else 1)

    def reason(self, i: int, k: int) -> str:
        old, new = self.before[i], self.after[k]
        if old and new and agreement(old, new).is_telling:
            return "it has the same values in the same rows"
        if self.fit(i, k) - self.fit(i, i) > 1:
            return "its values fit better"
        return "the column that was the greater is now the lesser"

    def by_values(self) -> Iterator[Rotation]:
        """The rotations that best explain the columns whose values have changed."""
        suspects = [i for i in self.before if _is_suspect(self.before[i], self.after[i])]
        if len(suspects) < 2:
            return
        pairs = candidates(
            suspects,
            suspects,
            lambda i: features(self.before[i]),
            lambda k: features(self.after[k]),
            _ALL_PAIRS,
        )
        # The offset gives every column a partner. A column keeps its name in a near tie.
        fits = {(i, k): 1000 + self.fit(i, k) for i, k in pairs}
        yield from _cycles(assign(fits | {(i, i): 1001 + self.fit(i, i) for i in suspects}))

    def by_order(self) -> Iterator[Rotation]:
        """Rotations among columns of which one was always the greater, and now never is."""
        for kind in ("number", "time"):
            then, now = (_mean_ranks(side, kind) for side in (self.before, self.after))
            ladder = sorted(then.keys() & now.keys(), key=then.__getitem__)
            reversed_: set[int] = set()
            for at, i in enumerate(ladder):
                for k in ladder[at + 1 : at + 3]:
                    if now[i] > now[k] and self._is_reversed(i, k):
                        reversed_ |= {i, k}
                        yield {i: k, k: i}
            orders = (sorted(reversed_, key=side.__getitem__) for side in (then, now))
            yield from _cycles(dict(zip(*orders, strict=True)))

    def _is_reversed(self, i: int, k: int) -> bool:
        then = lead(self.before[i], self.before[k])
        return abs(then) > 0.4 and then * lead(self.after[i], self.after[k]) < -0.3


def _fit(old: Sketch | None, new: Sketch | None) -> float:
    """The log odds that two sketches are of one column. Each row that agrees counts."""
    if old is None or new is None:
        return 2.0 if old is new else -1.0
    if old.kind != new.kind:
        return _UNLIKE
    rows, size = agreement(old, new), min(old.filled, new.filled)
    # A handful of values can resemble anything, and words more easily than numbers.
    trust = size / (size + (12 if old.kind == "text" else 2))
    return trust * resemblance(old, new) + rows.is_telling * rows.rows * min(1, rows.bits / 8)


def _is_suspect(old: Sketch | None, new: Sketch | None) -> bool:
    if old is None or new is None:
        return old is not new
    ours, theirs = by_key(old, new)
    if len(ours) > 1 and ours != theirs:
        return True
    return not (old.is_same(new) or is_steady(old, new))


def _mean_ranks(sketches: dict[int, Sketch | None], kind: str) -> dict[int, float]:
    """Each column's mean rank within its rows."""
    ranks = {i: s.detail.ranks for i, s in sketches.items() if s and s.detail and s.kind == kind}
    return {i: sum(r) / (len(r) - r.count(0)) for i, r in ranks.items() if any(r)}


def _cycles(moves: Mapping[int, int]) -> Iterator[Rotation]:
    left = {i: k for i, k in moves.items() if i != k}
    while left:
        start = at = next(iter(left))
        cycle = {}
        while at in left:
            cycle[at] = left.pop(at)
            at = cycle[at]
        if at == start:
            yield cycle
