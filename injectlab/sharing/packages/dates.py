"""Naming a package version by a date or a time."""

import re
from bisect import bisect_right
from contextlib import suppress
from datetime import UTC, datetime, time

from injectlab.errors import AccessError, NotFoundError
from injectlab.notices import notify
from injectlab.store.realm.hub import Hub
from injectlab.store.records.packages import PackageState

# Python alone would also read 2026-03-01+01:00, as one o'clock.
_MOMENT = re.compile(
    r"\d{4}-\d\d-\d\d([T ](?P<time>\d\d:\d\d(?P<second>:\d\d(?P<part>[.,])?)?).*)?", re.ASCII
)


def parse_moment(text: str) -> datetime | None:
    """The end of the day, minute or second that an ISO text names. None if it names none.

    So the time that a listing shows for a version, which is rounded down, names that version. It is
    in UTC unless it has an offset, so that a name means one version on every host.
    """
    if found := _MOMENT.fullmatch(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            if not found["time"]:
                moment = datetime.combine(moment, time.max)
            elif not found["part"]:
                second = moment.second if found["second"] else 59
                moment = moment.replace(second=second, microsecond=999_999)
            elif moment.microsecond % 1000 == 0:  # A listing's frame has milliseconds.
                moment = moment.replace(microsecond=moment.microsecond + 999)
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def version_at(hub: Hub, state: PackageState, moment: datetime) -> int:
    """The last version that was published by `moment` and is not yanked.

    A collected version is not passed over, as an older one would give other answers. If the name
    was then a package's that has been deleted since, the version is that package's.
    """

    published = _published_by(hub, state, moment)
    for former in reversed(state.former):
        with suppress(AccessError):
            if not published:
                state, published = former, _published_by(hub, former, moment)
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


def _published_by(hub: Hub, state: PackageState, moment: datetime) -> range:
    numbers = state.numbers
    return numbers[: bisect_right(numbers, moment, key=lambda n: hub.version(state.ref(n)).created)]
