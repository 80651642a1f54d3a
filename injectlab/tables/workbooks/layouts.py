"""The layouts of sheets of codes and of bands, and which columns each sheet is for."""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import pairwise

import polars as pl
from msgspec.structs import replace

from injectlab.errors import InputError
from injectlab.readers.excel.sheets import Sheet
from injectlab.readers.inference.headers import MAX_TITLE_ROWS, is_measure
from injectlab.readers.inference.typed_table import Cells, TextTable
from injectlab.store.records.base import fingerprint
from injectlab.store.records.workbooks import LabelEntry, Labels, LabelTarget, Method

_HEADINGS = {
    "table": "table|tablename",
    "column": "column|columnname|variable|field",
    "lower": "from|lower(?:bound|limit)?|low|min(?:imum)?|start",
    "upper": "to|upper(?:bound|limit)?|high|max(?:imum)?|end",
    "code": "codes?|key",
    "label": "labels?|decode",
}
_KEYS = {"code", "lower", "upper"}
_LOOSE_LABEL = "band|name|description|meaning|text"
# Words in a longer heading, such as "Min age" or "up to", which count only on a sheet of bands.
_LOOSE_ENDS = {
    "lower": "from|lower|min(?:imum)?|start",
    "upper": "(?:up)?to|upper|max(?:imum)?|end|until|under|below",
}

Row = tuple[int, tuple[str, ...]]


def normalise_name(name: str) -> str:
    """What `Order date`, `order_date` and `OrderDate` have in common."""
    return re.sub(r"[\s_-]", "", name).casefold()


def match_column(target: LabelTarget, table: str, columns: Collection[str]) -> str | None:
    """The one of a table's columns that a sheet means, if any."""
    if target.table and normalise_name(target.table) != normalise_name(table):
        return None
    spellings = [target.column]
    if not target.table and normalise_name(target.column).startswith(f"{normalise_name(table)}."):
        spellings.append(target.column.split(".", table.count(".") + 1)[-1])
    alike = {normalise_name(name): name for name in reversed(list(columns))}
    found = [name for name in spellings if name in columns]
    found += [alike[normalise_name(name)] for name in spellings if normalise_name(name) in alike]
    return found[0] if found else None


class LabelSheet:
    """A sheet as a list of codes or bands. Columns are known by heading, or else by position."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.name = sheet, sheet.name
        rows = [tuple(cell.strip() for cell in row) for row in sheet.rows(sheet.text.height)]
        top = _headed_row(rows)
        top = sheet.header({"header": True}, []).end - 1 if top is None else top
        has_header = not any(map(is_measure, rows[top]))  # A row with figures is none.
        self._rows: list[Row] = [
            (at, row) for at, row in enumerate(rows) if at >= top + has_header and any(row)
        ]
        columns = zip(*rows[top:], strict=True)
        used = [place for place, cells in enumerate(columns) if any(cells)]
        self._places = _places({at: rows[top][at] for at in used}) if has_header else {}
        self._unclaimed = [place for place in used if place not in self._places.values()]
        self._ends = _loose_ends({at: rows[top][at] for at in self._unclaimed if has_header})
        # Two columns stand beside the label, and may be the ends of bands.
        self._is_wide = len(self._unclaimed) + ("label" in self._places) > 2

    @cached_property
    def method(self) -> Method:
        """What the sheet looks like it is for."""
        if self._places.keys() & _KEYS:
            return "decode" if "code" in self._places else "band"
        places = list(self._ends.values()) if len(self._ends) == 2 else self._unclaimed[:2]
        cells = [row[place] for _, row in self._rows for place in places if row[place]]
        return "band" if self._is_wide and all(map(is_measure, cells)) else "decode"

    @property
    def names_columns(self) -> bool:
        """Whether its rows say which column each is for, rather than its name."""
        return "column" in self._places

    @cached_property
    def groups(self) -> dict[LabelTarget, list[Row]]:
        """The rows for each target. An empty `table` or `column` cell repeats the one above."""
        if not self.names_columns:
            return {LabelTarget(None, self.name): self._rows}
        groups: dict[LabelTarget, list[Row]] = {}
        target = LabelTarget(None, self.name)
        for at, row in self._rows:
            table = row[self._places["table"]] if "table" in self._places else None
            target = LabelTarget(
                table or target.table, row[self._places["column"]] or target.column
            )
            groups.setdefault(target, []).append((at, row))
        return groups

    def labels(self, method: Method, target: LabelTarget, notes: list[str]) -> Labels:
        """The entries for a target. One without a label is left out; all may be."""
        *ends, label = self._roles(method)
        entries = []
        for at, row in self.groups[target]:
            cell = self.sheet.address(at, ends[0])
            if row[label] and method == "decode" and not row[ends[0]]:
                raise InputError(f'The label "{row[label]}" has no code in {cell}. Fill it in.')
            entries.append(LabelEntry(cell, row[label], *(row[place] or None for place in ends)))
        if method == "band":
            entries = _normalise_bands(entries, has_upper=len(ends) == 2, notes=notes)
        kept = tuple(entry for entry in entries if entry.label)
        content = sorted((entry.value or "", entry.upper or "", entry.label) for entry in kept)
        return Labels(fingerprint(method, content), method, kept)

    def _roles(self, method: Method) -> list[int]:
        """The places of the code, or of the lower and perhaps the upper end, and of the label."""
        roles = ["code", "label"] if method == "decode" else ["lower", "label"]
        known = self._places if method == "decode" else self._ends | self._places
        has_upper = "upper" in known or (self._is_wide and "lower" not in self._places)
        if method == "band" and has_upper:
            roles.insert(1, "upper")
        unclaimed = (place for place in self._unclaimed if place not in known.values())
        places = [known[role] if role in known else next(unclaimed, -1) for role in roles]
        if -1 in places:
            needed = "code and label" if method == "decode" else "from, to and label"
            raise InputError(
                f'The sheet "{self.name}" needs the columns {needed}. '
                "%starter_workbook writes an example."
            )
        return places


def _headed_row(rows: list[tuple[str, ...]]) -> int | None:
    """The first row that names both the labels and what they are for."""
    found = (_places(dict(enumerate(row))).keys() for row in rows[:MAX_TITLE_ROWS])
    headed = (at for at, roles in enumerate(found) if "label" in roles and roles & _KEYS)
    return next(headed, None)


def _loose_ends(headings: dict[int, str]) -> dict[str, int]:
    return {
        role: at
        for role, words in _LOOSE_ENDS.items()
        for at, heading in reversed(headings.items())
        if re.search(rf"(?i)(?<![a-z])(?:{words})(?![a-z])", heading)
    }


def _places(headings: dict[int, str]) -> dict[str, int]:
    """The place of each role that a heading names."""

    def named(pattern: str) -> list[int]:
        return [
            at for at, heading in headings.items() if re.fullmatch(pattern, normalise_name(heading))
        ]

    places = {role: found[0] for role, pattern in _HEADINGS.items() if (found := named(pattern))}
    if len(headings) < 3:  # Then "field" heads the codes themselves.
        places = {role: at for role, at in places.items() if role not in ("table", "column")}
    # "value" heads the codes, except in a pair such as "id, value".
    is_pair = len(headings) == 2 and not named(f"{_HEADINGS['label']}|{_LOOSE_LABEL}")
    if values := [at for at in named("values?") if not is_pair or at == min(headings)]:
        places.setdefault("code", values[0])
    # A first column headed "name" holds the codes, unless another says that it does.
    loose = [at for at in named(_LOOSE_LABEL) if places.keys() & _KEYS or at != min(headings)]
    return {"label": loose[0], **places} if loose else places


def _normalise_bands(
    entries: list[LabelEntry], *, has_upper: bool, notes: list[str]
) -> list[LabelEntry]:
    """Bands with their ends in one spelling. With no upper ends, each reaches to the next."""
    entries = [entry for entry in entries if entry.label or is_measure(entry.value or "")]
    text = pl.Series("ends", [end for e in entries for end in (e.value, e.upper)], pl.String)
    table = TextTable(Cells(lambda: [text.to_frame()]), {})
    values = table.frame().collect().to_series()
    if values.dtype == pl.String and values.count():
        at = min(text.is_not_null().arg_true(), key=lambda at: is_measure(text[at]))
        raise InputError(
            f'The band in {entries[at // 2].cell} ends at "{text[at]}", which is not surely a '
            "number or a date. Type it as one, or leave the cell empty for no limit."
        )
    notes += table.notes()
    lower, upper = values[::2], values[1::2]
    if not has_upper:
        following = dict(pairwise(lower.unique().sort()))
        upper = pl.Series([following.get(start) for start in lower], dtype=lower.dtype)
    elif upper.dtype == pl.Datetime:  # A day stays one, so that it is included whole.
        is_timed = text[1::2].str.contains(":").fill_null(True)
        upper = upper.cast(pl.String).zip_with(is_timed, upper.dt.date().cast(pl.String))
    ends = zip(entries, lower.cast(pl.String), upper.cast(pl.String), strict=True)
    return [replace(entry, value=start, upper=end) for entry, start, end in ends]
