"""Which names are allowed, and when two are the same."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from injectlab.errors import AccessError, InputError, RefusedError

_FOLDER_NAME = re.compile(r"\w[\w.-]{0,59}")
_OWNER = re.compile(r"(?!\.)[\w.@+%~-]{1,100}", re.ASCII)
_ITEM_NAME = re.compile(r"(?![. ])[^/\\\x00-\x1f\x7f\ud800-\udfff]{1,200}(?<! )")
_HUB_NAME = re.compile(r"([\w.@+%~-]+/)?\w[^\s/\x00\ud800-\udfff]*")
_MAX_FILE_NAME_BYTES = 255
_NOT_OPEN = ", and is not open to you."
_UNNAMED = "another user"

SEPARATOR = "="
"""Stands for the slash of `alice/hw1` in a file name. No user's or package's name has one."""


def fold(name: str) -> str:
    """The form in which names are compared and become folders, on any file system alike."""
    return unicodedata.normalize("NFC", name.casefold())


def check_folder_name(kind: str, name: str) -> str:
    """Return the name of a project, a script or the like, or refuse it."""
    if not (isinstance(name, str) and _FOLDER_NAME.fullmatch(name)):
        raise InputError(
            f"{name!r} cannot name a {kind}. Use up to 60 letters, digits and underscores, with "
            "dots or hyphens only after the first."
        )
    return name


def check_package_name(name: str) -> str:
    """Return a package's name, `hw1` or `alice/hw1`, or refuse it."""
    owner = package_owner(name) if isinstance(name, str) else None
    if isinstance(name, str) and "*" in name:
        raise InputError(
            f"{name!r} is a pattern, and cannot name a package. %packages {name} lists the names "
            "that match it. Use them one at a time."
        )
    if owner is not None and not _OWNER.fullmatch(owner):
        raise InputError(f"{name!r} cannot name a package. Write it as name or as owner/name.")
    check_folder_name("package", name.removeprefix(f"{owner}/") if owner else name)
    return name


def may_take(name: str, user: str) -> bool:
    """Whether a user may publish under a name that is free. Only `alice` may take `alice/hw1`."""
    return package_owner(name) in (None, user)


def check_own_package_name(name: str, user: str) -> None:
    """Refuse a name that a project of `user` cannot publish under."""
    if not may_take(check_package_name(name), user):
        raise RefusedError(
            f'The package name "{name}" is reserved for the projects of {package_owner(name)}. Use '
            f'"{user}/{name.partition("/")[2]}".'
        )


def is_hub_name(name: str) -> bool:
    """Whether a hub could hold a package or a script of this name."""
    is_good = _HUB_NAME.fullmatch(name) and not name.startswith(".")
    return bool(is_good) and len(fold(name).encode()) <= _MAX_FILE_NAME_BYTES


def not_open(package: str, owner: str | None) -> AccessError:
    """The error for a reader who is not in a package's audience. They may not know its owner."""
    return AccessError(
        f'Package "{package}" belongs to {owner or _UNNAMED}{_NOT_OPEN} '
        f"Ask {owner or 'its owner'} to share it with you."
    )


def name_taken(kind: str, name: str, owner: str | None) -> AccessError:
    """The error for publishing under the name of another user's package or script."""
    whose = f'{kind.capitalize()} "{name}" belongs to {owner or _UNNAMED}'
    return _choose_another(whose, kind == "package")


@contextmanager
def as_publisher() -> Iterator[None]:
    """A hub takes whoever it refuses for a reader. In this block, advise a publisher instead."""
    try:
        yield
    except AccessError as error:
        whose, is_closed, _ = str(error).partition(_NOT_OPEN)
        if not is_closed:
            raise
        raise _choose_another(whose, is_package=True) from None


def _choose_another(whose: str, is_package: bool) -> AccessError:
    hint = " Names of the form YOU/name are yours alone." if is_package else ""
    return AccessError(f"{whose}. To publish your own, choose another name.{hint}")


def package_owner(name: str) -> str | None:
    """The user for whom a package name is reserved: `alice` for `alice/hw1`."""
    owner, slash, _ = name.partition("/")
    return owner if slash else None


def fold_package(name: str) -> str:
    """Like `fold`, for a package's name. Letter case tells two users apart."""
    owner, slash, short = name.rpartition("/")
    return owner + slash + fold(short)


def as_file_name(package: str) -> str:
    return package.replace("/", SEPARATOR)


def package_in(folder: str) -> str:
    """The package that a hub's folder is for: `alice/hw1` for `alice=hw1` or `alice=hw1=2`."""
    return "/".join(folder.split(SEPARATOR)[:2])


def split_version(ref: str) -> tuple[str, str | None]:
    """Split `name@3` into its name and its version, unchecked. An owner's name may have an @."""
    owner, slash, rest = ref.rpartition("/")
    short, at, number = rest.partition("@")
    return owner + slash + short, number if at else None


def check_new_name(kind: str, name: str, taken: Iterable[str], *, has_owner: bool = False) -> None:
    """Refuse an item's name if it is unusable, or differs only in case from one that is `taken`."""
    short = name.rpartition("/")[2] if has_owner else name
    if not (isinstance(name, str) and _ITEM_NAME.fullmatch(short)):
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
