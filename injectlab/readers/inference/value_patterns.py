"""Which spellings occur in a column of text, gathered batch by batch."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, lru_cache

import polars as pl

from injectlab.readers.inference import dates
from injectlab.readers.inference.trailing_zeros import Places, Twins


class Kind(Enum):
    """A way of writing a value, or a trait of one."""

    BLANK = auto()
    MISSING = auto()
    PADDED = auto()
    TEXT = auto()
    BOOLEAN = auto()
    TIME = auto()

    INTEGER = auto()  # 1234
    CODE = auto()  # 02134, +4915112345678
    GROUPED = auto()  # 1'234
    SPACED = auto()  # 612 345 678, which may be a telephone number
    ONE_POINT = auto()  # 1.234
    ONE_COMMA = auto()  # 1,234
    POINTS = auto()  # 1.234.567
    COMMAS = auto()  # 1,234,567
    POINT = auto()  # 1234.5
    GROUPED_POINT = auto()  # 1,234.5
    COMMA = auto()  # 1234,5 and 1.234,5
    EXPONENT = auto()  # 1.5e3, 1e-3
    COMMA_EXPONENT = auto()  # 1,5E+03
    BARE_EXPONENT = auto()  # 12E3, which may be a part number
    NOT_FINITE = auto()
    PRECISE = auto()  # More digits than a float holds.
    HUGE = auto()  # More than Int64 holds.

    ISO_DATE = auto()
    ISO_DATETIME = auto()
    ISO_T_DATETIME = auto()
    ISO_ZONED = auto()
    DATE = auto()  # Any other spelling; the kinds below are its traits.
    DAY_FIRST = auto()
    MONTH_FIRST = auto()
    EITHER_FIRST = auto()
    SHORT_YEAR = auto()
    TIMED = auto()
    ZONED = auto()
    ZONELESS = auto()
    NANOSECONDS = auto()


MAX_DIGITS = 38
GROUP_MARKS = "'\u2019\u00a0\u202f\u2009"
_SIGN, _WHOLE, _LEAD = "[-+\u2212]?", "(?:0|[1-9][0-9]*)", "[1-9][0-9]{0,2}"
_LAKHS = "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
_DAY, _CLOCK = "[0-9]{4}-[0-9]{2}-[0-9]{2}", r"[0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,6})?"


def _groups(marks: str) -> str:
    return f"{_LEAD}(?:[{marks}][0-9]{{3}})+"


# A value is of the first kind that it matches. A pattern may also match values of an earlier kind
# that tell nothing more, as 1.234 tells nothing in a column that holds 1.5.
PATTERNS = {
    Kind.BLANK: "",
    Kind.MISSING: r"(?i:n/?a|n\.a\.|null|none|#n/a|#(?:div/0|value|ref|num|null)!|#name\?)"
    r"|\\N|<NA>|NaT|--?|[?.\u2013\u2014]",
    Kind.BOOLEAN: "(?i:true|false)",
    Kind.CODE: r"-?0[0-9]+(?:[.,][0-9]+)?|\+[0-9]{7,}",
    Kind.INTEGER: rf"[-\u2212]?{_WHOLE}|\+(?:0|[1-9][0-9]{{0,5}})",
    Kind.GROUPED: _SIGN + _groups(GROUP_MARKS),
    Kind.SPACED: "-?" + _groups(" "),
    Kind.ONE_POINT: rf"{_SIGN}{_LEAD}\.[0-9]{{3}}",
    Kind.ONE_COMMA: f"{_SIGN}{_LEAD},[0-9]{{3}}",
    Kind.POINTS: _SIGN + _groups("."),
    Kind.COMMAS: f"{_SIGN}(?:{_groups(',')}|{_LAKHS})",
    Kind.POINT: rf"{_SIGN}{_WHOLE}?\.[0-9]+",
    Kind.GROUPED_POINT: rf"{_SIGN}(?:{_groups(', ' + GROUP_MARKS)}|{_LAKHS})\.[0-9]+",
    Kind.COMMA: f"{_SIGN}(?:{_WHOLE}|{_groups('. ' + GROUP_MARKS)}),[0-9]+",
    Kind.EXPONENT: rf"{_SIGN}(?:{_WHOLE}\.[0-9]+[eE][-+]?|{_WHOLE}[eE][-+])[0-9]{{1,3}}",
    Kind.COMMA_EXPONENT: f"{_SIGN}{_WHOLE},[0-9]+[eE][-+]?[0-9]{{1,3}}",
    Kind.BARE_EXPONENT: f"{_SIGN}{_WHOLE}[eE][0-9]{{1,2}}",
    Kind.NOT_FINITE: "[-+]?(?i:nan|inf|infinity)",
    Kind.TIME: r"(?:[01]?[0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,9})?"
    "|(?:0?[1-9]|1[0-2]):[0-5][0-9](?::[0-5][0-9])? ?(?i:[ap]m)",
    Kind.ISO_DATE: _DAY,
    Kind.ISO_DATETIME: f"{_DAY} {_CLOCK}",
    Kind.ISO_T_DATETIME: f"{_DAY}T{_CLOCK}",
    Kind.ISO_ZONED: f"{_DAY}T{_CLOCK}(?:Z|[-+][0-9]{{2}}:?[0-9]{{2}})",
}
ISO_FORMATS = {
    Kind.ISO_DATE: "%Y-%m-%d",
    Kind.ISO_DATETIME: "%Y-%m-%d %H:%M:%S%.f",
    Kind.ISO_T_DATETIME: "%Y-%m-%dT%H:%M:%S%.f",
    Kind.ISO_ZONED: "%Y-%m-%dT%H:%M:%S%.f%#z",
}
NUMBERS = {kind for kind in Kind if Kind.INTEGER.value <= kind.value <= Kind.HUGE.value}
DATES = {kind for kind in Kind if kind.value >= Kind.ISO_DATE.value}

_LIKE_A_DATE = (
    r"(?:[A-Za-z]+,? +){0,2}(?:[0-9]{1,4}(?:[a-z]{2})?|[A-Za-z]{3,9})[-/., ]+(?:of )?"
    r"(?:[0-9]{1,2}(?:[a-z]{2})?|[A-Za-z]{3,9})[-/., ]+[0-9]{1,4}.{0,35}"
    r"|[0-9]{1,2}[A-Za-z]{3}[0-9]{4}.{0,20}|[0-9]{8}T[0-9]{6}Z?"
)
_PRECISE = r"^[^0-9]?[0-9]{14,}(?:[.,][0-9]+)?$|(?:[^0-9][0-9]{3}){4}|[1-9](?:[^0-9eE]?[0-9]){17,}$"
_FRACTIONS = {
    ".": {Kind.ONE_POINT, Kind.POINT, Kind.GROUPED_POINT},
    ",": {Kind.ONE_COMMA, Kind.COMMA},
}
_SAMPLE_SIZE = 50


@lru_cache(maxsize=4096)
def kind_of(value: str) -> Kind:
    """Classify one stripped value. `DATE` means only that it looks like a date."""
    if found := _any_kind().fullmatch(value):
        return Kind[str(found.lastgroup)]
    return Kind.DATE if len(value) > 5 and re.fullmatch(_LIKE_A_DATE, value) else Kind.TEXT


@cache
def _any_kind() -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{kind.name}>{text})" for kind, text in PATTERNS.items()))


def is_kind(values: pl.Series, *kinds: Kind) -> pl.Series:
    """Which values match the pattern of one of `kinds`."""
    return values.str.contains(f"^(?:{'|'.join(PATTERNS[kind] for kind in kinds)})$")


@dataclass
class Spellings:
    """The kinds of value seen in one column. Observation stops at the first plain text.

    Attributes:
        examples: The first value of each kind.
        sample: The first values.
        missing: How many values are words such as `NA`.
        scale: The most digits after a decimal mark.
        whole_digits: The most digits before it, among precise values.
        has_far_dates: Whether a date lies beyond the years that nanoseconds can count.
        places: The places that follow a point, and those that follow a comma.
        twins: Two values such as 1.1 and 1.10. The table sets it, as that takes a second pass.
        has_percents: Whether a percent sign was set aside.
    """

    words_mean_missing: bool = True
    examples: dict[Kind, str] = field(default_factory=dict)
    sample: list[str] = field(default_factory=list)
    missing: int = 0
    scale: int = 0
    whole_digits: int = 0
    has_far_dates: bool = False
    places: dict[str, Places] = field(default_factory=lambda: dict.fromkeys(".,", Places()))
    twins: Twins | None = None
    has_percents: bool = False
    _last: pl.Series | None = None  # The distinct values of the last batch.
    _repeats: bool = True  # Values repeat so often that it pays to look at each only once.

    @property
    def plain_type(self) -> pl.DataType | None:
        """Int64, Float64 or Date, if every value so far has been like 12, 1.5 or 2024-01-31."""
        kinds = self.examples.keys() - {Kind.BLANK}
        if kinds == {Kind.ISO_DATE}:
            return pl.Date()
        if kinds == {Kind.INTEGER}:
            return pl.Int64()
        return pl.Float64() if kinds - {Kind.INTEGER, Kind.ONE_POINT} == {Kind.POINT} else None

    def observe(self, text: pl.Series) -> None:
        """Take in one more batch, at about the cost of one pattern for each kind in it.

        A batch that is not text is taken to have been spelled plainly.
        """
        if text.dtype != pl.String:
            while text.dtype.is_float() and self.scale < MAX_DIGITS:
                if (text.round(self.scale) == text).all():
                    return
                self.scale += 1
            return
        if Kind.TEXT in self.examples:
            return
        values = text.drop_nulls()
        self.sample += values.head(_SAMPLE_SIZE - len(self.sample)).to_list()
        if self._repeats and len(values) > _SAMPLE_SIZE:
            values = values.unique(maintain_order=True)
            self._repeats = 8 * len(values) < len(text)
            last, self._last = self._last, values if self._repeats else None
            values = values if last is None else values.filter(~values.is_in(last.implode()))
        rest = values
        while len(rest) and Kind.TEXT not in self.examples:
            if rest[0] != rest[0].strip() and (stripped := rest.str.strip_chars())[0] != rest[0]:
                self.examples.setdefault(Kind.PADDED, rest[0])
                values, rest = values.str.strip_chars(), stripped
            rest = self._without_first_kind(rest)
        if len(values) and Kind.TEXT not in self.examples and NUMBERS & self.examples.keys():
            self._measure(values)
        if Kind.MISSING in self.examples:
            self.missing += int(is_kind(text.str.strip_chars(), Kind.MISSING).sum())

    def _without_first_kind(self, values: pl.Series) -> pl.Series:
        kind = kind_of(values[0])
        if kind is Kind.DATE:
            return self._without_dates(values)
        if kind is Kind.MISSING and not self.words_mean_missing:
            kind = Kind.TEXT
        self.examples.setdefault(kind, values[0])
        if kind is Kind.TEXT:
            return values
        matching = is_kind(values, kind)
        if kind in ISO_FORMATS:
            days = values.filter(matching)
            datetimes = days.str.to_datetime(ISO_FORMATS[kind], strict=False)
            self._example(Kind.TEXT, days, datetimes.is_null())
            self.has_far_dates |= is_far(datetimes)
        if not matching[0]:  # Python and Polars fold the case of a few rare letters differently.
            self.examples[Kind.TEXT] = values[0]
        return values.clear() if matching.all() else values.filter(~matching)

    def _without_dates(self, values: pl.Series) -> pl.Series:
        day, month = pl.col("day_first").is_not_null(), pl.col("month_first").is_not_null()
        traits = {
            Kind.DATE: pl.lit(True),
            Kind.DAY_FIRST: ~month,
            Kind.MONTH_FIRST: ~day,
            Kind.EITHER_FIRST: dates.is_ambiguous(),
            Kind.SHORT_YEAR: pl.col("short_year"),
            Kind.TIMED: pl.col("time").is_not_null(),
            Kind.ZONED: pl.col("offset").is_not_null(),
            Kind.ZONELESS: pl.col("offset").is_null(),
            Kind.NANOSECONDS: pl.col("time").to_physical() % 1000 != 0,
        }
        readings = dates.readings(values)
        self.has_far_dates |= is_far(readings["day_first"]) or is_far(readings["month_first"])
        found = readings.select(
            **{kind.name: trait & (day | month) for kind, trait in traits.items()}
        )
        for kind in traits:
            self._example(kind, values, found[kind.name])
        if not found[Kind.DATE.name][0]:
            self.examples[Kind.TEXT] = values[0]
        return values.filter(~found[Kind.DATE.name])

    def _measure(self, numbers: pl.Series) -> None:
        lengths = numbers.str.len_bytes()  # Much cheaper than a pattern, and rules out most values.
        if marks := [mark for mark, kinds in _FRACTIONS.items() if kinds & self.examples.keys()]:
            long = numbers.filter(lengths > self.scale + 1)
            finer = long.filter(long.str.contains(f"[.,][0-9]{{{self.scale + 1},}}$"))
            self.scale = max(self.scale, _longest(finer.str.extract("[0-9]+$", 0)))
            self.places |= {mark: self.places[mark].including(numbers, mark) for mark in marks}
        long = numbers.filter(lengths >= 14)
        precise = long.filter(long.str.contains(_PRECISE)) if len(long) else long
        if len(precise):
            self.examples.setdefault(Kind.PRECISE, precise[0])
            self.whole_digits = max(self.whole_digits, _longest(precise.str.extract("[0-9]+", 0)))
            digits = precise.str.replace_all("[^-0-9]", "")
            self._example(Kind.HUGE, precise, digits.cast(pl.Int64, strict=False).is_null())

    def _example(self, kind: Kind, values: pl.Series, where: pl.Series) -> None:
        if kind not in self.examples and where.any():
            self.examples[kind] = values.filter(where)[0]


def is_far(datetimes: pl.Series) -> bool:
    """Whether any value lies outside the years that a nanosecond timestamp can hold."""
    return not datetimes.dt.year().is_between(1678, 2261).all()


def _longest(text: pl.Series) -> int:
    longest = text.str.len_bytes().max()
    return longest if isinstance(longest, int) else 0
