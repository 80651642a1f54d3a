"""When a crontab expression next fires, by cron's own rules."""

import re
from datetime import UTC, datetime, timedelta

from injectlab.errors import InputError

_SHORT = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")


def next_fire(cron: str, timezone: str | None, after: datetime) -> datetime:
    """The first time later than `after` that `cron` names, in UTC."""
    from apscheduler.triggers.cron import CronTrigger

    try:
        fields = _SHORT.get(cron.strip().lower(), cron).lower().split()
        if len(fields) != 5:
            raise ValueError(f"it has {len(fields)} fields, not 5")
        minute, hour, day, month, weekday = fields
        # Given both kinds of day, cron fires on either, where APScheduler would want both.
        is_either = not (day.startswith("*") or weekday.startswith("*"))
        days = [(day, "*"), ("*", weekday)] if is_either else [(day, weekday)]
        common = {"minute": minute, "hour": hour, "month": month, "timezone": timezone}
        triggers = [CronTrigger(day=d, day_of_week=_named(w), **common) for d, w in days]
        start = after.replace(microsecond=0) + timedelta(seconds=1)
        times = [trigger.get_next_fire_time(None, start) for trigger in triggers]
        if not any(times):
            raise ValueError("no such day ever comes")
    except (KeyError, OSError):
        raise InputError(f'No time zone "{timezone}". Name one such as Europe/Berlin.') from None
    except ValueError as error:
        raise InputError(
            f"{cron!r} is not a cron schedule: {error}. Write minute, hour, day, month and "
            'weekday, as in "30 6 * * 1-5", or a word such as @daily.'
        ) from None
    soonest: datetime = min(time.astimezone(UTC) for time in times if time)
    return soonest


def _named(weekdays: str) -> str:
    """Weekdays by name: cron counts them from Sunday, and APScheduler 3 from Monday."""
    for number, name in enumerate(_DAYS):
        weekdays = weekdays.replace(name, str(number))
    chosen: set[str] = set()
    for term in weekdays.split(","):
        found = re.fullmatch(r"(?:\*|([0-7])(?:-([0-7]))?)(?:/([1-7]))?", term)
        if not found:
            raise ValueError(f'"{term}" is not a weekday')
        first = int(found[1] or 0)
        last = int(found[2] or (first if found[1] and not found[3] else 6))
        last += 7 if last < first else 0
        chosen |= {_DAYS[day % 7] for day in range(first, last + 1, int(found[3] or 1))}
    return ",".join(sorted(chosen))
