"""A CDXJ index beside each finished WARC file, from lines noted while it was written."""

import re
import sqlite3
from functools import lru_cache
from json.encoder import encode_basestring_ascii as quoted

from larbin_py.chores import Chores, Work
from larbin_py.net.body import Body
from larbin_py.net.reply import Reply
from larbin_py.outputs.result import Result
from larbin_py.state.folder import CrawlFolder
from larbin_py.state.journal import Journal
from larbin_py.text import compact_timestamp
from larbin_py.web.surt import surt

_MEDIA_TYPE = re.compile(rb"[^;\s]{0,200}")


class Indexer:
    def __init__(self, db: sqlite3.Connection, folder: CrawlFolder, journal: Journal, chores: Chores) -> None:
        self._db, self._folder, self._journal, self._chores = db, folder, journal, chores
        self._lines: list[str] = []
        self._file = ""

    def add(self, file: str, result: Result, reply: Reply) -> None:
        if file != self._file:
            self.save()
            self._file = file
        media_type = (
            "warc/revisit" if result.same_as else _media_type(reply.headers.get(b"content-type", b"")[:200])
        )
        mime = f'"mime": {quoted(media_type)}, ' if media_type else ""
        url = result.entry.target
        self._lines.append(
            f'{surt(url)} {compact_timestamp(int(result.time))} {{"url": {quoted(url)}, {mime}'
            f'"status": "{reply.status}", "digest": "{result.digest}", '
            f'"length": "{result.length}", "offset": "{result.offset}", "filename": "'
        )

    def save(self) -> None:
        if self._lines:
            self._db.execute("INSERT INTO index_lines VALUES (?, ?)", (self._file, "\n".join(self._lines)))
            self._lines = []

    def finish(self, file: str) -> None:
        self.save()
        self._chores.add(self._write(file))

    def finish_all(self) -> None:
        """Those that the last run left."""
        for (file,) in self._db.execute("SELECT DISTINCT file FROM index_lines").fetchall():
            self.finish(file)

    def _write(self, file: str) -> Work:
        lines: list[str] = []
        for (rowid,) in self._db.execute("SELECT rowid FROM index_lines WHERE file = ?", (file,)).fetchall():
            (text,) = self._db.execute("SELECT lines FROM index_lines WHERE rowid = ?", (rowid,)).fetchone()
            lines += sorted(text.split("\n"))
            yield
        lines.sort()  # only merges the sorted runs
        index, ending = Body(self._folder.spool), f'{file}"}}\n'
        for at in range(0, len(lines), 10_000):
            index.append((ending.join(lines[at : at + 10_000]) + ending).encode())
            yield
        self._journal.move(
            index.release(), self._folder.path / "warc", file.replace(".warc.gz", ".cdxj"), replace=True
        )
        self._db.execute("DELETE FROM index_lines WHERE file = ?", (file,))


@lru_cache(maxsize=64)
def _media_type(content_type: bytes) -> str:
    found = _MEDIA_TYPE.match(content_type)
    return found[0].decode("latin-1") if found else ""
