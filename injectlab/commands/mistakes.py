"""Better errors for two common mistakes: missing quotes, and a mistyped variable."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from injectlab.arguments import Role
from injectlab.commands.registry import PROSE, Parameter
from injectlab.commands.tokenize import Word, escaped
from injectlab.errors import InputError, NotFoundError, not_found
from injectlab.readers.files import local_path


def refuse_unquoted(
    parameter: Parameter, value: Word, following: Sequence[Word], slot: Parameter | None
) -> None:
    """Refuse a path or a sentence that lacks its quotes, before `slot` takes the rest of it.

    `value` is the one word that `parameter` got.
    """
    if value.is_quoted:
        return
    texts = [value.raw, *(word.raw for word in following)]
    joined = [" ".join(texts[:end]) for end in range(2, len(texts) + 1)]
    is_optional = not (slot and slot.required)
    if Role.PATH in parameter.roles:
        meant = [path for path in joined if _exists(path)]
        if is_optional and not (_exists(value.raw) or _has_suffix(value.raw)):
            meant += filter(_has_suffix, joined)
    else:
        meant = joined[-1:] if is_optional and parameter.name in PROSE else []
    if meant:
        name = parameter.name.upper() if parameter.positional else parameter.option
        quoted = escaped(meant[0], '"')
        other = f" If {texts[1]} is not part of it, put that first." if slot else ""
        raise InputError(
            f'{name} has spaces, so it needs quotes: "{quoted}".'
            + ("" if parameter.positional else other)
        )


@contextmanager
def naming_variables(unbound: Collection[str], variables: Mapping[str, Any]) -> Iterator[None]:
    """If the block finds no file for a word that could be a variable, mention variables too."""
    try:
        yield
    except NotFoundError as error:
        for word in (word for word in unbound if f'"{word}"' in str(error)):
            if word.isidentifier():
                known = [name for name in variables if not name.startswith("_")]
                also = str(error).replace("Check the path.", "").strip()
                raise not_found(
                    "variable", word, known, where="this notebook", next_step=also
                ) from None
            if (found := re.fullmatch(r"(\w+)[.\[(].*[)\]]", word)) and found[1] in variables:
                raise InputError(
                    f"A magic does not run Python, so it took {word} for a file's name. Assign "
                    "it to a variable, and give that variable's name."
                ) from None
        raise


def _exists(path: str) -> bool:
    return os.access(local_path(path), os.F_OK)  # Unlike Path.exists, it takes any length.


def _has_suffix(path: str) -> bool:
    return bool(re.search(r"\.[A-Za-z]\w*$|://", path))
