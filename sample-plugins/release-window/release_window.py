#!/usr/bin/env python3
"""release-window: a step that waits for the days and hours in which a release may go on."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sluice_plugin import Call, Plugin, Reply, Step, Validation, serve

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MINUTES_A_DAY = 24 * 60
# The clock may be set, or the config edited, during a long wait.
LONGEST_SLEEP = timedelta(minutes=5)
HORIZON = timedelta(days=370)


class ConfigError(ValueError):
    """What is wrong with one field."""


@dataclass(frozen=True)
class Window:
    """Open from `start` until `end`, in minutes after midnight on the zone's own clocks."""

    days: frozenset[int]
    start: int
    end: int
    zone: ZoneInfo
    closed_dates: frozenset[date]

    def is_open(self, moment: datetime) -> bool:
        local = moment.astimezone(self.zone)
        minute = local.hour * 60 + local.minute
        # A window that runs past midnight belongs to the day on which it opens.
        day = local.date() - timedelta(days=minute < self.start)
        length = (self.end - self.start) % MINUTES_A_DAY or MINUTES_A_DAY
        return (
            (minute - self.start) % MINUTES_A_DAY < length
            and day.weekday() in self.days
            and local.date() not in self.closed_dates
        )

    def next_opening(self, now: datetime) -> datetime | None:
        """Steps through real time, so that hours which daylight saving skips or repeats work."""
        moment = now.astimezone(timezone.utc).replace(second=0, microsecond=0)
        while not self.is_open(moment):
            if moment - now > HORIZON:
                return None
            # Windows open at their start, or where a date or an offset changes: on a quarter hour.
            minute = moment.astimezone(self.zone).minute
            moment += timedelta(minutes=min(15 - minute % 15, (self.start - minute - 1) % 60 + 1))
        return moment.astimezone(self.zone)


def _texts(value: object) -> list[str]:
    value = value.split(",") if isinstance(value, str) else value
    if not isinstance(value, list):
        raise ConfigError("must be a list")
    return [str(item).strip() for item in value]


def _day(name: str) -> int:
    for number, day in enumerate(DAYS):
        if name.strip().lower() in (day, day[:3]):
            return number
    raise ConfigError(f"{name!r} is not a day such as Mon")


def _days(value: object) -> frozenset[int]:
    days: set[int] = set()
    for item in _texts(value):
        first, dash, last = item.partition("-")
        start, end = _day(first), _day(last if dash else first)
        days.update((start + n) % 7 for n in range((end - start) % 7 + 1))
    if not days:
        raise ConfigError("names no day")
    return frozenset(days)


def _hours(text: object) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d\d?):([0-5]\d)\s*-\s*(\d\d?):([0-5]\d)\s*", str(text))
    if match:
        start, end = int(match[1]) * 60 + int(match[2]), int(match[3]) * 60 + int(match[4])
        if start < MINUTES_A_DAY and end <= MINUTES_A_DAY and start != end:
            return start, end
    raise ConfigError(f"{text!r} is not a span such as 09:00-17:00")


def _zone(name: object) -> ZoneInfo:
    try:
        return ZoneInfo(str(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ConfigError(f"{name!r} is not a zone such as Europe/Paris") from None


def _date(text: str) -> date:
    # A YAML reader may have taken a bare date for a timestamp.
    try:
        return date.fromisoformat(text.removesuffix("T00:00:00Z"))
    except ValueError:
        raise ConfigError(f"{text!r} is not a date such as 2026-12-25") from None


def _dates(value: object) -> frozenset[date]:
    return frozenset(map(_date, _texts(value)))


# How each option is read, and its default.
OPTIONS: dict[str, tuple[Callable[[object], Any], object]] = {
    "days": (_days, ["Mon-Sun"]),
    "hours": (_hours, "00:00-24:00"),
    "timeZone": (_zone, "UTC"),
    "except": (_dates, []),
}


def read_window(validation: Validation) -> Window | None:
    """Serves Validate and Run alike. None if there are problems, or values that are pending."""
    validation.refuse_unknown_keys(*OPTIONS)
    if not validation.config.keys() - {"timeZone"}:
        validation.problem("", "needs days, hours or except")
    values = {}
    for field, (read, default) in OPTIONS.items():
        # The problem of a list names the list, though it may be one item that is pending.
        if any(pending.partition("[")[0] == field for pending in validation.pending):
            continue
        try:
            values[field] = read(validation.config.get(field, default))
        except ConfigError as error:
            validation.problem(field, str(error))
    if validation.problems or len(values) < len(OPTIONS):
        return None
    start, end = values["hours"]
    return Window(values["days"], start, end, values["timeZone"], values["except"])


def validate(_call: Call, validation: Validation) -> None:
    read_window(validation)


def decide(config: dict[str, Any], now: datetime) -> Reply:
    validation = Validation(config=config)
    window = read_window(validation)
    if window is None:
        return Reply.fatal("config: " + "; ".join(map(str, validation.problems)))
    if window.is_open(now):
        return Reply.successful("the release window is open")

    opening = window.next_opening(now)
    if opening is None:
        return Reply.error("config: the window does not open within a year")
    # The message names a moment and not a countdown, so the status stays the same while it waits.
    return Reply.waiting(
        f"the release window opens on {opening:%a %Y-%m-%d at %H:%M} {window.zone}",
        again=min(opening - now, LONGEST_SLEEP).total_seconds(),
    )


def run(_call: Call, step: Step) -> Reply:
    return decide(step.config, datetime.now(timezone.utc))


if __name__ == "__main__":
    serve(Plugin(type="release-window", version="1", step_validate=validate, step_run=run))
