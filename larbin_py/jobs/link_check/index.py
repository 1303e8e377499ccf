"""What the check has read: the links that each document holds, and the anchors that each page has.

It is a database with no name, which SQLite spills to disk as it grows, and which ends with the process.
A document may be read twice after a failed write, so each write replaces the last.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from isal import isal_zlib

from larbin_py.jobs.link_check.anchors import Anchors
from larbin_py.web.urls import fold_escapes

_SCHEMA = """
    PRAGMA journal_mode = MEMORY;
    -- One packed row for each document, since most links are sound and need never be looked up.
    CREATE TABLE documents (url TEXT PRIMARY KEY, links BLOB NOT NULL, omission TEXT NOT NULL);
    CREATE TABLE pages (id INTEGER PRIMARY KEY, url TEXT UNIQUE NOT NULL, doubt TEXT NOT NULL);
    CREATE TABLE anchors (page INTEGER, name TEXT, PRIMARY KEY (page, name)) WITHOUT ROWID;
    -- URLs that redirect to a fragment, which takes the place of the link's own.
    CREATE TABLE own_fragments (url TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE seeds (url TEXT PRIMARY KEY) WITHOUT ROWID;
"""


class Link(NamedTuple):
    url: str  # or the href, if that is no valid URL
    fragment: str
    text: str
    element: str
    is_scripted: bool = False  # whether a script may take the click, so that no anchor is looked for


class Holder(NamedTuple):
    url: str
    links: list[Link]
    omission: str  # why it has links that are not among these, or ""


class LinkIndex:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add_seed(self, url: str) -> None:
        with self._db:
            self._db.execute("REPLACE INTO seeds (url) VALUES (?)", (url,))

    def add_links(self, url: str, links: Sequence[Link], omission: str = "") -> None:
        packed = isal_zlib.compress(json.dumps(links).encode(), 1)
        with self._db:
            self._db.execute(
                "REPLACE INTO documents (url, links, omission) VALUES (?, ?, ?)", (url, packed, omission)
            )

    def add_anchors(self, url: str, anchors: Anchors) -> None:
        with self._db:
            added = self._db.execute(
                "REPLACE INTO pages (url, doubt) VALUES (?, ?)", (fold_escapes(url), anchors.doubt)
            )
            self._db.execute(
                "INSERT OR IGNORE INTO anchors (page, name) SELECT ?, value FROM json_each(?)",
                (added.lastrowid, json.dumps(anchors.names)),
            )

    def add_own_fragment(self, urls: Iterable[str]) -> None:
        with self._db:
            self._db.executemany("REPLACE INTO own_fragments (url) VALUES (?)", zip(map(fold_escapes, urls)))

    def seeds(self) -> Iterator[str]:
        return (url for (url,) in self._db.execute("SELECT url FROM seeds"))

    def holders(self) -> Iterator[Holder]:
        for url, packed, omission in self._db.execute("SELECT url, links, omission FROM documents"):
            yield Holder(url, list(map(Link._make, json.loads(isal_zlib.decompress(packed)))), omission)

    def has_own_fragment(self, url: str) -> bool:
        query = "SELECT 1 FROM own_fragments WHERE url = ?"
        return bool(self._db.execute(query, (fold_escapes(url),)).fetchone())

    def lacks_anchor(self, url: str, names: Sequence[str]) -> str | None:
        """The doubt about the page's anchors if it has none of these. None if it has, or is not HTML."""
        query = f"""SELECT doubt FROM pages WHERE url = ? AND NOT EXISTS
            (SELECT 1 FROM anchors WHERE page = id AND name IN ({", ".join("?" * len(names))}))"""
        found = self._db.execute(query, (fold_escapes(url), *names)).fetchone()
        return found[0] if found else None
