"""Finding the records whose values do not fit the `schema`, and holding them to a tolerance."""

from collections.abc import Collection, Iterator
from fractions import Fraction
from itertools import islice

import polars as pl

from injectlab.errors import InputError
from injectlab.flows.chains.definitions import Parser
from injectlab.flows.chains.failures import shorten
from injectlab.flows.chains.records import FileRecords
from injectlab.readers import ReadOptions
from injectlab.readers.inference.dates import chosen_date, is_ambiguous, readings
from injectlab.readers.inference.typed_table import Cells, TextTable
from injectlab.readers.inference.value_patterns import ISO_FORMATS, NUMBERS, PATTERNS, Kind, is_kind
from injectlab.readers.options import data_type
from injectlab.wording import count


def tolerated(parser: Parser, layouts: Collection[FileRecords]) -> int:
    """How many of one file's records may be bad."""
    if isinstance(parser.max_rejects, str):
        total = sum(records.total for records in layouts)
        return int(Fraction(parser.max_rejects.removesuffix("%")) * total / 100)
    return parser.max_rejects or 0


def reject_bad_values(records: FileRecords, options: ReadOptions, most: int) -> None:
    """Reject each record with a value that is not of its type. It stops soon after `most`."""
    reasons = [pl.Series(dtype=pl.String)]
    for batch in records.cells.batches():
        found = pl.Series(dtype=pl.String).clear(batch.height)
        for name, kind in options.get("schema", {}).items():
            if most < 0 or batch.schema.get(name) != pl.String or data_type(kind) == pl.String:
                continue
            values = batch[name].alias("")
            bad = islice(_bad_values(values, data_type(kind), options), most + 1)
            if why := {text: f'{shorten(text)} in "{name}" is not a valid {kind}' for text in bad}:
                found = found.fill_null(values.replace_strict(why, default=None))
        reasons.append(found)
        most -= found.count()
    records.reject(pl.concat(reasons))
    for name, kind in options.get("schema", {}).items():
        if most >= 0 and "day_first" not in options and data_type(kind) in (pl.Date, pl.Datetime):
            _reject_ambiguous_dates(records, name)


def _reject_ambiguous_dates(records: FileRecords, name: str) -> None:
    """A date such as 03/04/2026 stays only if another in its column shows which part is the day."""
    columns = (
        batch[name] if name in batch else pl.Series(dtype=pl.String).clear(batch.height)
        for batch in records.cells.batches()
    )
    values = pl.concat([pl.Series(dtype=pl.String), *columns])
    texts = values.filter(~is_kind(values, *ISO_FORMATS)).unique()
    found = readings(texts.str.strip_chars()).select(
        ambiguous=is_ambiguous(),
        shows_order=pl.col("day_first").is_null() != pl.col("month_first").is_null(),
    )
    if found["ambiguous"].any() and not found["shows_order"].any():
        why = f'in "{name}" may have the day or the month first (day_first)'
        reasons = {text: f"{shorten(text)} {why}" for text in texts.filter(found["ambiguous"])}
        records.reject(values.replace_strict(reasons, default=None))


def rejected_within(parser: Parser, layouts: Collection[FileRecords]) -> pl.DataFrame:
    """One file's rejected records in the order of their lines, unless there are too many."""
    rejected = pl.concat(frame for records in layouts for frame in records.rejected)
    rejected = rejected.sort("line", maintain_order=True)
    if rejected.height <= (most := tolerated(parser, layouts)):
        return rejected
    first = [f"Line {line:,}: {reason}." for line, reason, _ in rejected.head(3).iter_rows()]
    if parser.max_rejects is None:
        raise InputError(f"{first[0]} Correct it, or set rejects_to and max_rejects.")
    raise InputError(
        f"It has more than {count(most, 'bad record')}. {' '.join(first)} "
        'Correct them, or raise max_rejects. With "100%", the rejects output lists them all.'
    )


def _bad_values(values: pl.Series, dtype: pl.DataType, options: ReadOptions) -> Iterator[str]:
    """The readers only say whether all values fit, so the culprits are found by bisection."""

    def search(texts: pl.Series) -> Iterator[str]:
        if texts.is_empty() or _all_fit(texts, dtype, options):
            return
        if len(texts) == 1:
            yield texts[0]
        else:
            yield from search(texts[: len(texts) // 2])
            yield from search(texts[len(texts) // 2 :])

    distinct = values.drop_nulls().unique(maintain_order=True)
    if distinct.is_empty() or _all_fit(distinct, dtype, options):
        return
    is_plainly_bad = _is_plainly_bad(distinct.str.strip_chars(), dtype, options)
    yield from distinct.filter(is_plainly_bad)
    yield from search(distinct.filter(~is_plainly_bad))


def _is_plainly_bad(texts: pl.Series, dtype: pl.DataType, options: ReadOptions) -> pl.Series:
    """Words among numbers, and what is no date at all. Finding these at once saves halving."""
    if dtype.is_numeric():
        bad = texts.str.contains("[A-DF-Za-df-z]") & ~is_kind(texts, Kind.NOT_FINITE)
    elif dtype in (pl.Date, pl.Datetime):
        days = readings(texts).select(pl.coalesce(chosen_date(True), chosen_date(False)))
        bad = days.to_series().is_null() & ~is_kind(texts, *NUMBERS & PATTERNS.keys())
    else:
        bad = texts.is_null()
    is_missing = is_kind(texts, Kind.BLANK, Kind.MISSING)
    return bad & ~is_missing & ~texts.is_in(list(options.get("null_values", ())))


def _all_fit(texts: pl.Series, dtype: pl.DataType, options: ReadOptions) -> bool:
    """A convention that the parser leaves open is tried both ways. The good records decide."""
    ways: list[ReadOptions] = [{"day_first": True}, {"day_first": False}]
    if dtype.is_numeric():
        ways = [{"decimal_comma": False}, {"decimal_comma": True}]
    for way in ways[:1] if ways[0].keys() <= options.keys() else ways:
        cells = Cells(lambda: [texts.to_frame("value")])
        try:
            TextTable(cells, {**way, **options, "schema": {"value": dtype}}).frame()
        except InputError:
            continue
        return True
    return False
