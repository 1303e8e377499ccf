"""A WACZ 1.1.1 package: WARC files, their index and a list of pages, in a ZIP file."""

import collections
import contextlib
import gzip
import hashlib
import itertools
import json
import sqlite3
import struct
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from larbin_py.export import wacz_records
from larbin_py.export.archive import Unreadable
from larbin_py.export.formats import Format, open_stream
from larbin_py.export.page import Page
from larbin_py.export.rows import Row, Source
from larbin_py.export.selection import scratch_database
from larbin_py.frontier.entry import REQUISITE
from larbin_py.outputs.cdxj import line_of_member
from larbin_py.outputs.warc_members import Member
from larbin_py.text import timestamp
from larbin_py.version import __version__
from larbin_py.web.html import HTML_TYPES

_SCHEMA = f"""PRAGMA cache_size = -4000; {wacz_records.SCHEMA}
    CREATE TABLE pages (url TEXT UNIQUE, time, title);
    CREATE TABLE index_lines (key, url, is_response, date, fields, PRIMARY KEY (key, url)) WITHOUT ROWID;
"""
# An index counts whole seconds. Of a URL's records within one, replay must find the last that has a body,
# and not the redirect that led back to it or the revisit that refers to it.
_ADD_LINE = """INSERT INTO index_lines (key, url, is_response, date, fields) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (key, url) DO UPDATE
    SET is_response = excluded.is_response, date = excluded.date, fields = excluded.fields
    WHERE (excluded.is_response, excluded.date) >= (is_response, date)"""
_LINES_A_BLOCK = 3000


class Package(Format):
    def __init__(self, stream: BinaryIO, db: sqlite3.Connection, sources: Sequence[Source]) -> None:
        self._stream, self._db, self._records = stream, db, wacz_records.Records(db, sources)
        self._resources: list[dict[str, Any]] = []
        self.is_whole = False

    def write(self, row: Row, page: Page | None) -> None:
        if page:
            if page.capture.file and not page.capture.length:
                raise Unreadable("a package is made of WARC records, and the crawl's outputMode kept none")
            collections.deque(row.source.archive.stored(page.capture), 0)  # This raises if it is damaged.
            if row.kind != REQUISITE and (page.media_type in (*HTML_TYPES, "application/pdf") or page.title):
                listed = page.url, timestamp(row.content_time), page.title
                self._db.execute("INSERT OR IGNORE INTO pages (url, time, title) VALUES (?, ?, ?)", listed)
        self._records.choose(row)

    def finish(self) -> list[str]:
        self._records.find()
        if not (files := self._records.files()):
            return []
        with zipfile.ZipFile(self._stream, "w") as package:
            for file in files:
                # Copies of one crawl folder have files of the same name.
                name = f"{file.source or ''}{PurePath(file.name).name}"
                self._add(package, f"archive/{name}", self._warc(file, name))
            blocks: list[bytes] = []
            self._add(package, "indexes/index.cdx.gz", self._index(blocks))
            meta = b"!meta 0 " + _line({"format": "cdxj-gzip-1.0", "filename": "index.cdx.gz"})
            self._add(package, "indexes/index.idx", [meta, *blocks])
            self._add(package, "pages/pages.jsonl", self._pages())
            manifest = self._add(package, "datapackage.json", [self._manifest()])
            digest = _line({"path": manifest["path"], "hash": manifest["hash"]})
            self._add(package, "datapackage-digest.json", [digest])
        self.is_whole = True
        return [f"{path} is damaged, so some of its records are left out" for path in self._records.damaged]

    def _add(self, package: zipfile.ZipFile, path: str, pieces: Iterable[bytes]) -> dict[str, Any]:
        """Nothing is compressed again, so that a viewer can read any record by its offset."""
        entry, digest = zipfile.ZipInfo(path, time.localtime()[:6]), hashlib.sha256()
        entry.external_attr = 0o100644 << 16
        # Unless the directory shows an extra field, ReplayWeb.page overlooks the one that ZIP64 adds here.
        entry.extra = struct.pack("<2sHBI", b"UT", 5, 1, int(time.time()))  # the time of change, in UTC
        with package.open(entry, "w", force_zip64=True) as stream:
            for piece in pieces:
                digest.update(piece)
                stream.write(piece)
        name, hash = PurePath(path).name, f"sha256:{digest.hexdigest()}"
        self._resources.append({"name": name, "path": path, "hash": hash, "bytes": entry.file_size})
        return self._resources[-1]

    def _warc(self, file: wacz_records.File, name: str) -> Iterator[bytes]:
        """The chosen records, byte for byte. Each is indexed at its new place."""
        size = 0
        for record in self._records.chosen_in(file):
            if not (member := next(self._records.members(file, record.offset), None)):
                raise Unreadable(f"{file.name} was cut while it was being exported; try again")
            self._note(member._replace(offset=size, end=size + member.end - member.offset), name)
            for piece in self._records.pieces(file, record):
                yield piece
                size += len(piece)

    def _note(self, member: Member, file_name: str) -> None:
        if line := line_of_member(member):
            surt, second, unclosed_json = line.split(" ", 2)
            fields, head = json.loads(unclosed_json + '"}') | {"filename": file_name}, member.fields()
            rank = head["WARC-Type"] == "response", head["WARC-Date"]
            self._db.execute(_ADD_LINE, (f"{surt} {second}", fields["url"], *rank, _line(fields)))

    def _index(self, blocks: list[bytes]) -> Iterator[bytes]:
        """Gzip members, so that a viewer loads only those that it needs. `blocks` gets a line for each."""
        lines, offset = self._db.execute("SELECT key, fields FROM index_lines ORDER BY key, url"), 0
        while rows := lines.fetchmany(_LINES_A_BLOCK):
            block = gzip.compress(b"".join(key.encode() + b" " + fields for key, fields in rows), 6, mtime=0)
            (first_key, _), *_ = rows
            blocks.append(f"{first_key} ".encode() + _line({"offset": offset, "length": len(block)}))
            offset += len(block)
            yield block

    def _pages(self) -> Iterator[bytes]:
        rows = self._db.execute("SELECT rowid, url, time, title FROM pages ORDER BY rowid")
        pages = (
            {"id": str(id), "url": url, "ts": time, "title": title or url} for id, url, time, title in rows
        )
        head = {"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}
        return map(_line, itertools.chain([head], pages))

    def _manifest(self) -> bytes:
        fields = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "software": f"larbin-py {__version__}",
            "created": timestamp(time.time()),
            "resources": self._resources,
        }
        for url, date, title in self._db.execute("SELECT url, time, title FROM pages ORDER BY rowid LIMIT 1"):
            fields |= {"title": title or url, "mainPageUrl": url, "mainPageDate": date}
        return _line(fields)


@contextlib.contextmanager
def open_package(output: Path, sources: Sequence[Source]) -> Iterator[Package]:
    """It leaves no file if it fails or has no records, since no viewer would open that."""
    with scratch_database(_SCHEMA) as db:
        package = Package(stream := open_stream(output), db, sources)
        try:
            with stream:
                yield package
        finally:
            if not package.is_whole and output.is_file():
                output.unlink()


def _line(fields: dict[str, Any]) -> bytes:
    return f"{json.dumps(fields)}\n".encode()
