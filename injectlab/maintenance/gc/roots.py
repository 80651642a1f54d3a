"""The rules that decide which files gc must keep. They are pure functions of records."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Literal

from injectlab.store.records.base import ProjectRef
from injectlab.store.records.maintenance import Retention
from injectlab.store.records.packages import PackageState, Pin
from injectlab.store.records.tables import PackageRef

Why = Literal["current", "latest", "pinned", "pending pin", "retention", "grace", "in progress"]
"""From the strongest reason to the weakest."""


@dataclass(frozen=True)
class Holding:
    """A reason to keep some files. `what` is an item of the project, or a package version."""

    why: Why
    what: str | None
    files: frozenset[str]
    by: tuple[ProjectRef, ...] = ()


@dataclass(frozen=True)
class Garbage:
    """The files to delete, and the versions that lose at least one of them."""

    files: frozenset[str]
    versions: tuple[PackageRef, ...]


def version_claims(
    state: PackageState,
    earlier: Iterable[PackageState],
    pins: Iterable[Pin],
    retained: Iterable[int],
    cutoff: datetime,
) -> Iterator[tuple[int, Why, ProjectRef | None]]:
    """Each reason to keep a version of a package, with the consumer that gives it, if any.

    Grace covers needs that ended after `cutoff`. `earlier` are the package's states since then.
    """
    if state.exists:
        yield state.latest or state.last, "latest", None
        yield from ((number, "retention", None) for number in retained)
    for pin in pins:
        first = last = max(pin.package.version, state.first)
        if not pin.released:
            if pin.purpose == "subscribed":  # A subscriber has still to read the later versions.
                last = max(last, state.last)
            why: Why = "pending pin" if pin.pending else "pinned"
            yield from ((number, why, pin.consumer) for number in range(first, last + 1))
        elif pin.released > cutoff:
            yield first, "grace", pin.consumer
    for before in earlier:
        if before.exists and not (state.exists and before.latest == state.latest):
            yield before.latest or before.last, "grace", None


def retained(
    state: PackageState, retention: Retention, created: Callable[[int], datetime], now: datetime
) -> set[int]:
    """The versions that a retention setting keeps. Yanked versions are not counted."""
    numbers = state.uncollected[::-1]
    newest = islice((n for n in numbers if n not in state.yanked), retention.versions)
    return {*newest, *(n for n in numbers if now - created(n) < retention.age)}


def select_garbage(
    stored: Collection[str],
    holds: Iterable[Holding],
    unheld: Mapping[PackageRef, frozenset[str]],
    may_collect: Collection[PackageRef],
    pinning: Collection[PackageRef] = (),
) -> Garbage:
    """Choose which of the `stored` files to delete.

    `unheld` has the files of each version that nobody holds. Such a version is not collected if all
    its files must stay for other reasons, unless it is `pinning` versions of other packages.
    """
    protected = (files for ref, files in unheld.items() if ref not in may_collect)
    files = frozenset(stored).difference(*(hold.files for hold in holds), *protected)
    freeing = {ref for ref in pinning if ref in may_collect}
    return Garbage(files, tuple(r for r, named in unheld.items() if named & files or r in freeing))


def add_to_ranges(
    runs: Sequence[tuple[int, int]], numbers: Iterable[int]
) -> tuple[tuple[int, int], ...]:
    """Add numbers to inclusive (first, last) ranges, and merge the ranges that touch."""
    merged: list[tuple[int, int]] = []
    for first, last in sorted([*runs, *((number, number) for number in numbers)]):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(merged[-1][1], last)
        else:
            merged.append((first, last))
    return tuple(merged)
