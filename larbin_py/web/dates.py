"""Dates in HTTP headers."""

import re
from datetime import UTC
from functools import lru_cache
lazy from email.utils import parsedate_to_datetime

_MAX_WAIT = 1e9


@lru_cache(maxsize=256)  # the files of a folder mostly share a few
def http_date(text: str) -> float | None:
    """None for anything but a real moment in the years up to 9999."""
    if not text:
        return None
    try:
        moment = parsedate_to_datetime(text[:100])
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).timestamp()
    except ValueError, OverflowError:
        return None


def retry_after(value: str, server_date: str, now: float) -> float:
    """The seconds that a Retry-After header asks for; 0 if it makes no sense."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return min(float(value), _MAX_WAIT)
    if (until := http_date(value)) is None:
        return 0
    return min(max(until - (http_date(server_date) or now), 0), _MAX_WAIT)  # by its clock, if it told us
