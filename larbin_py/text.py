"""Text and figures as people read them."""

import re
import time
from functools import lru_cache

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text from users or the web, unable to steer a terminal or forge a log line."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


@lru_cache(maxsize=1)  # a page's time is written to its record and then to the log
def timestamp(when: float) -> str:
    """RFC 3339 in UTC, to the millisecond."""
    second = int(when)
    return f"{_whole_second(second)}.{int((when - second) * 1000):03}Z"


@lru_cache(maxsize=8)
def _whole_second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def show_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"


def show_rate(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}"


def show_duration(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.1f} s"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@lru_cache(maxsize=8)
def compact_timestamp(second: int) -> str:
    return time.strftime("%Y%m%d%H%M%S", time.gmtime(second))


def spreadsheet_safe(text: str) -> str:
    """For a CSV cell: text that a spreadsheet would run as a formula gets a quote in front."""
    return (
        f"'{text}"
        if text.lstrip().startswith(tuple("=+-@＝＋－＠")) or text.startswith(("\t", "\r"))
        else text
    )
