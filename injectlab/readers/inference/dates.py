"""Dates and times as people spell them, parsed a column at a time.

Understood, in any mixture: `2024-01-31`, `31/01/2024`, `1/31/24`, `31.01.2024`, `31 Jan 2024`,
`Wednesday, January 31st, 2024`, `31JAN2024` and `20240131`, each with or without a time such as
`14:05`, `2:05:09 PM` or `T14:05:09.250+01:00`. Month names are English.
"""

from collections.abc import Callable

import polars as pl

CENTURY_PIVOT = 69  # As in POSIX, a two-digit year lies between 1969 and 2068.

_MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTHS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, 9)
}
_FILLER = r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|the|of|at)\b"
_PART, _GAP = r"([0-9]{1,4}|[a-z]{3,9})", r"[-/.,\s]+"
_DAY = rf"^[.,\s]*{_PART}{_GAP}{_PART}{_GAP}{_PART}[.,\s]*$"
_CLOCK = (
    r"(?<hour>[0-9]{1,2})(?::(?<minute>[0-9]{2})(?::(?<second>[0-9]{2})"
    r"(?:[.,](?<fraction>[0-9]{1,9}))?)?)?\s*(?:(?<half>[ap])\.?m\.?)?\s*(?<utc>z|utc|gmt)?"
    r"(?:(?<sign>[+-])(?<zone_hour>[01][0-9])(?::?(?<zone_minute>[0-5][0-9]))?)?"
)
_CLOCK_IN_TEXT = (
    r"(?i)[t\s:][0-9]{1,2}(?::[0-9]{2}[0-9:]*(?:[.,][0-9]+)?(?:\s*[ap]\.?m\.?)?|\s*[ap]\.?m\.?)"
    r"(?:\s*(?:z|utc|gmt))?(?:\s*[+-][0-9:]+)?"
)
_COMPACT_DATETIME = r"^([0-9]{8})T?([0-9]{2})([0-9]{2})([0-9]{2})(Z?)$"


def readings(text: pl.Series) -> pl.DataFrame:
    """Every way to read each text as a date; one row for each, whatever the other rows hold.

    Returns:
        `day_first` and `month_first`: the date under each order, null where there is none. They
        are equal where the spelling leaves no doubt. `time`: the time of day as written, or null.
        `offset`: the zone's distance from UTC, or null. `short_year`: the century was assumed.
    """
    text = text.alias("text")
    repeats = 2 * text.head(10_000).n_unique() < min(len(text), 10_000)
    return _once_each(text, _readings) if repeats else _readings(text)


def chosen_date(day_first: bool | None) -> pl.Expr:
    """The date of each row of `readings`. With no order given, null where the orders disagree."""
    if day_first is None:
        return pl.when(~is_ambiguous()).then(pl.coalesce("day_first", "month_first"))
    return pl.col("day_first" if day_first else "month_first")


def is_ambiguous() -> pl.Expr:
    """Whether a row of `readings` is two different dates, as 03/04/2024 is."""
    return (pl.col("day_first") != pl.col("month_first")).fill_null(False)


def clocks(text: pl.Series) -> pl.DataFrame:
    """The `time` and `offset` of texts such as `2:05 PM`; a null time where unreadable."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    hour, minute, second, half = number("hour"), number("minute"), number("second"), pl.col("half")
    sound = (
        pl.when(half.is_null())
        .then((hour < 24) & pl.col("minute").is_not_null())
        .otherwise(hour.is_between(1, 12))
    ) & (pl.max_horizontal(minute, second) < 60)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    fraction = pl.col("fraction").str.pad_end(9, "0").cast(pl.Int64).fill_null(0)
    nanoseconds = ((hour * 60 + minute) * 60 + second) * 10**9 + fraction
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    offset = pl.duration(minutes=sign * (number("zone_hour") * 60 + number("zone_minute")))
    fields = text.alias("text").str.to_lowercase().str.extract_groups(f"^{_CLOCK}$").struct.unnest()
    return fields.select(
        time=pl.when(sound).then(nanoseconds).cast(pl.Time),
        offset=pl.when(pl.coalesce("utc", "sign").is_not_null()).then(offset),
    )


def _readings(text: pl.Series) -> pl.DataFrame:
    text = text.str.strip_chars()
    if text.str.contains(_COMPACT_DATETIME).any():
        text = text.str.replace(_COMPACT_DATETIME, "$1 $2:$3:$4$5")
    clock = text.str.extract(_CLOCK_IN_TEXT, 0)
    if clock.null_count() < len(clock):
        text = text.str.replace(_CLOCK_IN_TEXT, " ")
    # Days and clocks repeat even where datetimes do not, so they are parsed apart, each once.
    parts = _once_each(text, _days).hstack(_once_each(clock.str.slice(1), clocks))
    sound = pl.col("time").is_not_null() | clock.is_null()
    return parts.with_columns(pl.when(sound).then(pl.col("day_first", "month_first")))


def _once_each(text: pl.Series, parse: Callable[[pl.Series], pl.DataFrame]) -> pl.DataFrame:
    distinct = text.drop_nulls().unique()
    return parse(distinct)[text.cast(pl.Enum(distinct)).to_physical()]


def _days(text: pl.Series) -> pl.DataFrame:
    spaced = (
        text.str.to_lowercase()
        .str.replace(r"([0-9])(?:st|nd|rd|th)\b", "$1")
        .str.replace_all(_FILLER, "")
        .str.replace(r"^([0-9]{1,2})([a-z]{3,9})([0-9]{2,4})\b", "$1 $2 $3")
        .str.replace(r"^((?:19|20)[0-9]{2})(0[1-9]|1[0-2])([0-9]{2})\b", "$1 $2 $3")
        .str.replace(r"^([0-9]{2})([0-9]{2})((?:19|20)[0-9]{2})\b", "$1 $2 $3")
    )
    one, two, three = pl.col("1"), pl.col("2"), pl.col("3")
    year_leads = one.str.contains("^[0-9]{4}$")
    named = [part.str.contains("^[a-z]") for part in (one, two, three)]
    parts = (
        spaced.str.extract_groups(_DAY)
        .struct.unnest()
        .select(
            year=pl.when(year_leads).then(one).otherwise(three),
            left=pl.when(year_leads).then(two).otherwise(one),
            right=pl.when(year_leads).then(three).otherwise(two),
            may_lead_with_day=~year_leads | named[2],
            may_lead_with_month=~pl.when(year_leads).then(named[2]).otherwise(named[1]),
            is_certain=year_leads | pl.any_horizontal(named),
        )
    )
    day_leads = pl.when("may_lead_with_day").then(_date(month="right", day="left"))
    month_leads = pl.when("may_lead_with_month").then(_date(month="left", day="right"))
    only = pl.when("is_certain").then(pl.coalesce(day_leads, month_leads))
    return parts.select(
        day_first=only.otherwise(day_leads),
        month_first=only.otherwise(month_leads),
        short_year=pl.col("year").str.len_bytes() == 2,
    )


def _date(*, month: str, day: str) -> pl.Expr:
    year, digits = pl.col("year").cast(pl.Int32, strict=False), pl.col("year").str.len_bytes()
    century = pl.when(year < CENTURY_PIVOT).then(2000).otherwise(1900)
    full_year = pl.when(digits == 4).then(pl.col("year")).when(digits == 2).then(century + year)
    month_number = pl.col(month).replace({name: str(number) for name, number in _MONTHS.items()})
    iso = pl.concat_str(full_year, month_number, pl.col(day), separator="-")
    return iso.str.to_date("%Y-%m-%d", strict=False, cache=False)
