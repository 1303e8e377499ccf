"""Which WARC records go into a package: all that the chosen URLs have, and those that these depend on."""

import contextlib
import re
import sqlite3
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from larbin_py.export.archive import Unreadable
from larbin_py.export.redirects import load_redirects
from larbin_py.export.rows import Row, Source
from larbin_py.outputs.archiving.receipts import Receipts
from larbin_py.outputs.warc_members import DamagedMember, Member, members_in
from larbin_py.outputs.warc_records import RENDERED, REQUESTED
from larbin_py.web.urls import fold_escapes, without_route

SCHEMA = """
    CREATE TABLE chosen_urls (url TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE captures (source, file, offset, PRIMARY KEY (source, file, offset)) WITHOUT ROWID;
    CREATE TABLE records (
        source, file, offset, length, kind, url, date, original_url, original_date, chosen DEFAULT 0,
        rendered_url,  -- with any route, if the page was rendered
        PRIMARY KEY (source, file, offset)
    ) WITHOUT ROWID;
    CREATE TABLE requested (source, file, offset, url);
"""
_REQUESTED = re.compile(rf"\r\n{REQUESTED}: (\S+)")
_CHOOSE_ORIGINALS = """UPDATE records SET chosen = 1 WHERE kind = 'response' AND (url, date) IN (
    SELECT original_url, original_date FROM records WHERE chosen AND kind = 'revisit'
)"""
_CHOOSE = f"""
    CREATE INDEX redirects_by_target ON redirects (target);
    CREATE INDEX records_by_url ON records (url, date);
    WITH RECURSIVE leading(url) AS (
        SELECT url FROM chosen_urls
        UNION SELECT r.url FROM leading CROSS JOIN redirects r ON r.target = leading.url
    ) UPDATE records SET chosen = 1 WHERE coalesce(rendered_url, url) IN leading;
    {_CHOOSE_ORIGINALS};
    -- A rendered page replays only with what its scripts asked for.
    UPDATE records SET chosen = 1 WHERE url IN (
        SELECT requested.url FROM requested CROSS JOIN records USING (source, file, offset) WHERE chosen
    );
    -- A revisit has no body of its own, so it comes with its original or not at all.
    {_CHOOSE_ORIGINALS};
    UPDATE records AS revisit SET chosen = 0 WHERE kind = 'revisit' AND NOT EXISTS (
        SELECT 1 FROM records
        WHERE url = revisit.original_url AND date = revisit.original_date AND kind = 'response'
    );
"""


class File(NamedTuple):
    source: int
    name: str  # within the crawl folder


class Record(NamedTuple):
    offset: int
    length: int  # with the conversion record and the request that follow it


class Records:
    """The database knows where each URL's latest content is, but only the files know of all other records."""

    def __init__(self, db: sqlite3.Connection, sources: Sequence[Source]) -> None:
        self._db, self._sources = db, sources
        self.damaged: set[str] = set()  # files that could not be read to their end

    def choose(self, row: Row) -> None:
        urls = {row.url, row.content_url} if row.capture else {row.url}
        urls |= set(map(without_route, urls))
        self._db.executemany("REPLACE INTO chosen_urls (url) VALUES (?)", zip(map(fold_escapes, urls)))
        if capture := row.capture:
            place = self._sources.index(row.source), capture.file, capture.offset
            self._db.execute("REPLACE INTO captures (source, file, offset) VALUES (?, ?, ?)", place)

    def find(self) -> None:
        """Call it once all is chosen."""
        for number, source in enumerate(self._sources):
            paths = source.archive.path.glob("warc/larbin-*.warc.gz*")
            names = {path.name.removesuffix(".open") for path in paths if path.suffix in (".gz", ".open")}
            for name in names.union(Receipts(source.archive.path / "warc").names()):
                self._scan(File(number, f"warc/{name}"), 0)
        # A capture may lie beyond some damage, or in a file that is still on its way to warc/.
        known = "SELECT 1 FROM records WHERE source = ? AND file = ? AND offset = ?"
        for number, name, offset in self._db.execute(
            "SELECT source, file, offset FROM captures ORDER BY 1, 2, 3"
        ):
            if not self._db.execute(known, (number, name, offset)).fetchone():
                self._scan(File(number, name), offset)
        load_redirects(self._db, self._sources)
        self._db.executescript(_CHOOSE)

    def files(self) -> list[File]:
        query = "SELECT DISTINCT source, file FROM records WHERE chosen ORDER BY file, source"
        return list(map(File._make, self._db.execute(query)))

    def chosen_in(self, file: File) -> Iterator[Record]:
        query = """SELECT offset, length FROM records
            WHERE source = ? AND file = ? AND (chosen OR kind = 'warcinfo') ORDER BY offset"""
        return map(Record._make, self._db.execute(query, file))

    def members(self, file: File, offset: int) -> Iterator[Member]:
        return members_in(partial(self._sources[file.source].archive.read, file.name), offset, file.name)

    def pieces(self, file: File, record: Record) -> Iterator[bytes]:
        return self._sources[file.source].archive.pieces(file.name, record.offset, record.length)

    def _note_rendered(self, file: File, offset: int, member: Member) -> None:
        """`offset` is that of the page's response or revisit record."""
        self._db.execute(
            "UPDATE records SET rendered_url = ? WHERE source = ? AND file = ? AND offset = ?",
            (fold_escapes(member.fields()[RENDERED]), *file, offset),
        )
        head = member.start.partition(b"\r\n\r\n")[0].decode(errors="replace")
        self._db.executemany(
            "INSERT INTO requested (source, file, offset, url) VALUES (?, ?, ?, ?)",
            [(*file, offset, fold_escapes(url)) for url in _REQUESTED.findall(head)],
        )

    def _scan(self, file: File, offset: int) -> None:
        insert = """REPLACE INTO records
            (source, file, offset, length, kind, url, date, original_url, original_date)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        lengthen = "UPDATE records SET length = ? WHERE source = ? AND file = ? AND offset = ?"
        with contextlib.suppress(Unreadable):  # Each page that needs the file has reported it.
            try:
                for member in self.members(file, offset):
                    fields = member.fields()
                    if (kind := fields.get("WARC-Type")) in ("conversion", "request"):
                        self._db.execute(lengthen, (member.end - offset, *file, offset))
                    else:
                        offset = member.offset
                        own = fold_escapes(fields.get("WARC-Target-URI", "")), fields.get("WARC-Date")
                        original_url = fold_escapes(fields.get("WARC-Refers-To-Target-URI", ""))
                        original = original_url, fields.get("WARC-Refers-To-Date")
                        self._db.execute(insert, (*file, offset, member.end - offset, kind, *own, *original))
                    if RENDERED in fields:
                        self._note_rendered(file, offset, member)
            except DamagedMember:
                self.damaged.add(str(self._sources[file.source].archive.path / file.name))
