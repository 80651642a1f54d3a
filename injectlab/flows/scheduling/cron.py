"""When a cron expression next fires, by the rules of Debian's cron."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from injectlab.errors import InputError

_ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_WEEKDAY_RANGE = re.compile(r"([0-7])(?:-([0-7]))?(?:/([1-7]))?")


def next_fire(cron: str, timezone: str | None, after: datetime) -> datetime:
    """The first time later than `after` that `cron` names, in UTC."""
    from tzlocal import get_localzone

    try:
        zone = ZoneInfo(timezone) if timezone else get_localzone()
    except (KeyError, OSError, ValueError):
        raise InputError(f'No time zone "{timezone}". Name one such as Europe/Berlin.') from None
    try:
        times = (time.astimezone(UTC) for time in CronSim(_normalize(cron), after.astimezone(zone)))
        # In the hour that repeats when clocks go back, the first match can be in the past.
        return next(time for time in times if time > after)
    except (CronSimError, ValueError, StopIteration) as error:
        reason = str(error).lower() or "no such day ever comes"
        raise InputError(
            f"{cron!r} is not a cron schedule: {reason}. Write minute, hour, day, month and "
            'weekday, as in "30 6 * * 1-5", or a word such as @daily.'
        ) from None


def _normalize(cron: str) -> str:
    """Rewrite the forms that CronSim lacks: `@daily`, the day `last`, and ranges like `sat-sun`."""
    fields = _ALIASES.get(cron.strip().lower(), cron).lower().split()
    if len(fields) != 5:
        raise ValueError(f"it has {len(fields)} fields, not 5")
    minute, hour, day, month, weekday = fields
    for number, name in enumerate(_DAYS):
        weekday = weekday.replace(name, str(number))
    weekday = ",".join(map(_expand_weekdays, weekday.split(",")))
    return " ".join([minute, hour, re.sub(r"last[^,]*", "L", day), month, weekday])


def _expand_weekdays(term: str) -> str:
    """List the days of a range. It may wrap around the week, and an open one ends on Saturday."""
    if not (found := _WEEKDAY_RANGE.fullmatch(term)):
        return term
    first, last, step = int(found[1]), int(found[2] or (6 if found[3] else found[1])), found[3]
    days = range(first, last + (8 if last < first else 1), int(step or 1))
    return ",".join(str(day % 7) for day in days)
