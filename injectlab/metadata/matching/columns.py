"""Which column of a changed table is which.

Each kind of evidence adds to or takes from a pair's score, roughly as log odds. Pairs above zero
compete in one assignment, so a strong pair frees its rivals for their own best partners.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import islice
from math import ceil

from injectlab.metadata.matching import values
from injectlab.metadata.matching.assignment import Pair, Pairing, assign, candidates, in_order
from injectlab.metadata.matching.certain import match_certain, unmatched
from injectlab.metadata.matching.distributions import features
from injectlab.metadata.matching.names import Names, fold, words
from injectlab.metadata.matching.swaps import find_swaps, has_taken_over, restore_order
from injectlab.metadata.matching.types import type_evidence
from injectlab.metadata.profiles import ColumnProfile, TableProfile
from injectlab.metadata.sketches import Sketch
from injectlab.wording import quoted

_PRIOR = -3.0
_NAME = 6.0
_KEY = 2.0
_LEAD = 0.7
"""Names that are at least this similar count as evidence."""
_MASS_RENAME = 3.0
_SURE = 1.5
"""A pair that scores this without its position is a landmark for the positions of others."""


def match_columns(old: TableProfile, new: TableProfile) -> dict[int, Pairing]:
    """What each old column, by index, has become. One that is gone has no entry."""
    return _Comparison(old, new).matches()


class _Comparison:
    def __init__(self, old: TableProfile, new: TableProfile) -> None:
        self.old, self.new = old.columns, new.columns
        self.context = words(old.name) + words(new.name)
        namesakes = match_certain(self.old, self.new)
        self.swaps = {
            i: Pairing(match.index, "unsure", doubt)
            for i, match in namesakes.items()
            if (doubt := self.new[match.index].doubt)
        } | find_swaps(self.old, self.new, namesakes)
        self.certain = namesakes | self.swaps

    def matches(self) -> dict[int, Pairing]:
        doubts = self._doubts()
        kept = {i: match for i, match in self.certain.items() if i not in doubts}
        ours, theirs = unmatched(self.old, self.new, kept)
        if not ours or not theirs:
            return kept
        matches = kept | self._guess(ours, theirs, kept)
        taken = {match.index for match in matches.values()}
        for i, doubt in doubts.items():
            namesake = self.certain[i].index
            if matches[i].index == namesake if i in matches else namesake not in taken:
                matches[i] = Pairing(namesake, "reused", doubt)
        return matches

    @cached_property
    def same_rows(self) -> bool:
        """Whether both samples begin with the same rows, judged by the columns that kept a name."""
        sketches = filter(None, (self._sketches(i, m.index) for i, m in self.certain.items()))
        telling = list(islice((pair for pair in sketches if pair[0].distinct > 2), 8))
        agreeing = (pair for pair in telling if values.has_same_rows(*pair))
        enough = max(1, ceil(len(telling) / 3))
        return len(list(islice(agreeing, enough))) == enough

    def _sketches(self, i: int, j: int) -> tuple[Sketch, Sketch] | None:
        ours, theirs = self.old[i].sketch, self.new[j].sketch
        return (ours, theirs) if ours and theirs else None

    def _doubts(self) -> dict[int, str]:
        """The columns whose name is still there but seems to stand for other data, and why."""
        changed = {
            i: pair
            for i, match in self.certain.items()
            if i not in self.swaps
            if (pair := self._sketches(i, match.index)) and not pair[0].is_same(pair[1])
        }
        doubts = {
            i: doubt
            for i, (ours, theirs) in changed.items()
            if (doubt := values.other_data(ours, theirs, same_rows=self.same_rows))
        }
        return (doubts | self._shifts(changed) | self._handovers(changed)) if changed else doubts

    def _handovers(self, changed: dict[int, tuple[Sketch, Sketch]]) -> dict[int, str]:
        """Names whose former values turn up under another name, or that took over another's."""
        stayed = {i: m for i, m in self.certain.items() if i not in changed}
        ours, theirs = unmatched(self.old, self.new, stayed)
        owners = {match.index: i for i, match in self.certain.items()}
        holders = defaultdict(list)
        for j in theirs:
            for mark in _marks(self.new[j]):
                holders[mark].append(j)
        doubts = {}
        for i in ours:
            marks = _marks(self.old[i])
            if i in changed:
                marks -= _marks(self.new[self.certain[i].index])
            for j in {j for mark in marks for j in holders.get(mark, ())[:4]}:
                if not self._has_moved(i, j, owners.get(j)):
                    continue
                if i in changed:
                    doubts[i] = f'its former values are now in "{self.new[j].name}"'
                if j in owners:
                    doubts[owners[j]] = f'it now holds the values of "{self.old[i].name}"'
        return doubts

    def _shifts(self, changed: dict[int, tuple[Sketch, Sketch]]) -> dict[int, str]:
        """Names that went to the values of a column that is gone, while theirs got a new name."""
        gone, added = unmatched(self.old, self.new, self.certain)
        ours, theirs = [self.old[i] for i in gone], [self.new[j] for j in added]
        return {
            i: doubt
            for i, pair in changed.items()
            if (doubt := has_taken_over(*pair, ours, theirs))
        }

    def _has_moved(self, i: int, j: int, owner: int | None) -> bool:
        """Whether old `i` is far more like new `j` than either is like its namesake."""
        rivals = [(i, self.certain[i].index)] if i in self.certain else []
        rivals += [] if owner is None else [(owner, j)]
        if not rivals or (weight := self._values(i, j)[0]) < 2.5:
            return False
        return all(self._values(*rival)[0] <= weight - 2 for rival in rivals)

    def _values(self, i: int, j: int) -> tuple[float, str]:
        sketches = self._sketches(i, j)
        return values.value_evidence(*sketches, same_rows=self.same_rows) if sketches else (0, "")

    def _guess(
        self, ours: list[int], theirs: list[int], kept: dict[int, Pairing]
    ) -> dict[int, Pairing]:
        names = Names(
            [self.old[i].name for i in ours], [self.new[j].name for j in theirs], self.context
        )
        pairs = candidates(
            ours, theirs, lambda i: _features(self.old[i], i), lambda j: _features(self.new[j], j)
        )
        alike = {(i, j): names.likeness(self.old[i].name, self.new[j].name) for i, j in pairs}
        # Siblings have similar distributions, so these decide only where the names give no lead.
        leads = [p for p in pairs if alike[p] >= _LEAD and not self._is_namesake(*p)]
        led, led_there = {i for i, _ in leads}, {j for _, j in leads}
        weighed = {
            (i, j): self._weigh(i, j, alike[i, j], is_opaque=i not in led and j not in led_there)
            for i, j in pairs
        }
        sure = assign({pair: score - _SURE for pair, (score, _) in weighed.items()})
        landmarks = {i: match.index for i, match in kept.items()}
        # First among the names that stayed; then, for the weaker pairs, among the sure ones too.
        layouts = [_Layout(known, self.old, self.new) for known in (landmarks, landmarks | sure)]
        # Few names may have stayed, and then only the sure pairs show a new order.
        layouts[0].trust = min(layouts[0].trust, layouts[1].trust ** 0.5)
        places = {(i, j): layouts[i not in sure].evidence(i, j) for i, j in pairs}
        scores = {pair: weighed[pair][0] + places[pair] for pair in pairs}
        if not self.same_rows:
            # New rows blur the values. A rename is likelier if the other columns were renamed too,
            # or if as many columns came as went.
            signs = len(sure) + (len(ours) == len(theirs))
            for pair in (pair for pair in pairs if self._sketches(*pair)):
                scores[pair] += _MASS_RENAME * signs / (max(len(ours), len(theirs)) + 1)
        chosen = restore_order(self.old, self.new, assign(scores), scores)
        free = set(theirs) - set(chosen.values())

        def evidence(i: int, j: int) -> str:
            reasons = [*weighed[i, j][1], "the same position" * (places[i, j] > 0.8)]
            close = [
                k for k in sorted(free) if scores.get((i, k), 0) > max(0, scores[i, j] - _SURE)
            ]
            rivals = f"; or perhaps {quoted(self.new[k].name for k in close)}" if close else ""
            return ", ".join(filter(None, reasons)) + rivals

        return {i: Pairing(j, "guess", evidence(i, j)) for i, j in chosen.items()}

    def _weigh(
        self, i: int, j: int, likeness: float, *, is_opaque: bool
    ) -> tuple[float, list[str]]:
        old, new = self.old[i], self.new[j]
        by_values, value_reason = self._values(i, j)
        # Equal values under another type are a retyping, which is no evidence against the pair.
        by_type = type_evidence(old, new) * (by_values < 2.5)
        if is_opaque and old.sketch and new.sketch and not self.same_rows:
            by_values, value_reason = values.evidence_among_new_rows(old.sketch, new.sketch)
        by_key = _KEY if old.key and new.key else -_KEY / 3 * (old.key != new.key)
        # A name under suspicion must not outvote the values that raised the suspicion.
        by_name = _NAME * likeness * (0.5 if self._is_namesake(i, j) else 1)
        reasons = [
            "a similar name" * (likeness >= 0.35),
            value_reason * (by_values > 0),
            "both are keys" * (by_key > 0),
            "the same type" * (old.type == new.type != "Null"),
        ]
        return _PRIOR + by_name + by_values + by_type + by_key, reasons

    def _is_namesake(self, i: int, j: int) -> bool:
        return i in self.certain and self.certain[i].index == j


class _Layout:
    """Where columns stand among the landmarks: known pairs that kept their order."""

    def __init__(
        self, known: dict[int, int], old: tuple[ColumnProfile, ...], new: tuple[ColumnProfile, ...]
    ) -> None:
        run = in_order(known)
        self.posts: list[Pair] = [(-1, -1), *run, (len(old), len(new))]
        self.trust = (len(run) / len(known)) ** 2 if known else 1.0
        self.landmarks = len(run)

    def evidence(self, i: int, j: int) -> float:
        at = bisect_left(self.posts, (i, -1))
        left, right = self.posts[at - 1], self.posts[at + (self.posts[at][0] == i)]
        if not left[1] < j < right[1]:
            # The longer the order has held, the less likely that just this column jumped.
            return -self.trust * min(1.2, 0.08 * self.landmarks)
        from_left, from_right = i - left[0] == j - left[1], right[0] - i == right[1] - j
        if not (from_left and from_right):
            return self.trust * (0.9 if from_left or from_right else 0.3)
        # New columns are appended, so taking a dropped last column's place is weak evidence.
        is_enclosed = right != self.posts[-1] and right[0] - left[0] == 2
        return self.trust * (3.2 if is_enclosed else 2.0)


def _marks(column: ColumnProfile) -> set[bytes]:
    """Cheap signs of the same values, to find the few pairs that deserve a closer look."""
    return {sketch.rows[:12], sketch.smallest[:16]} if (sketch := column.sketch) else set()


def _features(column: ColumnProfile, position: int) -> Iterator[Hashable]:
    name = fold(column.name)
    yield from (name[at : at + 3] for at in range(len(name) - 2))
    yield from words(column.name)
    yield ("position", position)
    yield from sorted(_marks(column))
    yield from features(column.sketch)
