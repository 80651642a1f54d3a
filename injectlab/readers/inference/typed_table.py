"""A stream of text batches as a typed table, with each type chosen over its whole column."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from functools import cache, cached_property
from itertools import chain, islice
from typing import Any, TypeVar

import polars as pl

from injectlab.errors import InputError, not_found
from injectlab.readers.inference.column_types import (
    DAY_ZERO,
    ColumnType,
    Context,
    declared_type,
    infer_type,
)
from injectlab.readers.inference.conversion import (
    convert,
    leniently,
    without_accounting_marks,
    without_percent,
)
from injectlab.readers.inference.trailing_zeros import Places, TwinFinder
from injectlab.readers.inference.value_patterns import Kind, Spellings
from injectlab.readers.options import Habits, ReadOptions, data_type
from injectlab.readers.streams import lazy_batches
from injectlab.wording import quoted

T = TypeVar("T")
Batch = dict[str, pl.Series]  # The series are unnamed, since Polars takes some names as patterns.
Plan = dict[str, ColumnType]

_PARALLEL_ROWS = 10_000
_THOUSANDS_COMMAS = {Kind.ONE_COMMA, Kind.COMMAS, Kind.GROUPED_POINT}


@dataclass(frozen=True)
class Cells:
    """Untyped rows, and what their file format says about their types.

    Attributes:
        batches: Starts a pass over the rows. Batches may differ in their columns. A column that
            does not start as text is taken as it is, and must then keep its type.
        point_is_usual: False where 1.234 may well be over a thousand, as between semicolons.
        is_mixed: The rows are from files that may follow different countries' conventions.
        strings: Columns that the format marks as text, which can only turn out to be dates.
        numbers: Columns in which it marks fractions as numbers, which have a point in any country.
        types: Types that the format declares. Null marks a part whose type is unknown.
        optional: Columns to leave out if they hold no value.
        day_zero: What a spreadsheet's day numbers count from. None if the files differ in that.
        plain: Kept up to date by the table: the type of each column that has held nothing but
            plain values so far. A reader may deliver more of the same in that type, to save time.
        places: Likewise. Floats are more of the same only if they were written with these places.
    """

    batches: Callable[[], Iterable[pl.DataFrame]]
    point_is_usual: bool = True
    is_mixed: bool = False
    strings: Set[str] = frozenset()
    numbers: Set[str] = frozenset()
    types: Mapping[str, pl.DataType] = field(default_factory=dict)
    optional: Set[str] = frozenset()
    day_zero: date | None = DAY_ZERO
    plain: dict[str, pl.DataType | None] = field(default_factory=dict)
    places: dict[str, Places] = field(default_factory=dict)


class _TypeChangedError(Exception):
    """A late value does not fit the types that the first rows suggested."""


class TextTable:
    """Infers the types of `cells`. Columns that are in `like`, in any case, take its types."""

    def __init__(
        self,
        cells: Cells,
        options: ReadOptions,
        like: pl.Schema | None = None,
        habits: Habits | None = None,
    ) -> None:
        self._cells, self._options, self._habits = cells, options, habits or {}
        self._names = list(like or ())
        self._like = {name: dtype for name, dtype in (like or {}).items() if dtype != pl.Null}
        self._schema = {name: data_type(dtype) for name, dtype in options.get("schema", {}).items()}
        declared = (name for name in self._like if self._habits.get(name, {}).get("schema"))
        self._schema = {name: self._like[name] for name in declared} | self._schema
        self._types = {name: _null_as_text(dtype) for name, dtype in cells.types.items()}
        self._dtypes: dict[str, pl.DataType] = {}
        self._seen: dict[str, Spellings] = defaultdict(
            lambda: Spellings(words_mean_missing="null_values" not in options)
        )
        self._filled: set[str] = set()
        self._via_text: set[str] = set()  # Typed columns that are converted through text.
        self._survey = map(self._observe, self._batches())
        self._first = list(islice(self._survey, 1))
        self._first_plain = {name: dtype for name, dtype in cells.plain.items() if dtype}
        self._first += islice(self._survey, 1)

    def frame(self) -> pl.LazyFrame:
        """The typed rows. The first call surveys the whole table."""
        plan = self._plan
        if len(self._first) < 2:
            empty = pl.DataFrame(schema=_schema(plan))
            return next(self._convert(self._first, plan), empty).lazy()
        return lazy_batches(lambda: self._convert(self._batches(), plan), _schema(plan))

    def store(self, write: Callable[[pl.LazyFrame], T]) -> T:
        """Call `write` with the typed rows, in one pass if the types of the first rows hold.

        If they do not, the frame raises part-way, and `write` is called once more.
        """
        if len(self._first) == 2 and "_plan" not in vars(self) and (guess := self._guess()):
            rows = self._convert(self._while_fitting(guess), guess)
            with suppress(_TypeChangedError):
                return write(lazy_batches(lambda: rows, _schema(guess)))
        return write(self.frame())

    def notes(self, columns: Collection[str] | None = None) -> list[str]:
        """What was assumed about the columns; those with the same remark share a note."""
        names = defaultdict(list)
        for name in self._plan if columns is None else filter(self._plan.__contains__, columns):
            chosen = self._plan[name]
            for remark in (
                *chosen.remarks,
                *self._text_remarks(name, chosen),
                *self._zero_remarks(name),
            ):
                names[remark].append(name)
        return [f"{quoted(alike, most=5)}: {remark}." for remark, alike in names.items()]

    def habits(self) -> Habits:
        """The options detected for each column, for later rows that are ambiguous."""
        found: dict[str, dict[str, bool | int]] = defaultdict(dict)
        for name, chosen in self._plan.items():
            if name in self._schema:
                found[name]["schema"] = True
            if chosen.day_first is not None:
                found[name]["day_first"] = chosen.day_first
            if name in self._seen and chosen.dtype.is_numeric():
                seen = self._seen[name]
                is_odd_point = not self._cells.point_is_usual and seen.scale
                if chosen.decimal_comma or is_odd_point or seen.examples.keys() & _THOUSANDS_COMMAS:
                    found[name]["decimal_comma"] = chosen.decimal_comma
        for name, places in self._places(self._plan).items():
            found[name] |= asdict(places | (self._earlier_places(name) or places))
        return dict(found)

    @cached_property
    def _plan(self) -> Plan:
        for _ in self._survey:
            pass
        plan = self._decide()
        suspects = [name for name, places in self._places(plan).items() if places.may_twin(places)]
        if not suspects:
            return plan
        finders = {name: TwinFinder(plan[name].mark) for name in suspects}
        self._cells.plain.update(dict.fromkeys(suspects))
        for batch in self._first if len(self._first) < 2 else self._batches():
            for name in finders.keys() & batch.keys():
                finders[name].add(batch[name].cast(pl.String))
        for name, finder in finders.items():
            self._seen[name].twins = finder.result()
        return self._decide()

    def _places(self, plan: Plan) -> dict[str, Places]:
        """Those of each column of fractions that was text, and so might have been one of codes."""
        certain = {*self._schema, *self._types, *self._via_text, *self._cells.numbers}
        return {
            name: self._seen[name].places[chosen.mark]
            for name, chosen in plan.items()
            if name in self._seen and name not in certain
            if chosen.dtype.is_float() or (chosen.dtype.is_decimal() and name not in self._like)
        }

    def _earlier_places(self, name: str) -> Places | None:
        habit = self._habits.get(name, {})
        return Places(habit["fewest"], habit["padded"]) if "fewest" in habit else None

    def _guess(self) -> Plan | None:
        try:
            plan = self._decide()
        except InputError:  # A later row may resolve the ambiguity.
            return None
        # Batches that were parsed ahead use the first batch's types, so the plan must keep them.
        return plan if self._first_plain.items() <= _schema(plan).items() else None

    def _while_fitting(self, guess: Plan) -> Iterator[Batch]:
        for batch in chain(self._first, self._survey):
            if self._guess() != guess:
                raise _TypeChangedError
            yield batch
        if self._plan != guess:
            raise _TypeChangedError

    def _batches(self) -> Iterator[Batch]:
        known = {name.casefold(): name for name in self._names}
        for frame in self._cells.batches():
            names = frame.columns
            if self._options.get("header") is False and len(names) == len(self._names):
                names = self._names
            given = set(names)
            batch = {}
            for name, values in zip(names, frame, strict=True):
                existing = known.get(name.casefold(), name)
                name = (
                    name
                    if name in self._like or existing in given or existing in batch
                    else existing
                )
                batch[name] = self._prepare(name, values.alias(""))
            yield batch

    def _prepare(self, name: str, values: pl.Series) -> pl.Series:
        words = self._options.get("null_values")
        if words and (values.dtype.is_numeric() or values.dtype in (pl.Date, pl.Datetime)):
            missing = leniently(pl.Series(words), values.dtype).drop_nulls().implode()
            values = values.set(values.is_in(missing).fill_null(False), None)
        if values.dtype != pl.String:
            asked = self._requested_type(name)
            if asked is None or values.dtype == asked:
                return values
            if name not in self._schema and name in self._like and not has_text_form(values.dtype):
                return values  # The table checks for itself whether they fit.
            self._via_text.add(name)
            return _retype(name, values, asked)
        if self._options.get("trim"):
            values = values.str.strip_chars()
        if words:
            values = values.set(values.str.strip_chars().is_in(words).fill_null(False), None)
        if name in self._schema and self._schema[name].is_numeric():
            values = without_accounting_marks(values)
        return values

    def _observe(self, batch: Batch) -> Batch:
        def observe(name: str) -> None:
            values = batch[name]
            if values.null_count() < len(values):
                self._filled.add(name)
            if self._dtypes[name] == pl.String and (wanted := self._target_type(name)) != pl.String:
                is_number = name in self._schema and self._schema[name].is_numeric()
                if is_number and values.dtype == pl.String and values.str.contains("%").any():
                    self._seen[name].has_percents, values = True, without_percent(values)
                self._seen[name].observe(values)
                plain = self._seen[name].plain_type
                as_written = not self._options.keys() & {"null_values", "decimal_comma"}
                as_written &= not self._habits.get(name, {}).get("decimal_comma")
                self._cells.places[name] = self._seen[name].places["."]
                self._cells.plain[name] = plain if as_written and wanted in (None, plain) else None

        for name, values in batch.items():
            self._dtypes.setdefault(name, values.dtype)
        _map_columns(observe, batch, rows=_height(batch))
        return batch

    def _requested_type(self, name: str) -> pl.DataType | None:
        """The type that the caller wants for a column, if any."""
        for types in self._schema, self._like:
            if name in types:
                return types[name]
        return None if self._options.get("infer_types", True) else pl.String()

    def _target_type(self, name: str) -> pl.DataType | None:
        return self._requested_type(name) or self._types.get(name)

    def _decide(self) -> Plan:
        for name in self._options.get("schema", {}).keys() - self._dtypes.keys():
            raise not_found("column", name, self._dtypes, where="the data, for schema")
        spelled = {*self._via_text, *self._cells.numbers}
        written = [self._seen[name] for name in self._seen.keys() - spelled - self._cells.strings]
        cells = self._cells
        of_people = Context(
            self._options, written, cells.point_is_usual, cells.is_mixed, day_zero=cells.day_zero
        )
        of_programs = Context({}, (), True, has_numbers=True, day_zero=cells.day_zero)
        plan = {}
        for name, dtype in self._dtypes.items():
            if name in self._cells.optional and name not in self._filled and name not in self._like:
                continue
            context = of_programs if name in spelled else of_people
            if dtype != pl.String:
                plan[name] = ColumnType(dtype)
            elif (wanted := self._target_type(name)) is not None:
                plan[name] = self._declared_type(name, wanted, context)
            else:
                only_dates = name in self._cells.strings
                plan[name] = infer_type(name, self._seen[name], context, only_dates=only_dates)
        return plan

    def _declared_type(self, name: str, dtype: pl.DataType, context: Context) -> ColumnType:
        """Follow the column's habits, unless the options or the values say otherwise."""
        seen, inherited = self._seen[name], name not in self._schema
        usual: Any = {
            option: value
            for option, value in self._habits.get(name, {}).items()
            if option in ("decimal_comma", "day_first")
            and getattr(context, option) in (None, value)
        }
        if usual and not context.has_numbers:
            with suppress(InputError):
                habitual = replace(context, options=usual | context.options)
                return declared_type(name, dtype, seen, habitual, inherited=inherited)
        return declared_type(name, dtype, seen, context, inherited=inherited)

    def _convert(self, batches: Iterable[Batch], plan: Plan) -> Iterator[pl.DataFrame]:
        row = 0

        def column(name: str) -> pl.Series:
            if name not in batch:
                return pl.Series(dtype=plan[name].dtype).clear(_height(batch))
            if batch[name].dtype != pl.String:
                return batch[name]
            return convert(name, batch[name], plan[name], self._seen[name], row=row)

        for batch in batches:
            yield pl.DataFrame(_map_columns(column, plan, rows=_height(batch)))
            row += _height(batch)

    def _zero_remarks(self, name: str) -> Iterator[str]:
        """Earlier rows have lost their spelling, so twins among them can only be suspected."""
        places = self._places({name: self._plan[name]}).get(name)
        if not places or name not in self._like or self._seen[name].twins:
            return
        if places.may_twin(self._earlier_places(name) or Places(fewest=1)):
            yield (
                "earlier rows may differ from these in trailing zeros, and values such as 1.1 and "
                "1.10 are one number. If they are codes, load the table again (schema: String)"
            )

    def _text_remarks(self, name: str, chosen: ColumnType) -> Iterator[str]:
        values = self._first[0].get(name) if self._first else None
        if values is None or chosen.dtype != pl.String or chosen.remarks:
            return
        if self._target_type(name) is not None:
            return
        words = values.filter(values.is_in(["NA", "N/A", "n/a", "NULL", "null", "\\N", "#N/A"]))
        if len(words) and "null_values" not in self._options:
            yield f'"{words[0]}" kept as text (null_values)'
        if "trim" not in self._options and values.str.contains(r"^\s|\s$").any():
            yield "spaces around text kept (trim)"


def as_text(values: pl.Series) -> pl.Series:
    """Numbers, dates and the like as text that reads back the same; other values as they are."""
    return values.cast(pl.String) if has_text_form(values.dtype) else values


def has_text_form(dtype: pl.DataType) -> bool:
    """Whether values of this type can be cast to text and read back."""
    return not (dtype.is_nested() or dtype in (pl.Duration, pl.Binary))


def _null_as_text(dtype: Any) -> Any:
    if isinstance(dtype, pl.List):
        return pl.List(_null_as_text(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({name: _null_as_text(inner) for name, inner in dtype.to_schema().items()})
    return pl.String() if dtype == pl.Null else dtype


def _retype(name: str, values: pl.Series, wanted: pl.DataType) -> pl.Series:
    """Start converting typed values. Text is used where possible, since that catches any loss."""
    text = as_text(values)
    try:
        return text if text.dtype == pl.String else values.cast(wanted)
    except pl.exceptions.PolarsError:
        if values.dtype == pl.Duration and wanted == pl.String:
            return values.dt.to_string("iso")
        raise InputError(f'Column "{name}" is {values.dtype}, and cannot be {wanted}.') from None


def _map_columns(work: Callable[[str], T], names: Iterable[str], *, rows: int) -> dict[str, T]:
    if rows < _PARALLEL_ROWS:
        return {name: work(name) for name in names}
    return dict(zip(names, _pool(os.getpid()).map(work, names), strict=True))


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One pool per process. It is reused because Polars compiles a regex once per thread."""
    return ThreadPoolExecutor(pl.thread_pool_size(), thread_name_prefix="injectlab-typing")


def _height(batch: Batch) -> int:
    return len(next(iter(batch.values()), ()))


def _schema(plan: Plan) -> pl.Schema:
    return pl.Schema({name: chosen.dtype for name, chosen in plan.items()})
