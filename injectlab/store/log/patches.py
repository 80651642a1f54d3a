"""Storing a large value as its difference from an earlier form, so that a commit stays small.

The forms of a value are numbered from the last one that was stored whole. Form `n` is a patch on
the form whose number is `n` without its lowest set bit, as in Subversion's skip-deltas. So reading
form `n` takes at most log2(n) patches, and a change is written again at most log2(n) times.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import msgspec
import xxhash

from injectlab.store.log import codec
from injectlab.store.records.projects import Patch, Piece

MIN_BYTES = 4096
"""A shorter value is stored whole. It fits in one block of a disk, and is read in one step."""

_MIN_COPY = 64


@dataclass(frozen=True)
class StoredValue:
    """A value in the log: its last whole form, and the patches that lead on from there.

    Attributes:
        revisions: The commits that hold the whole form and each of the patches.
        where: The last of those commits, for messages.
    """

    whole: msgspec.Raw
    patches: tuple[Patch, ...]
    revisions: tuple[int, ...]
    where: str

    @classmethod
    def read(cls, stored: Callable[[int], msgspec.Raw], revision: int, where: str) -> "StoredValue":
        """Follow a value back from `revision`. `stored` gives what a commit has for it."""
        patches, revisions = list[Patch](), [revision]
        while is_patch(raw := stored(revisions[-1])):
            patches.append(patch := codec.decode(raw, Patch, where))
            if patch.base >= revisions[-1]:
                raise codec.damaged(where, "it builds on a later record")
            revisions.append(patch.base)
        return cls(raw, tuple(patches[::-1]), tuple(revisions[::-1]), where)

    def value(self) -> msgspec.Raw:
        if not self.patches:
            return self.whole
        value = self._form(len(self.patches)).encode()
        if xxhash.xxh3_64_hexdigest(value) != self.patches[-1].checksum:
            raise codec.damaged(self.where, "it does not fit the earlier records that it builds on")
        return msgspec.Raw(value)

    def next_form(self, value: msgspec.Raw) -> msgspec.Raw:
        """What to store for the next form of the value: a patch, unless that saves little."""
        number = self.patches[-1].number + 1 if self.patches else 1
        kept = sum(patch.number <= number & (number - 1) for patch in self.patches)
        pieces = tuple(difference(self._form(kept), str(value, "utf-8")))
        patch = Patch(self.revisions[kept], number, xxhash.xxh3_64_hexdigest(value), pieces)
        encoded = msgspec.json.encode(patch)
        return msgspec.Raw(encoded) if 2 * len(encoded) < len(value) else value

    def _form(self, patches: int) -> str:
        text = str(self.whole, "utf-8")
        for patch in self.patches[:patches]:
            text = "".join(p if isinstance(p, str) else text[p[0] : p[1]] for p in patch.pieces)
        return text


def is_patch(stored: msgspec.Raw) -> bool:
    """A whole value is a JSON object, and a patch is an array."""
    return memoryview(stored)[0] == ord("[")


def difference(old: str, new: str) -> Iterator[Piece]:
    """`new` as ranges of `old`, and the text between them."""
    done = position = old_done = 0
    while position + _MIN_COPY <= len(new):
        sought = new[position : position + _MIN_COPY]
        if (found := old.find(sought, old_done)) < 0 and (found := old.find(sought)) < 0:
            # A failed search reads all of `old`, so the steps grow with the run of new text.
            position += max(_MIN_COPY, (position - done) // 4)
            continue
        before = _run_length(partial(_agree_before, old, found, new, position), position - done)
        after = _run_length(partial(_agree_after, old, found, new, position), len(new) - position)
        if position - before > done:
            yield new[done : position - before]
        yield found - before, found + after
        done = position = position + after
        old_done = found + after
    if done < len(new):
        yield new[done:]


def _agree_before(a: str, in_a: int, b: str, in_b: int, length: int) -> bool:
    return a.endswith(b[in_b - length : in_b], 0, in_a)


def _agree_after(a: str, in_a: int, b: str, in_b: int, length: int) -> bool:
    return a.startswith(b[in_b : in_b + length], in_a)


def _run_length(agree: Callable[[int], bool], most: int) -> int:
    """The greatest length up to `most` for which two texts `agree`. Short runs cost little."""
    bound = _MIN_COPY
    while bound < most and agree(bound):
        bound *= 4
    return bisect_left(range(1, min(bound, most) + 1), True, key=lambda length: not agree(length))
