"""Counting an erasure in the states of packages, which is how their consumers learn of it."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from injectlab.store.log.transactions import Draft
from injectlab.store.records.packages import Output, Version


def count_erasure(draft: Draft, ids: Collection[str], shrunk: Sequence[Version]) -> list[str]:
    """Count one for the tables with these ids. Return the ids of the packages that got it.

    `shrunk` has the versions whose rows changed. Consumers may hold values for rows that no version
    has any more, so an erasure counts even without those. But a repeat does not: one that amended
    no version, when none was collected since the last.
    """
    amended, counted = {new.ref.id for _, new in draft.changed(Version) if new}, []
    for output in draft.all(Output):
        state, own = output.state, output.published.keys() & ids
        collected = output.collected_at_erasure | dict.fromkeys(own, _collected(output))
        if state.id not in amended and collected == output.collected_at_erasure:
            continue
        changes_rows = any(version.ref.id == state.id for version in shrunk)
        state = replace(
            state,
            erasures=state.erasures | {id_: state.erasures.get(id_, 0) + 1 for id_ in own},
            idle_erasures=0 if changes_rows else state.idle_erasures + len(own),
            erasing=True,
        )
        draft.put(replace(output, state=state, collected_at_erasure=collected))
        counted.append(state.id)
    return counted


def has_collected_since_erasure(output: Output, ids: Collection[str]) -> bool:
    """Whether consumers may have added values for rows of these tables that nobody can find."""
    counts = (output.collected_at_erasure.get(id_, 0) for id_ in ids if id_ in output.published)
    return any(number < _collected(output) for number in counts)


def _collected(output: Output) -> int:
    return len(output.state.numbers) - len(output.state.uncollected)
