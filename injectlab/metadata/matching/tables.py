"""Which table of a changed source is which, by name and by what the tables hold."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice

from injectlab.metadata.matching.assignment import Pairing, assign, candidates, pair_equal
from injectlab.metadata.matching.certain import match_certain, unmatched
from injectlab.metadata.matching.columns import match_columns
from injectlab.metadata.matching.names import Names, fold, words
from injectlab.metadata.matching.values import is_counter, value_evidence
from injectlab.metadata.profiles import TableProfile

_PRIOR = -4.0
_NAME = 4.0
_COLUMNS = 5.0
_SAMPLED_COLUMNS = 6
_CLOSE_LOOKS = 200
"""Up to this many pairs of tables are compared through renamed columns too."""


def match_tables(old: Sequence[TableProfile], new: Sequence[TableProfile]) -> dict[int, Pairing]:
    """What each old table, by index, has become. One that is gone has no entry."""
    certain = match_certain(old, new)
    swapped = _find_swapped(old, new, certain)
    doubted = {
        i: match.index
        for i, match in certain.items()
        if match.basis != "identity" and _is_another(old[i], new[match.index])
    }
    kept = {i: match for i, match in certain.items() if i not in doubted} | swapped
    ours, theirs = unmatched(old, new, kept)
    names = Names([old[i].name for i in ours], [new[j].name for j in theirs])
    pairs = candidates(ours, theirs, lambda i: _features(old[i]), lambda j: _features(new[j]))
    weighed = {
        (i, j): _weigh(old[i], new[j], names, closely=len(pairs) <= _CLOSE_LOOKS)
        for i, j in pairs
        if doubted.get(i) != j
    }
    chosen = assign({pair: score for pair, (score, _) in weighed.items()})
    reused = {
        i: Pairing(j, "reused", "few of its columns are left")
        for i, j in doubted.items()
        if j not in chosen.values()
    }
    return kept | reused | {i: Pairing(j, "guess", weighed[i, j][1]) for i, j in chosen.items()}


def _find_swapped(
    old: Sequence[TableProfile], new: Sequence[TableProfile], certain: dict[int, Pairing]
) -> dict[int, Pairing]:
    """Tables that traded names. A one-way move is how exports rotate, and passes."""
    changed = {
        i: match.index
        for i, match in certain.items()
        if match.basis != "identity" and _first_rows(old[i]) != _first_rows(new[match.index])
    }
    moved = pair_equal(
        {i: _first_rows(old[i]) or None for i in changed},
        {i: _first_rows(new[j]) or None for i, j in changed.items()},
    )
    return {
        i: Pairing(changed[other], "guess", "the two tables have traded their rows")
        for i, other in moved.items()
        if moved.get(other) == i
    }


def _first_rows(table: TableProfile) -> tuple[bytes, ...]:
    return tuple(c.sketch.rows for c in table.columns[:_SAMPLED_COLUMNS] if c.sketch)


def _is_another(old: TableProfile, new: TableProfile) -> bool:
    """Whether a table that kept its name has lost most of what it held."""
    if old.columns == new.columns:
        return False
    enough = min(len(old.columns), len(new.columns)) / 2
    if len({c.name for c in old.columns} & {c.name for c in new.columns}) >= enough:
        return False
    return len(match_columns(old, new)) < enough


def _weigh(
    old: TableProfile, new: TableProfile, names: Names, *, closely: bool
) -> tuple[float, str]:
    matches = match_columns(old, new) if closely else match_certain(old.columns, new.columns)
    found = sum(
        1 if m.basis not in ("guess", "reused", "unsure") else 0.7 for m in matches.values()
    )
    # Two small tables share `id` and `name` without being related.
    share = found / (0.5 + (len(old.columns) + len(new.columns)) / 2)
    weights = list(islice(_value_weights(old, new, matches), _SAMPLED_COLUMNS if closely else 2))
    by_values = share * (sum(weights) / len(weights) - 1) if weights else 0
    likeness = max(0.0, names.likeness(old.name, new.name))
    reasons = [
        "a similar name" * (likeness >= 0.35),
        f"{len(matches)} of {len(old.columns)} columns match",
        "the same values" * (by_values > 1.5),
    ]
    score = _PRIOR + _NAME * likeness + _COLUMNS * share + by_values
    return score, ", ".join(filter(None, reasons))


def _value_weights(
    old: TableProfile, new: TableProfile, matches: dict[int, Pairing]
) -> Iterator[float]:
    for i, match in matches.items():
        ours, theirs = old.columns[i].sketch, new.columns[match.index].sketch
        if ours and theirs and not is_counter(ours):
            yield value_evidence(ours, theirs, same_rows=False)[0]


def _features(table: TableProfile) -> Iterator[Hashable]:
    yield from words(table.name)
    yield fold(table.name)
    yield from (("column", fold(column.name)) for column in table.columns[:12])
    yield from _first_rows(table)
