"""Days as pages spell them."""

import contextlib
import re
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>(?:19|20)\d\d)"
# 03/04/2026 is left out, since it names two different days on the two sides of the Atlantic.
_SPELLINGS = [
    re.compile(rf"(?<![\da-z]){spelling}(?!\d)", re.IGNORECASE)
    for spelling in (
        rf"{_YEAR}[-/.年](?P<month>\d\d?)[-/.月]{_DAY}",
        rf"{_MONTH} {_DAY},? {_YEAR}",
        rf"{_DAY}\.?[ -](?:of )?{_MONTH},?[ -]{_YEAR}",
        rf"{_DAY}\.(?P<month>\d\d?)\.{_YEAR}",
        rf"^{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
    )
]


def day_in(text: str) -> str | None:
    """The first day that the text names, as YYYY-MM-DD and in the page's own time zone."""
    text = " ".join(text[:400].split())
    matches = filter(None, (spelling.search(text) for spelling in _SPELLINGS))
    for found in sorted(matches, key=re.Match.start):
        month = found["month"].lower()
        with contextlib.suppress(ValueError):
            day = date(
                int(found["year"]),
                int(month) if month.isdigit() else _MONTHS.index(month) + 1,
                int(found["day"]),
            )
            if day != date(1970, 1, 1):  # That is how a missing date comes out.
                return day.isoformat()
    return None
