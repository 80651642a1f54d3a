"""Which names are allowed, and when two are the same."""

import re
import unicodedata
from collections.abc import Iterable

from injectlab.errors import InputError, RefusedError

_FOLDER_NAME = re.compile(r"\w[\w.-]{0,59}")
_ITEM_NAME = re.compile(r"(?![. ])[^/\\\x00-\x1f\x7f\ud800-\udfff]{1,200}(?<! )")


def fold(name: str) -> str:
    """The form in which names are compared and become folders, on any file system alike."""
    return unicodedata.normalize("NFC", name.casefold())


def check_folder_name(kind: str, name: str) -> str:
    """Return the name of a project or a package, or refuse it."""
    if not (isinstance(name, str) and _FOLDER_NAME.fullmatch(name)):
        raise InputError(
            f"{name!r} cannot name a {kind}. Use up to 60 letters, digits and underscores, with "
            "dots or hyphens only after the first."
        )
    return name


def check_new_name(kind: str, name: str, taken: Iterable[str]) -> None:
    """Refuse an item's name if it is unusable, or differs only in case from one that is `taken`."""
    if not (isinstance(name, str) and _ITEM_NAME.fullmatch(name)):
        raise InputError(
            f"{name!r} cannot name a {kind}. Use up to 200 characters, with no slash, no dot at "
            "the start and no space at either end."
        )
    folded = name.casefold()
    for other in taken:
        if other.casefold() == folded:
            check_same_case(kind, name, other)


def check_same_case(kind: str, name: str, existing: str) -> None:
    if name != existing:
        raise RefusedError(
            f'The {kind} name "{name}" differs only in letter case from "{existing}", which '
            f'exists. Use "{existing}", or another name.'
        )
