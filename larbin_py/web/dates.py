"""Dates in HTTP headers."""

import re
from functools import lru_cache


@lru_cache(maxsize=256)  # the files of a folder mostly share a few
def http_date(text: str) -> float | None:
    if not text:
        return None
    from calendar import timegm
    from email.utils import parsedate_tz  # slow to import

    try:
        parts = parsedate_tz(text[:100])
        return parts and timegm(parts[:6]) - (parts[9] or 0)
    except (ValueError, OverflowError):
        return None


def retry_after(value: str, server_date: str, now: float) -> float:
    """The seconds that a Retry-After header asks for; 0 if it makes no sense."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return min(float(value), 1e9)
    until = http_date(value)
    return max(until - (http_date(server_date) or now), 0) if until else 0  # by its clock, if it told us
