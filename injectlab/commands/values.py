"""From the text or JSON that a front end was given to the value that a parameter takes."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any, get_args, get_origin

import msgspec

from injectlab.commands.registry import Parameter
from injectlab.commands.tokenize import Word
from injectlab.validation import DURATION_UNITS, TYPE_NAMES, parse_duration, wrong_type

_TYPE_NAMES = {
    **TYPE_NAMES,
    os.PathLike: "text",
    list: "a list",
    dict: "name=value pairs",
    Mapping: "name=value pairs",
    date: "a date such as 2026-03-31",
    datetime: "a time such as 2026-03-31T12:00:00Z",
}


def as_typed(value: object) -> str:
    """A value as a user would type it: a week is `7d`, not `7 days, 0:00:00`."""
    if not isinstance(value, timedelta):
        return str(value)
    for unit in "dhm":
        number, rest = divmod(value, timedelta(**{DURATION_UNITS[unit]: 1}))
        if not rest:
            return f"{number}{unit}"
    return f"{value.total_seconds():g}s"


def from_json(parameter: Parameter, value: Any) -> Any:
    """Convert a JSON value to the parameter's type. Text may spell a number or a date."""
    if value is None and parameter.default is None:
        return None
    if parameter.choices and value in parameter.choices:
        return value
    for kind in sorted(parameter.types, key=lambda kind: kind is not type(value)):
        with suppress(ValueError, TypeError, OverflowError):
            return _as(kind, value)
    raise wrong_type(parameter.name, value, parameter.types, _TYPE_NAMES)


def from_words(
    parameter: Parameter, words: Sequence[Word], variables: Mapping[str, Any] | None = None
) -> Any:
    """Read the words that follow an option. Commas outside quotes also separate a list's items."""
    first = words[0].text
    is_list, is_mapping = parameter.takes(Sequence), parameter.takes(Mapping)
    if (is_list or is_mapping) and len(words) == 1 and first.startswith(("[", "{")):
        with suppress(msgspec.DecodeError):
            return from_json(parameter, msgspec.json.decode(first))
    items = [item for word in words for item in _items(word)]
    texts = [item.text for item in items]
    if is_mapping and items and all("=" in text for text in texts):
        return from_json(parameter, dict(_entry(parameter, i, variables or {}) for i in items))
    if is_list and not (str in parameter.types and texts == [first] and first):
        return from_json(parameter, texts)
    return from_json(parameter, first)


def untyped(word: Word, variables: Mapping[str, Any]) -> Any:
    """Read a value that has no declared type: as a variable, else as JSON, else as text."""
    if word.raw in variables:
        return variables[word.raw]
    if word.plain or not word.is_quoted:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode({"True": "true", "False": "false"}.get(word.raw, word.raw))
    return word.text


def _items(word: Word) -> list[Word]:
    if word.plain and word.is_quoted:  # A shell has taken its quotes off.
        return [word]
    return [item for item in word.split(",") if item.raw]


def _entry(parameter: Parameter, item: Word, variables: Mapping[str, Any]) -> tuple[str, Any]:
    """A `key=value` of a mapping. The value is text, unless the mapping may hold more."""
    if len(pair := item.split("=", 1)) == 1:  # It is quoted as a whole.
        pair = [Word(part, plain=True) for part in item.text.split("=", 1)]
    key, value = pair
    if any(get_args(kind)[1:] == (Any,) for kind in parameter.types):
        return key.text, untyped(value, variables)
    is_json = value.plain and value.raw.startswith("{")
    return key.text, untyped(value, {}) if is_json else value.text


def _as(kind: Any, value: Any) -> Any:
    origin = get_origin(kind)
    if kind is timedelta:
        if (duration := parse_duration(str(value))) is not None:
            return duration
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
