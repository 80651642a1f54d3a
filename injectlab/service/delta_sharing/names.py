"""The names that packages and tables have in the protocol, which ignores letter case."""

from collections import Counter
from collections.abc import Iterable

from injectlab.store.realm.names import SEPARATOR, fold
from injectlab.store.records.base import fingerprint

# The protocol forbids slashes and spaces. The clients split SHARE.SCHEMA.TABLE at its dots, and
# Python's puts each part into a URL unquoted. No package has a stand-in in its own name.
_STAND_INS = str.maketrans({"/": SEPARATOR, " ": "_"} | dict.fromkeys(".#?%", "~"))


def spelled(name: str) -> str:
    return name.translate(_STAND_INS)


def shared_names(names: Iterable[str]) -> dict[str, str]:
    """The protocol's name for each of these. Those that it would confuse get a suffix.

    A name that the protocol allows as it is never changes.
    """
    spellings = {name: spelled(name) for name in names}
    uses = Counter(map(fold, spellings.values()))
    return {
        name: new if new == name or uses[fold(new)] == 1 else f"{new}~{fingerprint(name)[:8]}"
        for name, new in spellings.items()
    }


def find_name(wanted: str, shared: dict[str, str]) -> str | None:
    """The name that a client means, among `shared_names`. It may use the name itself, too."""
    if wanted in shared:
        return wanted
    return next((name for name, new in shared.items() if fold(new) == fold(wanted)), None)
