"""Naming a package version by a date or a time."""

import re
from bisect import bisect_right
from contextlib import suppress
from datetime import UTC, datetime, time

from injectlab.errors import NotFoundError
from injectlab.notices import notify
from injectlab.store.realm.hub import Hub
from injectlab.store.records.packages import PackageState

# Python alone would also read 2026-03-01+01:00, as one o'clock.
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[T ]\d\d:\d\d.*)?", re.ASCII)


def parse_moment(text: str) -> datetime | None:
    """An ISO time, or the end of an ISO date. None if the text is neither.

    It is in UTC unless it has an offset, so that a name means one version on every host.
    """
    if found := _MOMENT.fullmatch(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            moment = moment if found["time"] else datetime.combine(moment, time.max)
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def version_at(hub: Hub, state: PackageState, moment: datetime) -> int:
    """The last version that was published by `moment` and is not yanked.

    A collected version is not passed over, as an older one would give other answers.
    """

    def created(number: int) -> datetime:
        return hub.version(state.ref(number)).created

    numbers = range(state.first, state.last + 1)
    published = numbers[: bisect_right(numbers, moment, key=created)]
    for number in reversed(published):
        if number not in state.yanked:
            if number != (last := published[-1]):
                why = state.yanked[last]
                notify(f"Using {state.ref(number)}, because {state.ref(last)} was yanked: {why}")
            return number
    raise NotFoundError(
        f'Package "{state.name}" has no version from {moment:%Y-%m-%d %H:%M %Z} or earlier'
        f"{' that is not yanked' if published else ''}. %versions {state.name} lists them."
    )
