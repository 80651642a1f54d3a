"""Comparing sketches row by row: by key where both have one, and else by position."""

from functools import lru_cache
from itertools import compress
from math import log2
from operator import eq, mul
from typing import NamedTuple

from injectlab.metadata.sketches import Sketch, unpack_hashes


class Agreement(NamedTuple):
    """How far two columns have the same values in the same rows."""

    share: float = 0.0
    """Beyond chance, from 0 to 1."""
    bits: float = 0.0
    """How surprising that is."""
    rows: int = 0

    @property
    def is_telling(self) -> bool:
        return self.share > 0.6 and self.bits >= 3


def agreement(old: Sketch, new: Sketch) -> Agreement:
    """By key or by position, whichever shows more."""
    ways = agreement_in_order(old, new), _agreement(*by_key(old, new))
    return max(ways, key=lambda way: way.share * way.bits)


def agreement_in_order(old: Sketch, new: Sketch) -> Agreement:
    return _agreement(old.rows[: len(new.rows)], new.rows[: len(old.rows)])


def by_key(old: Sketch, new: Sketch) -> tuple[bytes, bytes]:
    """Each side's hashes of the values in the rows that both have sampled by key."""
    if not (old.detail and new.detail):
        return b"", b""
    ours, theirs = old.detail.keyed, new.detail.keyed
    shared = _shared_rows(old.detail.keys, new.detail.keys)
    return bytes([ours[i] for i, _ in shared]), bytes([theirs[j] for _, j in shared])


def lead(one: Sketch | None, other: Sketch | None) -> float:
    """Towards 1 if one column of a table is greater than another in every row, or -1 if less."""
    if not (one and other and one.detail and other.detail and one.kind == other.kind):
        return 0.0
    ranks = zip(one.detail.ranks, other.detail.ranks, strict=False)
    wins = [a > b for a, b in ranks if a and b and a != b]
    margin = (2 * sum(wins) - len(wins)) / (len(wins) + 2)
    return margin * abs(margin)


@lru_cache(maxsize=8)  # All columns of a table have the same keys.
def _shared_rows(ours: bytes, theirs: bytes) -> list[tuple[int, int]]:
    places = {key: j for j, key in enumerate(unpack_hashes(theirs))}
    return [(i, places[key]) for i, key in enumerate(unpack_hashes(ours)) if key in places]


def _agreement(ours: bytes, theirs: bytes) -> Agreement:
    agreed = bytes(compress(ours, map(eq, ours, theirs)))
    rows = len(ours) - agreed.count(0)
    agreed = agreed.replace(b"\0", b"")
    if len(agreed) < 2:
        return Agreement()
    present = set(ours) - {0}
    chance = sum(map(mul, map(ours.count, present), map(theirs.count, present))) / rows**2
    if chance == 1:
        return Agreement()
    share = max(0.0, (len(agreed) / rows - chance) / (1 - chance))
    bits = len(agreed) * log2(rows) - sum(map(log2, map(ours.count, agreed)))
    return Agreement(share, bits, len(agreed))
