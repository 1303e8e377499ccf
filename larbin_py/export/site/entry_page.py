"""The copy's index.html, which leads to where the crawl began."""

import sqlite3
from pathlib import Path
from urllib.parse import quote

from turbohtml import escape

from larbin_py.export.site.files import File
from larbin_py.web.html import HTML_TYPES

_STYLE = "body { font: 16px/1.6 system-ui, sans-serif; margin: 2em } small { color: #666; margin-left: 1em }"


class EntryPage:
    """Lists the pages nearest to the seeds, or other files if there is no page. A single page just opens."""

    def __init__(self, db: sqlite3.Connection, path: Path) -> None:
        self._db, self.path = db, path
        db.execute("CREATE TABLE entries (path TEXT UNIQUE, url, title, is_page, depth)")

    def offer(self, file: File, title: str | None = None) -> None:
        insert = "INSERT OR IGNORE INTO entries (path, url, title, is_page, depth) VALUES (?, ?, ?, ?, ?)"
        self._db.execute(insert, (file.path, file.url, title, file.media_type in HTML_TYPES, file.depth))

    def write(self) -> bool:
        """Returns False if the copy is empty."""
        best = """SELECT is_page, depth, count(*) FROM entries
            GROUP BY is_page, depth ORDER BY is_page DESC, depth LIMIT 1"""
        if not (found := self._db.execute(best).fetchone()):
            return False
        is_page, depth, count = found
        query = "SELECT path, url, title FROM entries WHERE is_page = ? AND depth = ? ORDER BY rowid"
        with self.path.open("x", encoding="utf-8") as page:
            page.write(
                f'<!doctype html><meta charset="utf-8"><title>Offline copy</title><style>{_STYLE}</style>\n'
            )
            page.write("<h1>Offline copy</h1>\n<ul>\n")
            for path, url, title in self._db.execute(query, (is_page, depth)):
                page.write(
                    f'<li><a href="{quote(path)}">{escape(title or path)}</a><small>{escape(url)}</small>\n'
                )
            page.write("</ul>\n")
            if is_page and count == 1:
                page.write(f'<meta http-equiv="refresh" content="0; url={quote(path)}">\n')
        return True
