"""The pairs that need no guess: a known rename, the same name, or the same name respelled."""

from collections.abc import Callable, Sequence

from injectlab.metadata.matching.assignment import Basis, Pairing, pair_equal
from injectlab.metadata.matching.names import fold
from injectlab.metadata.profiles import ColumnProfile, TableProfile

Named = Sequence[ColumnProfile | TableProfile]

_TESTS: tuple[tuple[Basis, Callable[[ColumnProfile | TableProfile], str | None], str], ...] = (
    ("identity", lambda item: item.id, "renamed in the source"),
    ("name", lambda item: item.name, ""),
    ("spelling", lambda item: fold(item.name), "only letter case or punctuation differs"),
)


def match_certain(old: Named, new: Named) -> dict[int, Pairing]:
    """Match by index in `old`. A spelling that could belong to two names matches neither."""
    ours = {i: item for i, item in enumerate(old) if not item.displaced}
    theirs = dict(enumerate(new))
    matches = {}
    for basis, key, evidence in _TESTS:
        pairs = pair_equal(
            {i: key(item) for i, item in ours.items()}, {j: key(item) for j, item in theirs.items()}
        )
        for i, j in pairs.items():
            is_same = ours.pop(i).name == theirs.pop(j).name
            matches[i] = Pairing(j, "name") if is_same else Pairing(j, basis, evidence)
    return matches


def unmatched(old: Named, new: Named, matches: dict[int, Pairing]) -> tuple[list[int], list[int]]:
    """The indexes on each side that `matches` leaves over."""
    taken = {match.index for match in matches.values()}
    return (
        [i for i in range(len(old)) if i not in matches],
        [j for j in range(len(new)) if j not in taken],
    )
