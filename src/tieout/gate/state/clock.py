"""Units of time. Inside the gate, a time is a number of seconds since 1970, in UTC."""

from datetime import date, timedelta

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY


def date_of(day: int) -> date:
    """The date of a day's number."""
    return date(1970, 1, 1) + timedelta(day)
