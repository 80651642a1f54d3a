"""Checking the stored values of derived columns against their formulas.

injectlab 0.1 could store a window's values on the wrong rows, and let integers wrap. Its columns
are not `trusted`, so each process checks them once before it serves them.
"""

from contextlib import suppress

import polars as pl
from msgspec.structs import replace

from injectlab.errors import InjectlabError, RefusedError
from injectlab.failures import cause
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import DataFile
from injectlab.store.records.tables import Formula, Part, Table
from injectlab.tables import sql
from injectlab.tables.columns import col, cols, unused_name
from injectlab.tables.derived import formulas

_RISKY = {"partition", "add", "sub", "mul", "div", "neg", "abs", "pow", "sum", "avg"}

_verified: set[tuple[DataFile, ...]] = set()  # The files of untrusted parts that passed the check.


class Audit:
    """Goes through the parts of one table in order, and notes the columns that are wrong.

    Attributes:
        wrong: The columns whose stored values must not be served.
        lost: For those of them whose right values cannot be computed either, the reason.
    """

    def __init__(self, realm: RealmStore, table: Table) -> None:
        self.realm, self.table = realm, table
        self.wrong: set[str] = set()
        self.lost: dict[str, str] = {}

    def is_suspect(self, part: Part) -> bool:
        recipe = part.recipe
        if not isinstance(recipe, Formula):
            return self._reads_wrong_column(part)
        return not recipe.trusted and part.files not in _verified

    def correction(
        self, rows: pl.LazyFrame, part: Part, stored: pl.LazyFrame
    ) -> pl.LazyFrame | None:
        """The right values of a suspect part, if the stored ones are wrong and there are any.

        `rows` has the earlier parts' columns, and `stored` has the part's key and its column.
        """
        if not isinstance(formula := part.recipe, Formula):
            self.wrong.update(part.names)
            if part.injected:
                self._mark_lost(part, "it is built on a wrong column")
            return None
        operations = sql.outline_expression(formula.sql).operations
        has_wrong_input = self._reads_wrong_column(part)
        if formulas.is_volatile(formula.sql):
            if has_wrong_input or ("partition" in operations and not _has_same_keys(rows, stored)):
                self._mark_lost(part, "its formula does not give the same values twice")
        elif has_wrong_input or operations & _RISKY:
            try:
                values = self.recomputed(rows, part)
                if formulas.count_differences(stored.select(pl.last()), values):
                    self.wrong.update(part.names)
                    return values
            except (InjectlabError, pl.exceptions.PolarsError) as error:
                self._mark_lost(part, f"its formula fails: {cause(error)}")
        if self.wrong.isdisjoint(part.names):
            _verified.add(part.files)
        return None

    def recomputed(self, rows: pl.LazyFrame, part: Part) -> pl.LazyFrame:
        """A derived column as its formula gives it now."""
        assert isinstance(part.recipe, Formula)
        formula = self._as_written(part, part.recipe)
        names = zip(part.recipe.reads, formula.reads, strict=True)
        inputs = [col(here).alias(written) for here, written in names]
        value = unused_name(formula.reads, "value")
        values = formulas.evaluate(rows.select(inputs) if inputs else rows, value, formula.sql)
        return values.rename({value: part.names[0]})

    def refuse_lost(self) -> None:
        for name, reason in self.lost.items():
            is_own = any(name in part.names for part in self.table.additions)
            raise RefusedError(
                f'Table "{self.table.name}" is not served: injectlab 0.1 may have stored wrong '
                f'values in column "{name}", and {reason}. '
                + (
                    "Redefine it with %derive, or remove it with %drop_columns."
                    if is_own
                    else "Ask its owner to open their project and publish again, then %refresh."
                )
            )

    def _mark_lost(self, part: Part, reason: str) -> None:
        self.wrong.update(part.names)
        self.lost |= dict.fromkeys(part.names, reason)

    def _reads_wrong_column(self, part: Part) -> bool:
        return part.recipe is not None and not self.wrong.isdisjoint(part.recipe.reads)

    def _as_written(self, part: Part, formula: Formula) -> Formula:
        """The formula with `reads` as its SQL spells them. A consumer's renames change `reads`."""
        if not part.injected:
            return formula
        for link in self.table.via:
            with suppress(InjectlabError):
                tables = self.realm.hub.version(link.package).tables if link.listed else ()
                for original in (own for table in tables for own in table.additions):
                    if original.files == part.files and isinstance(original.recipe, Formula):
                        return original.recipe
        packaged = {own: name for name, own in self.table.aliases.items()}
        return replace(formula, reads=tuple(packaged.get(name, name) for name in formula.reads))


def _has_same_keys(rows: pl.LazyFrame, stored: pl.LazyFrame) -> bool:
    """Whether the copies of the key in a part's files show that its rows are in order."""
    *key, _ = stored.collect_schema()
    return bool(key) and rows.select(cols(key)).collect().equals(stored.select(cols(key)).collect())
