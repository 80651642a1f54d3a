"""Sampling two versions of a table that are both at hand, so that their rows can be compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from injectlab.metadata.matching.assignment import Pairing
from injectlab.metadata.matching.swaps import find_swaps
from injectlab.metadata.profiles import SAMPLE_ROWS, TableProfile, profile, row_key
from injectlab.metadata.sketches import KEPT_ROWS
from injectlab.tables.columns import col, cols

_APPENDED_ROWS = 100
_MIN_APPENDED_ROWS = 5


@dataclass
class Sample:
    """One version of a table. Only a few rows are read, and at most its key is scanned."""

    frame: pl.LazyFrame
    rows: int
    key: Sequence[str]

    @cached_property
    def first(self) -> pl.DataFrame:
        return self.frame.head(SAMPLE_ROWS).collect()

    def profile_with(self, new: "Sample") -> tuple[TableProfile, TableProfile]:
        """Profiles of both versions, whose rows sampled by key are ones that both have."""
        ours, theirs = self._shared_rows(new)
        return (
            profile("", self.first, keys=self.key, whole=ours),
            profile("", new.first, keys=new.key, whole=theirs),
        )

    def begins_like(self, new: "Sample") -> bool:
        """Whether the first rows are still the same."""
        return self.first.equals(new.first.head(len(self.first)))

    def swapped_in_appended(self, new: "Sample", names: Mapping[str, str]) -> dict[str, str]:
        """The columns of `new` that seem swapped in the rows that it added at the end, and why.

        `names` has the new name of each column that is still there.
        """
        appended = min(new.rows - self.rows, _APPENDED_ROWS)
        if min(self.rows, appended) < _MIN_APPENDED_ROWS:
            return {}
        before = profile("", self._last(_APPENDED_ROWS).select(cols(list(names)))).columns
        after = profile("", new._last(appended).select(cols(list(names.values())))).columns
        swaps = find_swaps(before, after, {at: Pairing(at, "name") for at in range(len(names))})
        return {
            after[at].name: f'the new rows seem to have its values in "{after[match.index].name}"'
            for at, match in swaps.items()
        }

    def _last(self, rows: int) -> pl.DataFrame:
        return self.frame.slice(max(0, self.rows - rows), rows).collect()

    def _shared_rows(self, new: "Sample") -> tuple[pl.LazyFrame | None, pl.LazyFrame | None]:
        """Some rows that both versions have, as each has them."""
        key, new_key = row_key(self.first, self.key), row_key(new.first, new.key)
        types = [self.first.schema[name] for name in key]
        if not key or types != [new.first.schema[name] for name in new_key]:
            return None, None
        if any(dtype.is_nested() for dtype in types):
            return None, None

        def shared(ours: pl.DataFrame, theirs: pl.DataFrame) -> list[pl.DataFrame]:
            return [
                ours.join(theirs, left_on=cols(key), right_on=cols(new_key), how="semi"),
                theirs.join(ours, left_on=cols(new_key), right_on=cols(key), how="semi"),
            ]

        ours, theirs = shared(self.first, new.first)
        if len(ours) < KEPT_ROWS and max(self.rows, new.rows) > SAMPLE_ROWS:
            # Rows come and go at the ends, so one end is likely to have stayed.
            ends = pl.concat([self.first.head(KEPT_ROWS), self._last(KEPT_ROWS)])
            ends = ends.filter(pl.struct(cols(key)).is_first_distinct())
            wanted = [
                col(there).is_in(ends.get_column(here).implode())
                for here, there in zip(key, new_key, strict=True)
            ]
            found = shared(ends, new.frame.filter(wanted).head(100 * KEPT_ROWS).collect())
            ours, theirs = found if len(found[0]) > len(ours) else (ours, theirs)
        return ours.lazy(), theirs.lazy()
