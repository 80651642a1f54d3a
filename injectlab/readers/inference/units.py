"""Recognising a unit of measurement, as it stands in a row under a header."""

import re

_METRIC = "[kcdmµμunhMGT]?(?:m|g|s|l|L|Pa|W|Wh|V|A|J|N|Hz|B|bar|mol|cal)"
_OTHER = (
    "t|h|d|K|°[CF]?|(?i:min|sec|hrs?|yrs?|(?:second|minute|hour|day|week|month|year|unit|piece)s?"
    "|pcs|count|percent|deg(?:rees)?(?: ?[CF])?|ppm|ppb|rpm|psi|mph|lbs?|oz|ft|in|mi|ha|gal"
    "|usd|eur|gbp|chf|jpy|cny|inr|cad|aud)|[%‰$€£¥₹]"
)
_ONE = rf"(?:{_METRIC}|{_OTHER})(?:[²³]|\^?-?[23]|\^?-1)?"
_UNIT = rf"{_ONE}(?:[/·* ]{_ONE}){{0,3}}"
_DATE_FORMAT = "(?i:(?:yy|yyyy|mm|dd|hh|ss)[-/.: ]?){2,6}"


def is_unit(text: str) -> bool:
    """Whether a text is a common unit, such as `kg`, `[m/s]` or `EUR`, or a date's format."""
    return re.fullmatch(rf"[(\[]?(?:{_UNIT}|{_DATE_FORMAT})[)\]]?|\[-\]", text) is not None
