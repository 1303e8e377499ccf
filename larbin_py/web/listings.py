"""Directory listings in HTML: bytes in, entries out.

Names come from where the links lead. A link's text only tells whether it is an entry, and of what kind.
"""

import itertools
import re
import unicodedata
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from larbin_py.web import html
from larbin_py.web.references import References
from larbin_py.web.urls import resolve

_LINKS_A_STEP = 500
_LISTING_TITLE = re.compile(r"\s*(Index of|Directory listing|\S+ - /|/)", re.IGNORECASE)
# A language or a coding may follow, as in index.html.pl.
_PAGE_EXTENSION = re.compile(r"\.([psx]?html?(\.[^/]*)?|php\d?|aspx?|jsp|cfm|cgi)$", re.IGNORECASE)
_FILE_EXTENSION = re.compile(r"\.[0-9]?[a-z][a-z0-9]{0,7}$", re.IGNORECASE)
_NEXT = re.compile(r"next( page)?\W*", re.IGNORECASE)
_VIEW_PARAMETERS = {"c", "o", "sort", "order", "layout", "view", "limit", "lang"}
TOO_LARGE = "the listing is too large to be read whole"


@dataclass
class Listing:
    top: str  # the folder's URL, with a final slash
    # URLs by their percent-encoded paths from the top. A folder's path ends with a slash.
    entries: dict[str, str] = field(default_factory=dict)
    bare_folders: list[str] = field(default_factory=list)  # paths that exist, but have no listing to fetch
    next_page: str = ""
    missed: str = ""  # why `entries` is less than the folder holds
    generated: bool = True  # False for what may be an index.html that lies in the folder
    marks_folders: bool = True  # whether an entry with no final slash is surely a file
    names_itself: bool = False  # whether it says that it is the listing of its URL
    empty: bool = False  # whether it shows a folder with nothing in it

    def may_be_folder(self, path: str) -> bool:
        return path.endswith("/") or not (self.marks_folders or _FILE_EXTENSION.search(path))


class _Link(NamedTuple):
    url: str
    text: str


def has_page_extension(url: str) -> bool:
    return bool(_PAGE_EXTENSION.search(url.partition("?")[0]))


def last_segment(url: str) -> str:
    return unquote(url.partition("?")[0].removesuffix("/").rpartition("/")[2])


def read_html(
    pieces: Iterator[bytes], charset: str | None, url: str, max_links: int, *, xhtml: bool = False
) -> Generator[Any, None, Listing]:
    """Yields between slices of the work."""
    document, encoding, whole = yield from html.parse(pieces, charset, xhtml=xhtml)
    listing, found = Listing(top_of(url)), References(document, url)
    if not whole or len(found.pages) > max_links:
        listing.missed = TOO_LARGE
    title = element.text.strip() if (element := document.find("title")) is not None else ""
    titled = bool(_LISTING_TITLE.match(title))
    listing.names_itself = titled and last_segment(title) == last_segment(url)
    listing.generated = titled or any(href.startswith("?") for href in found.pages)

    texts: dict[str | None, str] = {}
    for count, anchor in enumerate(itertools.islice(document.iter_elements(("a",)), max_links), 1):
        if text := "next" if anchor.attr("rel") == "next" else anchor.text.strip():
            texts.setdefault(anchor.attr("href"), text)
        if count % _LINKS_A_STEP == 0:
            yield

    hrefs = found.pages[:max_links]
    others = yield from _sort_links(listing, found.base, hrefs, texts, encoding)
    if listing.names_itself and not listing.entries and found.base == url != listing.top:
        # Its links may be written for the URL with a final slash.
        others = yield from _sort_links(listing, listing.top, hrefs, texts, encoding)
    listing.marks_folders = any(path.endswith("/") for path in listing.entries)
    if listing.entries:
        pages = (link.url for link in others if "?" in link.url and _NEXT.fullmatch(link.text))
        listing.next_page = next((page for page in pages if top_of(page) == listing.top), "")
        return listing

    strays = [link for link in others if not _is_navigation(link.url, listing.top)]
    if entry := next(filter(_looks_like_entry, strays), None):
        listing.missed = listing.missed or f"its entries do not lie beneath it, as with {entry.url[:300]}"
    elif titled:
        listing.empty = True
    elif not strays and document.find("script") is None:
        listing.empty = bool(others) or not document.to_text().strip()
    return listing


def top_of(url: str) -> str:
    return url.partition("?")[0].removesuffix("/") + "/"


def _sort_links(
    listing: Listing, base: str, hrefs: list[str], texts: dict[str | None, str], encoding: str
) -> Generator[None, None, list[_Link]]:
    """Add the links that lead beneath the folder to its entries, and return the others."""
    top, others = listing.top.split("/")[2:-1], []
    with_query: dict[str, str] = {}
    for count, href in enumerate(hrefs, 1):
        for url in resolve(base, [href], encoding):
            text = texts.get(href, "")
            if not (path := _path_beneath(top, url)):
                others.append(_Link(url, text))
                continue
            if text.endswith("/") and _is_named(url, text):
                path = path.removesuffix("/") + "/"
            if "?" not in url:
                listing.entries.setdefault(path, url)
            elif path.endswith("/") or _is_named(url, text):  # a query may also be an action on the file
                with_query.setdefault(path, url)
            else:
                others.append(_Link(url, text))
        if count % _LINKS_A_STEP == 0:
            yield
    for path, url in with_query.items():
        listing.entries.setdefault(path, url)
    return others


def _path_beneath(top: list[str], url: str) -> str:
    """It is "" for parent links and sort links, however they are written."""
    segments = url.partition("?")[0].split("/")[2:]
    start, rest = segments[: len(top)], segments[len(top) :]
    same_start = start == top or list(map(unquote, start)) == list(map(unquote, top))
    return "/".join(rest) if same_start and all(rest[:-1]) else ""


def _is_named(url: str, text: str) -> bool:
    return text.removesuffix("/") == last_segment(url)


def _is_navigation(url: str, top: str) -> bool:
    """Whether it leads to a parent, to another view of the folder, or to some site's home page."""
    address, _, query = url.partition("?")
    is_view = all(name.lower() in _VIEW_PARAMETERS for name, _ in parse_qsl(query))
    return is_view and (unquote(top).startswith(unquote(top_of(url))) or not address.split("/", 3)[3])


def _looks_like_entry(link: _Link) -> bool:
    values = [value for _, value in parse_qsl(link.url.partition("?")[2])]
    names = [last_segment(value) for value in (link.url, *values)]
    return any(
        name == link.text.removesuffix("/") or (_FILE_EXTENSION.search(name) and not has_page_extension(name))
        for name in filter(None, names)
    )


def unclash(paths: Iterable[str]) -> dict[str, str]:
    """New names for those that a volume which ignores case would take for an earlier one."""
    first: dict[str, str] = {}
    renamed = {}
    for path in sorted(paths):
        plain = unquote(path, errors="surrogateescape").removesuffix("/")
        if first.setdefault(unicodedata.normalize("NFC", plain).casefold(), plain) != plain:
            digest = sha256(plain.encode(errors="surrogateescape")).hexdigest()[:8]
            renamed[path] = f"{path.removesuffix('/')}~{digest}{'/' * path.endswith('/')}"
    return renamed
