"""What a list is read for. The one reader is handed this, and so serves URLs and rooms alike."""

import re
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from larbin_py.inputs.fields import parse_seed
from larbin_py.inputs.seed import Seed

_WORD = re.compile(r"[^\W_]+")
_MAX_NAME_LENGTH = 60


class Grade(IntEnum):
    """How surely a cell holds what is wanted."""

    NONE = 0
    BARE = 1  # a host name or a number, which may be something else
    URL = 2


class Wanted(NamedTuple):
    noun: str
    parse: Callable[[str], Seed]  # raises ValueError with the reason
    # Text that starts so was meant as a value. It is never a title, and no other text is tried as a value.
    meant: re.Pattern[str]
    headings: tuple[str, ...]  # of the column, best first, as `name_of` writes them
    # URLs may hold commas, come several to a line, and have a priority, a depth and a tag.
    is_url: bool = False

    def grade(self, cell: str) -> Grade:
        if not self.meant.match(cell := cell.strip()):
            return Grade.NONE
        try:
            self.parse(cell)
        except ValueError:
            return Grade.NONE
        return Grade.URL if "://" in cell or (not self.is_url and "/" in cell) else Grade.BARE

    def rank(self, heading: str) -> float | None:
        """Lower for a surer heading, and None for one that says nothing."""
        words = _WORD.findall(heading.lower()) if len(heading) <= _MAX_NAME_LENGTH else []
        if (name := "".join(words)) in self.headings:
            return self.headings.index(name)
        return self.headings.index("url") + 4.5 if "url" in words else None


def name_of(heading: str) -> str:
    """A heading without its case, spaces and punctuation."""
    return "".join(_WORD.findall(heading.lower())) if len(heading) <= _MAX_NAME_LENGTH else ""


FILE_ENDING = (
    r"\.(?:[sx]?html?|php|aspx?|jsp|pdf|jpe?g|png|gif|webp|svg|css|js|json|xml|txt|[ct]sv|xlsx?|docx?)"
)

URLS = Wanted(
    "URL",
    parse_seed,
    # A file's name, or a heading such as "page.url", would pass for a host name.
    re.compile(
        rf"(?![^/]*(?:{FILE_ENDING}|\.ur[li])\Z)(?:\S*?(?::[/:0-9]|\w[.。．]\w)|localhost)", re.IGNORECASE
    ),
    (
        *("url", "urls", "pageurl", "websiteurl", "siteurl", "uri", "loc", "link", "links", "href"),
        *("website", "websites", "homepage", "origin", "domain", "domains", "domainname", "hostname"),
        *("host", "hosts", "site", "sites", "address", "page", "pages", "toppages", "landingpage"),
    ),
    is_url=True,
)
