"""Arguments that are stored, to be given to a command later."""

import os
from collections.abc import Mapping
from typing import Any

import msgspec

from injectlab.errors import InputError, refuse_passwords

MAX_BYTES = 100_000


def to_json_values(values: Mapping[str, Any], what: str) -> dict[str, Any]:
    """The values as JSON gives them back, so that they mean the same before and after a commit."""
    try:
        if len(text := msgspec.json.encode(dict(values), enc_hook=os.fspath)) > MAX_BYTES:
            raise ValueError(f"they take more than {MAX_BYTES:,} bytes")
        stored = msgspec.json.decode(text, type=dict[str, Any])
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"The {what} cannot be stored: {error}. Give text, numbers and lists of them."
        ) from None
    refuse_passwords(stored, what)
    return stored
