"""Finds the pages that say just what another page says, for `--distinct`.

Two pages may differ in their template, their markup, and lines that count visits or tell when the page
was made. One other word, such as a price or a version, makes them two pages.
"""

import contextlib
import hashlib
import re
import sqlite3
from collections.abc import Iterable

from larbin_py.content.parsed import Parsed
from larbin_py.export.archive import Unreadable
from larbin_py.export.page import Page
from larbin_py.export.rows import Row

SCHEMA = """
    CREATE TABLE pages (url TEXT PRIMARY KEY, content BLOB) WITHOUT ROWID;
    CREATE TABLE best (content BLOB PRIMARY KEY, url TEXT, rank INTEGER) WITHOUT ROWID"""
_KEEP_BEST = """INSERT INTO best (content, url, rank) VALUES (?, ?, ?) ON CONFLICT (content)
    DO UPDATE SET url = excluded.url, rank = excluded.rank WHERE excluded.rank < rank"""
_IS_COPY = "SELECT 1 FROM pages JOIN best USING (content) WHERE pages.url = ? AND best.url != pages.url"
_INCIDENTAL_LINE = re.compile(
    r"""^[(* ]{0,9}(?: (?:seen|viewed|accessed)[ ][\d,.]{1,15}[ ]times?
        | [\d,.]{1,15}[ ](?:views?|visits?|hits) | (?:views|visits|visitors|hits):[ ][\d,.]{1,15}
        | redirected[ ]from[ ].{1,200}
        | (?:page[ ])?(?:generated|rendered|served|cached)[ ](?:at|on|in):?[ ][^\d\n]{0,15}\d.{0,40}
    )[.) ]{0,9}$""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_SHORT_TEXT = 500


class NearDuplicates:
    """It reads all the rows first, since the canonical page may come after its copies."""

    def __init__(self, db: sqlite3.Connection, rows: Iterable[Row], limit: int) -> None:
        self._db = db
        for row in rows:
            if row.capture:
                with contextlib.suppress(Unreadable):  # The export itself reports it.
                    self._add(row, Page(row, row.capture, limit))

    def _add(self, row: Row, page: Page) -> None:
        words = (_said(page.parsed) if page.parsed else page.text or "").split()
        # Pages with no text, and those that were cut short, may differ in what was not read.
        said = " ".join(words) if words and not page.cut and (not page.parsed or page.parsed.whole) else ""
        content = hashlib.sha256((said or page.capture.content_key).encode(errors="replace")).digest()[:16]
        self._db.execute("INSERT OR IGNORE INTO pages (url, content) VALUES (?, ?)", (row.url, content))
        self._db.execute(_KEEP_BEST, (content, row.url, _rank(row, page)))

    def has(self, row: Row) -> bool:
        return bool(self._db.execute(_IS_COPY, (row.url,)).fetchone())


def _rank(row: Row, page: Page) -> int:
    """The lowest is kept: the canonical URL, one that names none, a redirect, one that names another."""
    canonical = page.metadata.canonical
    if canonical not in (None, page.url):
        return 3
    return 2 if row.url != page.url else 0 if canonical else 1


def _said(parsed: Parsed) -> str:
    extract = parsed.extract()
    extract.visible().remove(".mw-redirectedfrom")
    extract.keep_possible_main()
    if not (text := _INCIDENTAL_LINE.sub("", extract.text()).strip()):
        return ""
    images = [
        (image.attr("src") or "").rpartition("/")[2] for image in extract.visible().iter_elements("img")
    ]
    # Where there is little to go by, the main content may have been missed.
    title = parsed.title() or "" if len(text) < _SHORT_TEXT else ""
    return " ".join((title, text, *images))
