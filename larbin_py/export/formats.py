"""The formats that go to a stream."""

import csv
import io
import json
import os
import sys
from pathlib import Path
from typing import BinaryIO

from larbin_py.errors import UsageError
from larbin_py.export.archive import Unreadable
from larbin_py.export.page import Page
from larbin_py.export.records import Fields, Records
from larbin_py.export.rows import Row
from larbin_py.text import printable, spreadsheet_safe, timestamp

OUTCOME_COLUMNS = "url,outcome,status,time,final_url,via,depth,type,size,tag,detail"
_BUFFER_SIZE = 256 * 1024


class Format:
    renamed = 0  # pages that could not have their own name

    def write(self, row: Row, page: Page | None) -> None:
        """`page` is None for a URL with nothing stored."""
        raise NotImplementedError

    def finish(self) -> list[str]:
        """After the last row. Returns notes for the user."""
        return []


def open_stream(output: Path | None) -> BinaryIO:
    if not output:
        return open(sys.stdout.fileno(), "wb", _BUFFER_SIZE, closefd=False)
    if os.path.isfile(output):  # a device or a named pipe loses nothing
        raise UsageError(f"{output} exists; remove it, or name another file with -o")
    return open(output, "wb", _BUFFER_SIZE)


class JsonLines(Format):
    """In ASCII, like crawl.jsonl, so no line can steer a terminal."""

    def __init__(self, stream: BinaryIO, records: Records) -> None:
        self._stream, self._records = stream, records
        self._encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

    def write(self, row: Row, page: Page | None) -> None:
        record = self._records.of(row, page)
        record["time"] = timestamp(record["time"])
        for name in ("tag", "truncated", "rendered"):
            if not record[name]:
                del record[name]
        self._stream.write(f"{self._encode(record)}\n".encode())


class Outcomes(Format):
    """All text is quoted, so that a spreadsheet that splits at semicolons finds no new cell in it."""

    def __init__(self, stream: BinaryIO, fields: Fields, since: float | None) -> None:
        self._stream, self._line, self._fields, self._since = stream, io.StringIO(), fields, since
        self._csv = csv.writer(self._line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        columns = [OUTCOME_COLUMNS, *([] if since is None else ["change"]), *fields.selectors]
        stream.write(f"{','.join(columns)}\n".encode())

    def write(self, row: Row, page: Page | None) -> None:
        self._csv.writerow(
            (
                *(_cell(row.given or row.url), row.outcome, row.status or ""),
                timestamp(row.time) if row.time else "",
                *(_cell(row.redirect or row.url), row.via or "", row.depth),
                *((_cell(page.media_type), page.capture.size) if page and row.confirmed else ("", "")),
                *(_cell(row.tag), _cell(row.detail)),
                *(() if self._since is None else (row.change_since(self._since),)),
                *(_cell(text or "") for text in self._fields.of(page).values()),
            )
        )
        self._stream.write(self._line.getvalue().encode())
        self._line.seek(0)
        self._line.truncate()


def _cell(text: str) -> str:
    return text and spreadsheet_safe(text if text.isprintable() else printable(text))


class LinkGraph(Format):
    """Every cell starts with http, and none holds a control character."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        stream.write(b"source,target,kind\n")

    def write(self, row: Row, page: Page | None) -> None:
        if row.redirect:
            self._edges(row.url, [row.redirect], "redirect")
        if page:
            self._edges(page.url, page.links(), "link")

    def _edges(self, source: str, targets: list[str], kind: str) -> None:
        """A page has many, so they are quoted all at once. Only a host name can hold a quote."""
        start, end = '"{}","'.format(source.replace('"', '""')), f'","{kind}"\n'
        for at in range(0, len(targets), 1000):
            lines = "\n".join(targets[at : at + 1000]).replace('"', '""').replace("\n", end + start)
            self._stream.write(f"{start}{lines}{end}".encode())


class BarePages(Format):
    """Nothing but the content: in a form, or else the bytes that the server meant."""

    def __init__(self, stream: BinaryIO, form: str | None, spool: Path) -> None:
        self._stream, self._form, self._spool = stream, form, spool

    def write(self, row: Row, page: Page | None) -> None:
        assert page
        on_terminal = self._stream.isatty()
        if not self._form and not on_terminal:
            with page.pieces(self._spool) as content:
                self._stream.writelines(content)
            return
        if (text := page.as_form(self._form or "html")) is None:
            raise Unreadable("what is not text can only go to a file or a pipe, without --content")
        if on_terminal:
            lines = text.replace("\r\n", "\n").split("\n")
            text = "\n".join(printable(line.expandtabs()) for line in lines)
        self._stream.write((text.removesuffix("\n") + "\n").encode(errors="replace"))
