"""What the copy holds, and which file stands for each URL."""

import re
import sqlite3
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from larbin_py.content.media import media_type_of
from larbin_py.web.html import charset_of, decode_text, text_encoding
from larbin_py.web.traps import without_session, without_tracking
from larbin_py.web.urls import fold_escapes

SCHEMA = """
    CREATE TABLE files (
        path TEXT UNIQUE, url, content_type, digest, time, depth, rendered, inherited_charset DEFAULT ''
    );
    CREATE TABLE urls (url TEXT PRIMARY KEY, path TEXT NOT NULL) WITHOUT ROWID;
"""
CHARSET_RULE = re.compile(r'\A@charset "([^"]*)";')
_MAX_HOPS = 10
_REMEMBERED = 5000  # Most links of a page are those of the pages before it.


class File(NamedTuple):
    path: str  # within the copy
    url: str
    content_type: str
    digest: str
    time: float
    depth: int
    rendered: bool

    @property
    def media_type(self) -> str:
        return media_type_of(self.content_type)


_COLUMNS = ", ".join(f"files.{name}" for name in File._fields)


class Files:
    def __init__(self, root: Path, db: sqlite3.Connection) -> None:
        self.root, self._db = root, db
        self.reached_by = lru_cache(_REMEMBERED)(self._reached_by)

    def add(self, file: File) -> None:
        self._db.execute(f"INSERT INTO files ({', '.join(File._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?)", file)

    def add_url(self, url: str, file: File) -> None:
        self._db.execute("REPLACE INTO urls (url, path) VALUES (?, ?)", (fold_escapes(url), file.path))

    def __iter__(self) -> Iterator[File]:
        return map(File._make, self._db.execute(f"SELECT {_COLUMNS} FROM files ORDER BY rowid"))

    def at(self, path: str) -> File | None:
        found = self._db.execute(f"SELECT {_COLUMNS} FROM files WHERE path = ?", (path,)).fetchone()
        return found and File._make(found)

    def of(self, url: str) -> File | None:
        query = f"SELECT {_COLUMNS} FROM urls CROSS JOIN files USING (path) WHERE urls.url = ?"
        found = self._db.execute(query, (fold_escapes(url),)).fetchone()
        return found and File._make(found)

    def _reached_by(self, url: str) -> File | None:
        """Where a link ends. Ask only once all files and the table `redirects` are there."""
        spellings = dict.fromkeys((url, untracked := without_tracking(url), without_session(untracked)))
        return next(filter(None, map(self._follow, spellings)), None)

    def _follow(self, url: str) -> File | None:
        query = """SELECT path, '' FROM urls WHERE url = :url
            UNION ALL SELECT '', target FROM redirects WHERE url = :url LIMIT 1"""
        for _ in range(_MAX_HOPS):
            if not (found := self._db.execute(query, {"url": fold_escapes(url)}).fetchone()):
                break
            path, url = found
            if path:
                return self.at(path)
        return None

    def inherit_charset(self, file: File, charset: str) -> None:
        """A style sheet or a script that names no charset is in that of the page that loads it."""
        self._db.execute("UPDATE files SET inherited_charset = ? WHERE path = ?", (charset, file.path))

    def text(self, file: File) -> str:
        """Of a file that is no page. It must not have been rewritten yet."""
        body, content_type = (self.root / file.path).read_bytes(), file.content_type
        # What is valid UTF-8 stays so, since a module always is and other pages may share the file.
        if not charset_of(content_type) and text_encoding(body, content_type) != "utf-8":
            query = "SELECT inherited_charset FROM files WHERE path = ?"
            (inherited,) = self._db.execute(query, (file.path,)).fetchone()
            rule = CHARSET_RULE.match(body[:100].decode("latin-1"))
            content_type += f"; charset={rule[1] if rule else inherited}"
        return decode_text(body, content_type)
