"""Stata, SPSS and SAS files, through pyreadstat."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import count as count_from
from pathlib import Path
from typing import Any

import polars as pl

from injectlab.errors import InputError
from injectlab.readers.options import ReadOptions
from injectlab.readers.streams import Spool
from injectlab.wording import quoted

BATCH_CELLS = 2**22

SIGNATURES = {
    "dta": rb"<stata_dta>|[\x68\x69\x6c\x6e-\x73][\x01\x02]\x01\x00",
    "sav": rb"\$FL[23]@\(#\)",
    "por": rb"(?s).{0,500}SPSS ?PORT FILE",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60\xb3\x14\x11\xcf",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
"""How each kind of file starts, by the name of pyreadstat's reader for it."""

PROGRAMS = {"dta": "stata", "sav": "spss", "por": "spss", "sas7bdat": "sas", "xport": "sas"}

_TYPES = {"string": pl.String, "double": pl.Float64, "float": pl.Float32}
_EPOCHS = {
    "stata": datetime(1960, 1, 1),
    "spss": datetime(1582, 10, 14),
    "sas": datetime(1960, 1, 1),
}
_SECOND, _DAY = 10**6, 86_400 * 10**6

# A time is a number with one of these display formats. Each has its unit in microseconds.
# Stata's %tC counts leap seconds, which no Polars type does, so it stays a number.
_TIME_FORMATS: dict[str, list[tuple[str, type[pl.DataType], int]]] = {
    "stata": [(r"%-?t?d.*", pl.Date, _DAY), (r"%-?tc.*", pl.Datetime, 1000)],
    "spss": [
        (r"[AEJS]?DATE|MOYR|QYR|WKYR", pl.Date, _SECOND),
        (r"DATETIME|YMDHMS", pl.Datetime, _SECOND),
        (r"[DM]?TIME", pl.Duration, _SECOND),
    ],
    "sas": [
        (
            r"DATE|(DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQ)[BCDNPS]?|MONYY|YYMON|JULIAN"
            r"|WEEKDAT[EX]|WORDDAT[EX]|NLDATE|([EB]|IS)8601DA",
            pl.Date,
            _DAY,
        ),
        (r"DATETIME|DATEAMPM|DTDATE|MDYAMPM|NLDATM|([EB]|IS)8601D[TN]", pl.Datetime, _SECOND),
        (r"TIME|TIMEAMPM|TOD|HHMM|MMSS|([EB]|IS)8601TM", pl.Duration, _SECOND),
    ],
}
_STATA_PERIODS = {
    "w": "weeks (52 a year)",
    "m": "months",
    "q": "quarters",
    "h": "half-years",
    "C": "milliseconds (with leap seconds)",
}


def reader_for(start: bytes) -> str | None:
    """The key in `SIGNATURES` of a file that starts with these bytes, if any."""
    return next((name for name, pattern in SIGNATURES.items() if re.match(pattern, start)), None)


class StatisticsFile:
    """One file. A variable with value labels keeps its codes, and gets a column of labels."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        try:
            import pyreadstat
        except ImportError:
            raise InputError(
                'This format needs pyreadstat. Install it: pip install "injectlab[stats]"'
            ) from None
        with path.open("rb") as file:
            reader = reader_for(file.read(1024))
        if reader is None:
            raise InputError("It is not a Stata, SPSS or SAS file. If it is compressed, unpack it.")
        self.program = PROGRAMS[reader]
        settings: dict[str, Any] = {"disable_datetime_conversion": True, "output_format": "dict"}
        if reader in ("dta", "sav", "sas7bdat"):
            settings["user_missing"] = True
        if reader != "por":
            settings["encoding"] = options.get("encoding")
        self._read = partial(_call, getattr(pyreadstat, f"read_{reader}"), str(path), **settings)
        self.meta = self._read(metadataonly=True)[1]
        labels = dict(self.meta.value_labels)
        if self.program == "sas" and (catalog := _catalog(path)):
            _, found = _call(pyreadstat.read_sas7bcat, str(catalog), output_format="dict")
            labels |= found.value_labels
        formats = self.meta.variable_to_label
        self.labels = {name: labels[key] for name, key in formats.items() if labels.get(key)}

    @property
    def descriptions(self) -> dict[str, str]:
        """The variable labels."""
        return {name: text for name, text in self.meta.column_names_to_labels.items() if text}

    def frame(self, notes: list[str], spool: Spool) -> pl.LazyFrame:
        coded: set[str] = set()
        for batch, tags in self._batches():
            columns = [self._columns(name, batch[name], tags.get(name, ())) for name in batch]
            spool.add(pl.DataFrame([each for pair in columns for each in pair]))
            coded.update(values.name for values, labels in columns if labels.count())
        frame = spool.frame()
        unused = [name for name in self.meta.column_names if name not in {*coded, *self.labels}]
        frame = frame.drop(map(self._label_name, unused))
        if labelled := [name for name in self.meta.column_names if name not in unused]:
            notes.append(
                f"Value labels and the codes of missing values are in "
                f"{quoted(map(self._label_name, labelled), most=3)}."
            )
        formats = self.meta.original_variable_types if self.program == "stata" else {}
        for name, shown in formats.items():
            if found := re.match(f"%-?t([{''.join(_STATA_PERIODS)}])", shown or ""):
                unit = _STATA_PERIODS[found[1]]
                notes.append(f'"{name}": kept as numbers, which count {unit} from 0 in 1960.')
        return self._with_times(frame)

    def _batches(self) -> Iterator[tuple[dict[str, Any], dict[str, list[str]]]]:
        """Columns of values, and the letters among their numbers: Stata's .a or SAS's .A."""
        rows = max(1, BATCH_CELLS // max(1, self.meta.number_columns))
        for offset in count_from(0, rows):
            batch, meta = self._read(row_offset=offset, row_limit=rows)
            yield batch, meta.missing_user_values
            is_short = len(next(iter(batch.values()), ())) < rows
            if is_short or offset + rows == self.meta.number_rows:
                return

    def _columns(
        self, name: str, values: list[Any], tags: Iterable[str]
    ) -> tuple[pl.Series, pl.Series]:
        """A variable's values, and for each its label or the code of a missing value."""
        dtype = _TYPES.get(self.meta.readstat_variable_types[name], pl.Int64)
        labels, ranges = self.labels.get(name, {}), self.meta.missing_ranges.get(name, ())
        missing: dict[Any, str] = {tag: f".{tag}" for tag in tags}
        for each in ranges:
            inside = (v for v in set(values) - {None} if each["lo"] <= v <= each["hi"])
            missing |= {value: str(value).removesuffix(".0") for value in inside}
        if texts := missing | labels:
            shown = pl.Series(self._label_name(name), list(map(texts.get, values)), pl.String)
        else:
            shown = pl.Series(self._label_name(name), dtype=pl.String).clear(len(values))
        present = [None if value in missing else value for value in values] if missing else values
        return pl.Series(name, present, dtype), shown

    def _label_name(self, name: str) -> str:
        name += "_label"
        while name in self.meta.column_names_to_labels:
            name += "_"
        return name

    def _with_times(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        for name, shown in self.meta.original_variable_types.items():
            stem = (shown or "") if self.program == "stata" else (shown or "").rstrip("0123456789.")
            for pattern, dtype, unit in _TIME_FORMATS[self.program]:
                if re.fullmatch(pattern, stem if self.program != "sas" else stem.upper()):
                    frame = frame.with_columns(self._as_time(frame, name, dtype, unit))
        return frame

    def _as_time(self, frame: pl.LazyFrame, name: str, dtype: object, unit: int) -> pl.Expr:
        number = pl.col(name).cast(pl.Float64)
        # The whole part and the fraction are scaled apart, as a float cannot hold the product.
        whole = number.floor().cast(pl.Int128) * unit
        micros = (whole + ((number - number.floor()) * unit).round().cast(pl.Int64)).cast(pl.Int64)
        if dtype == pl.Duration:
            return micros.cast(pl.Duration("us"))
        timestamp = (micros.cast(pl.Duration("us")) + _EPOCHS[self.program]).alias(name)
        is_date = dtype == pl.Date and frame.select((micros % _DAY == 0).all()).collect().item()
        return timestamp.dt.date() if is_date else timestamp


def _catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a catalog beside the data."""
    places = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next(filter(Path.is_file, places), None)


def _call(read: Callable[..., Any], path: str, **settings: Any) -> Any:
    from pyreadstat import PyreadstatError, ReadstatError

    try:
        return read(path, **settings)
    except (PyreadstatError, ReadstatError) as error:
        raise InputError(
            f"{str(error).rstrip('.')}. It may be damaged, or need the option encoding."
        ) from error
