"""From the text or JSON that a front end was given to the value that a parameter takes."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any, get_origin

import msgspec

from injectlab.commands.table import Parameter
from injectlab.errors import InputError
from injectlab.wording import quoted

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    date: "a date such as 2026-03-31",
    datetime: "a time such as 2026-03-31T12:00:00Z",
    timedelta: "a duration such as 7d, 12h or 0",
}


def from_json(parameter: Parameter, value: Any) -> Any:
    """Check a JSON value against the parameter's type. Text may spell a number or a date."""
    if value is None and parameter.default is None:
        return None
    if parameter.choices and value in parameter.choices:
        return value
    for kind in sorted(parameter.types, key=lambda kind: kind is not type(value)):
        with suppress(ValueError, TypeError, OverflowError):
            return _as(kind, value)
    raise InputError(f"{parameter.name} must be {describe(parameter)}, not {value!r:.80}.")


def from_words(parameter: Parameter, words: Sequence[str], *, split: bool = True) -> Any:
    """Read the words that follow an option. Unless they were quoted, commas also `split` a list."""
    first = words[0]
    is_list, is_mapping = parameter.takes(Sequence), parameter.takes(Mapping)
    if (is_list or is_mapping) and len(words) == 1 and first.startswith(("[", "{")):
        with suppress(msgspec.DecodeError):
            return from_json(parameter, msgspec.json.decode(first))
    items = [item for word in words for item in (_commas(word) if split else [word])]
    if is_mapping and items and all("=" in item for item in items):
        return from_json(parameter, dict(item.split("=", 1) for item in items))
    if is_list and not (str in parameter.types and items == [first] and first):
        return from_json(parameter, items)
    return from_json(parameter, first)


def literal(text: str) -> Any:
    """A value whose type nothing declares: what the text is as JSON, or else the text."""
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return text


def describe(parameter: Parameter) -> str:
    """The parameter's type in words."""
    kinds = [_WORDS[kind] for kind in parameter.types if kind in _WORDS]
    kinds += [f"one of {quoted(parameter.choices)}"] if parameter.choices else []
    kinds += ["a list"] if parameter.takes(Sequence) else []
    kinds += ["name=value pairs"] if parameter.takes(Mapping) else []
    return " or ".join(kinds) or "a value that only Python can give"


def _commas(word: str) -> list[str]:
    """Split at commas that are not in brackets, as that of `Decimal(10,2)` is."""
    return [item for item in re.split(r",(?![^(]*\))", word) if item]


def _as(kind: Any, value: Any) -> Any:
    origin = get_origin(kind)
    if kind is timedelta:
        if found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])|0", str(value)):
            return timedelta(**{_UNITS[found[2] or "s"]: float(found[1] or 0)})
        return msgspec.convert(value, kind)  # Strictly, or 7 would be taken for seconds.
    if kind in (Any, object):
        return value
    if origin is os.PathLike:
        kind = str
    elif isinstance(origin, type) and issubclass(origin, Mapping | Sequence):
        # The command itself checks what is inside, where that is more than text.
        try:
            return msgspec.convert(value, kind, strict=False)
        except TypeError:
            return msgspec.convert(value, dict if issubclass(origin, Mapping) else list)
    return msgspec.convert(value, kind, strict=False)
