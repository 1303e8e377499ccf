"""A CDXJ index beside each finished WARC file, from lines noted while it was written."""

import contextlib
import json
import logging
import re
import sqlite3
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from json.encoder import encode_basestring_ascii as quoted

from larbin_py.chores import Chores, Work
from larbin_py.net.body import Body
from larbin_py.net.failure import Failure
from larbin_py.net.http import read_stored
from larbin_py.net.reply import Reply
from larbin_py.outputs.archiving.receipts import Receipts
from larbin_py.outputs.posts import query_of_post
from larbin_py.outputs.result import Location, Result
from larbin_py.outputs.warc_members import DamagedMember, Member, members
from larbin_py.outputs.warc_records import POSTED, has_empty_block
from larbin_py.state.folder import CrawlFolder, index_name
from larbin_py.state.journal import Journal
from larbin_py.text import compact_timestamp
from larbin_py.web.surt import surt
from larbin_py.web.urls import without_route

log = logging.getLogger(__name__)
_MEDIA_TYPE = re.compile(rb"[^;\s]{0,200}")


class Indexer:
    def __init__(self, db: sqlite3.Connection, folder: CrawlFolder, journal: Journal, chores: Chores) -> None:
        self._db, self._folder, self._journal, self._chores = db, folder, journal, chores
        self._lines: list[str] = []
        self._file = ""

    def add(self, file: str, result: Result, reply: Reply, location: Location) -> None:
        if file != self._file:
            self.save()
            self._file = file
        self._lines.append(
            _line(
                without_route(result.entry.target),
                result.time,
                None if has_empty_block(result, reply) else reply,
                result.digest,
                location.offset,
                location.length,
                revisit=bool(result.same_as),
                posted=query_of_post(result.request) if result.request.startswith(b"POST ") else "",
            )
        )

    def save(self) -> None:
        if self._lines:
            self._db.execute(
                "INSERT INTO index_lines (file, lines) VALUES (?, ?)", (self._file, "\n".join(self._lines))
            )
            self._lines = []

    def finish(self, file: str) -> None:
        self.save()
        self._chores.add(self._write(file))

    def expect(self, file: str) -> None:
        """Note that the file needs an index, though no line of it may be known."""
        self._db.execute("INSERT INTO index_lines (file, lines) VALUES (?, '')", (file,))

    def forget(self, file: str) -> None:
        self._db.execute("DELETE FROM index_lines WHERE file = ?", (file,))

    def has_index(self, file: str) -> bool:
        return (self._folder.warcs / index_name(file)).exists() or Receipts(self._folder.warcs).has(file)

    def noted_up_to(self, file: str) -> int:
        """Where the last record that has a saved line ends."""
        query = "SELECT lines FROM index_lines WHERE file = ? AND lines != '' ORDER BY rowid DESC LIMIT 1"
        if not (found := self._db.execute(query, (file,)).fetchone()):
            return 0
        (lines,) = found
        *_, last_line = lines.split("\n")
        _key, _time, unclosed_json = last_line.split(" ", 2)
        fields = json.loads(unclosed_json + '"}')
        return int(fields["offset"]) + int(fields["length"])

    def finish_all(self) -> None:
        """Those that earlier runs left. If the database is an old copy, it knows only a part of each."""
        for (file,) in self._db.execute("SELECT DISTINCT file FROM index_lines").fetchall():
            if self.has_index(file):
                self.forget(file)
            else:
                self._chores.add(self._write(file, self._read_lines(file, self.noted_up_to(file))))

    def _read_lines(self, file: str, offset: int) -> Iterator[str]:
        """The line of each record from the offset on, or "" for one that gets none."""
        for path in (self._folder.warcs / f"{file}.open", self._folder.warcs / file):
            try:
                with contextlib.suppress(FileNotFoundError):
                    yield from map(line_of_member, members(path, offset))
                    return
            except DamagedMember as error:
                log.warning("%s, so its index ends there", error)

    def _write(self, file: str, more_lines: Iterable[str] = ()) -> Work:
        lines: list[str] = []
        for (rowid,) in self._db.execute("SELECT rowid FROM index_lines WHERE file = ?", (file,)).fetchall():
            (text,) = self._db.execute("SELECT lines FROM index_lines WHERE rowid = ?", (rowid,)).fetchone()
            lines += sorted(text.split("\n")) if text else ()
            yield
        for line in more_lines:
            lines += [line] if line else ()
            yield
        lines.sort()  # only merges the sorted runs
        index, ending = Body(self._folder.spool), f'{file}"}}\n'
        for at in range(0, len(lines), 10_000):
            index.append((ending.join(lines[at : at + 10_000]) + ending).encode())
            yield
        self._journal.move(index.release(), self._folder.warcs, index_name(file), replace=True)
        self.forget(file)


def _line(
    url: str,
    time: float,
    reply: Reply | None,
    digest: str,
    offset: int,
    length: int,
    *,
    revisit: bool,
    posted: str,
) -> str:
    """All but the file's name, which ends it. There is no reply in a record with an empty block."""
    content_type = reply.headers.get(b"content-type", b"")[:200] if reply else b""
    media_type = "warc/revisit" if revisit else _media_type(content_type)
    mime = f'"mime": {quoted(media_type)}, ' if media_type else ""
    status = f'"status": "{reply.status}", ' if reply else ""
    key = surt(f"{url}{'&' if '?' in url else '?'}__wb_method=POST&{posted}" if posted else url)
    post = f'"method": "POST", "requestBody": "{posted}", ' if posted else ""
    return (
        f'{key} {compact_timestamp(int(time))} {{"url": {quoted(url)}, {post}{mime}{status}'
        f'"digest": "{digest}", "length": "{length}", "offset": "{offset}", "filename": "'
    )


def line_of_member(member: Member) -> str:
    """As `_line`, or "" for a record that gets none. A replay must not find a conversion record."""
    fields, (_, _, block) = member.fields(), member.start.partition(b"\r\n\r\n")
    if (kind := fields.get("WARC-Type")) not in ("response", "revisit"):
        return ""
    try:
        reply = read_stored(block)
    except Failure:
        reply = None
    return _line(
        fields["WARC-Target-URI"],
        datetime.fromisoformat(fields["WARC-Date"]).timestamp(),
        reply,
        fields["WARC-Payload-Digest"],
        member.offset,
        member.end - member.offset,
        revisit=kind == "revisit",
        posted=fields.get(POSTED, ""),
    )


@lru_cache(maxsize=64)
def _media_type(content_type: bytes) -> str:
    found = _MEDIA_TYPE.match(content_type)
    return found[0].decode("latin-1") if found else ""
