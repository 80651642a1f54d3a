"""The failures that users are meant to see. Each names the object, the cause and the next step."""

import difflib
from collections.abc import Iterable

from injectlab.passwords import has_password, masked


class InjectlabError(Exception):
    """The root of every expected failure. No password that its message quotes is kept."""

    def __init__(self, *args: object) -> None:
        super().__init__(*(masked(arg) if isinstance(arg, str) else arg for arg in args))

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback."""
        return [f"\x1b[31m{type(self).__name__}\x1b[0m: {self}"]


class NotFoundError(InjectlabError):
    """Nothing has the name that was asked for."""


class InputError(InjectlabError):
    """An argument, a file or a piece of SQL cannot be used as given."""


class RefusedError(InjectlabError):
    """The request is well formed, but would break a rule or someone's work."""


class AccessError(InjectlabError):
    """The caller may not read or change the object."""


class StorageError(InjectlabError):
    """Something stored is damaged, missing or too new, or cannot be written."""


class UnreachableError(InjectlabError):
    """A hub, realm or source does not answer. This never means that it was deleted."""


def refuse_passwords(value: object, what: str) -> None:
    """Call this on a JSON value before it is stored."""
    if has_password(value):
        raise InputError(
            f"There is a password in the {what}, and none is ever stored. Take it out, and set "
            "PGPASSWORD or use ~/.pgpass."
        )


def not_found(
    kind: str, name: str, known: Iterable[str], *, where: str, next_step: str = ""
) -> NotFoundError:
    """Build the error for an unknown name, with the closest of the `known` ones."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    guess = f' Did you mean "{by_folded[close[0]]}"?' if close else ""
    return NotFoundError(f'No {kind} "{name}" in {where}.{guess} {next_step}'.rstrip())
