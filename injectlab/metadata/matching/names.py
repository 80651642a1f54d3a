"""How alike two names are, word by word."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from injectlab.metadata.matching.vocabulary import ALIKE, EVERYDAY, FILLERS, SIDES, SYMBOLS

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(rf"[^\W\d_]+|\d+|[{''.join(SYMBOLS)}]")
_LATIN_ACCENT = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")
_SEPARATOR = re.compile(r"""[\s_.,:;/'"`()\[\]]+|(?<=[^\W_])-(?=[^\W_])|\s-\s""")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\s_.,:/-]+(?=\d)")
_ENDING = re.compile(r"(?<=\w{3})(ies|ing|ed|es|e|s|y)$")

Words = tuple[str, ...]


@lru_cache(maxsize=1 << 17)
def fold(name: str) -> str:
    """The name without letter case, accents and separators.

    What can carry meaning stays: `A+` and `A-`, `rate` and `rate %`, `1.5` and `15` all differ.
    """
    return _SEPARATOR.sub("", _BETWEEN_DIGITS.sub("·", _plain(name))).casefold() or name


@lru_cache(maxsize=1 << 14)
def words(name: str) -> Words:
    """`("unit", "price", "2")` for `UnitPrice2`."""
    found = _WORD.findall(_CAMEL_HUMP.sub(" ", _plain(name)).casefold())
    return tuple(SYMBOLS.get(word, word) for word in found)


class Names:
    """Compares the names that left a list with those that joined it.

    A word counts for less the more names carry it, and for next to nothing if it is a prefix or
    suffix that only one side uses, or one of the `context` words, such as the table's own name.
    """

    def __init__(self, old: Sequence[str], new: Sequence[str], context: Words = ()) -> None:
        self._old_words, self._new_words = _in_words(old, new), _in_words(new, old)
        ours, theirs = ([*side.values()] for side in (self._old_words, self._new_words))
        self._old, self._new = _weights(ours, theirs, context), _weights(theirs, ours, context)

    def likeness(self, old: str, new: str) -> float:
        """From 0, nothing in common, to 1; negative if the names contradict each other."""
        if fold(old) == fold(new):
            return 1.0
        ours, theirs = self._old_words[old], self._new_words[new]
        found, found_there = _pair_words(ours, theirs)
        if _contradict(_unpaired(ours, found), _unpaired(theirs, found_there)):
            return -0.3
        less, more = sorted(
            (_covered(ours, found, self._old), _covered(theirs, found_there, self._new))
        )
        # A name that is wholly inside the other is a common kind of rename.
        return 0.97 * (0.55 * less + 0.45 * more)


def _plain(name: str) -> str:
    return _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", name))


def _in_words(names: Sequence[str], others: Sequence[str]) -> dict[str, Words]:
    """Each name's words. One such as `stoptime` is cut in two, where the other side suggests it."""
    known = {word for name in others for word in words(name)}
    beginnings = {word[:length] for word in known for length in range(3, len(word) + 1)} | EVERYDAY

    def parts(word: str) -> Words:
        if len(word) > 5 and word not in beginnings:
            for cut in range(len(word) - 3, 2, -1):
                if word[:cut] in beginnings and word[cut:] in beginnings:
                    return word[:cut], word[cut:]
        return (word,)

    return {name: tuple(part for word in words(name) for part in parts(word)) for name in names}


def _weights(names: Sequence[Words], others: Sequence[Words], context: Words) -> dict[str, float]:
    carriers = Counter(word for name in names for word in set(name))
    ends = Counter(word for name in names for word in {*name[:1], *name[-1:]})
    elsewhere = {word for name in others for word in name}

    def weight(word: str) -> float:
        is_affix = word not in elsewhere and ends[word] >= max(2, 0.6 * len(names))
        if is_affix or word in FILLERS:
            return 0.15
        if any(_word_likeness(word, other) >= 0.7 for other in context):
            return 0.35
        return float(carriers[word] ** -0.3) * (0.6 if len(word) == 1 else 1)

    return {word: weight(word) for word in carriers}


def _covered(name: Words, found: list[float], weights: dict[str, float]) -> float:
    total = sum(weights[word] for word in name)
    return sum(weights[w] * score for w, score in zip(name, found, strict=True)) / (total or 1)


def _unpaired(name: Words, found: list[float]) -> list[str]:
    return [word for word, score in zip(name, found, strict=True) if score < 0.5]


def _contradict(ours: list[str], theirs: list[str]) -> bool:
    if any(map(str.isdigit, ours)) and any(map(str.isdigit, theirs)):
        return True
    return any(_are_opposed(one, other) for one in ours for other in theirs)


def _are_opposed(one: str, other: str) -> bool:
    a, b = SIDES.get(one), SIDES.get(other)
    return a is not None and b is not None and a[0] == b[0] and a != b


def _pair_words(ours: Words, theirs: Words) -> tuple[list[float], list[float]]:
    """How well each word of either name is accounted for by the other. Best pairs go first."""
    pairs = [
        (score, range(i, i + 1), range(j, j + 1))
        for i, one in enumerate(ours)
        for j, other in enumerate(theirs)
        if (score := _word_likeness(one, other))
    ]
    pairs += _compounds(ours, theirs)
    pairs += [(score, run, word) for score, word, run in _compounds(theirs, ours)]
    found, found_there = [0.0] * len(ours), [0.0] * len(theirs)
    for score, here, there in sorted(pairs, key=lambda pair: -pair[0]):
        if not any(found[i] for i in here) and not any(found_there[j] for j in there):
            found[here.start : here.stop] = [score] * len(here)
            found_there[there.start : there.stop] = [score] * len(there)
    return found, found_there


def _compounds(ours: Words, theirs: Words) -> Iterator[tuple[float, range, range]]:
    """Single words of ours that stand for several of theirs: `zipcode`, `fname`, `dob`."""
    for i, word in enumerate(ours):
        for start, first in enumerate(theirs):
            if word[0] != first[0] or word == first or word.isdigit():
                continue
            for stop in range(start + 2, min(start + 5, len(theirs)) + 1):
                if _is_contraction(word, theirs[start:stop]):
                    score = 1.0 if word == "".join(theirs[start:stop]) else 0.85
                    yield score, range(i, i + 1), range(start, stop)


def _is_contraction(word: str, parts: Words) -> bool:
    if not word or not parts:
        return not word and not parts
    if word[0] != parts[0][0]:
        return parts[0] in FILLERS and len(parts) > 1 and _is_contraction(word, parts[1:])
    return any(
        _is_within(word[:cut], parts[0]) and _is_contraction(word[cut:], parts[1:])
        for cut in range(1, min(len(word), len(parts[0])) + 1)
    )


def _forms(word: str) -> Words:
    return word, word.removesuffix("s"), word.removesuffix("ed")


def _is_within(short: str, long: str) -> bool:
    rest = iter(long)
    return all(letter in rest for letter in short)


@lru_cache(maxsize=1 << 16)
def _word_likeness(one: str, other: str) -> float:
    from rapidfuzz.distance import OSA

    if one == other:
        return 1.0
    if one.isdigit() or other.isdigit():
        return float(one.lstrip("0") == other.lstrip("0"))
    if _are_opposed(one, other):
        return 0.0
    short, long = sorted((one, other), key=len)
    stem, long_stem = _ENDING.sub("", short), _ENDING.sub("", long)
    if long_stem in (stem, short):
        return 0.95
    if long.startswith(short):
        return (0.4, 0.65, 0.85)[min(len(short), 3) - 1]
    if any((a, b) in ALIKE for a in _forms(one) for b in _forms(other)):
        return 0.75
    if len(short) >= 5 and OSA.distance(one, other) <= len(long) // 5:
        return 0.8
    if short[0] == long[0] and _is_within(short, long):
        # An abbreviation keeps the beginning or drops the vowels; the rest may be other words.
        return 0.75 if short[:3] == long[:3] or not set(short[1:]) & set("aeiou") else 0.45
    if len(short) >= 4 and (short in long or one[:5] == other[:5]):
        return 0.6
    return 0.0
