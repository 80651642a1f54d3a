"""Finding dates in the text of a path."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

_DATE = re.compile(
    r"""(?<![0-9]) (?: (?:19|20)[0-9]{2} ([-_./]?) [0-9]{2} \1 [0-9]{2} (?:[0-9]{2}){0,3}
                     | year=[0-9]{4}/month=[0-9]{1,2}/day=[0-9]{1,2} ) (?![0-9])""",
    re.VERBOSE | re.IGNORECASE,
)


def date_in(path: str) -> date | None:
    """The first date in a path. It must be written with the year first."""
    return next(dates_in(path), None)


def dates_in(path: str) -> Iterator[date]:
    for found in _DATE.finditer(path):
        digits = "".join(number.zfill(2) for number in re.findall("[0-9]+", found[0]))
        with suppress(ValueError):
            yield date.fromisoformat(digits[:8])
