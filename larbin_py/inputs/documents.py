"""Documents that can only be read whole: ZIP, workbooks, Parquet, JSON and bookmarks."""

import json
import os
import select
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from larbin_py.inputs.columns import SAMPLE_ROWS, find_reading
from larbin_py.inputs.delimiters import is_blank
from larbin_py.inputs.fields import rejection, shown
from larbin_py.inputs.notes import RowNotes
from larbin_py.inputs.rows import Layout, Row, is_total, seeds_among
from larbin_py.inputs.seed import Batch, Rejected, Seed
from larbin_py.inputs.wanted import Wanted
from larbin_py.web.textstream import SLICE, StreamError

MAGIC_SIZE = 4
BINARY_KINDS = {b"PK\3\4": "ZIP", b"\xd0\xcf\x11\xe0": "workbook", b"PAR1": "Parquet file"}

_MAX_SIZE = 4 << 30
_WAIT_SECONDS = 0.002
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_NOT_THE_LIST = (".", "readme", "licen")


class Document:
    """Kept in a nameless temporary file until its last byte has come. Its methods raise StreamError."""

    def __init__(self, kind: str, wanted: Wanted) -> None:
        self._kind, self._wanted = kind, wanted
        self._file = tempfile.SpooledTemporaryFile(SLICE)  # noqa: SIM115

    def __del__(self) -> None:
        self._file.close()

    def add(self, data: bytes) -> None:
        if self._file.tell() + len(data) > _MAX_SIZE:
            raise StreamError(f"the {self._kind} is larger than {_MAX_SIZE >> 30} GiB")
        try:
            self._file.write(data)
        except OSError as error:
            raise StreamError(f"cannot keep the {self._kind} in a temporary file: {error.strerror}") from None

    def read(self, read_member: Callable[[Iterable[bytes]], Iterator[Batch]]) -> Iterator[Batch]:
        if self._kind != "ZIP":
            return self._read_tables(self._kind)
        try:
            archive = zipfile.ZipFile(self._file)
        except zipfile.BadZipFile, NotImplementedError, ValueError, OSError:
            raise StreamError("the ZIP is damaged or cut short") from None
        if _WORKBOOK_MEMBERS.intersection(archive.namelist()):
            return self._read_tables("workbook")
        return read_member(_only_member(archive))

    def _read_tables(self, kind: str) -> Iterator[Batch]:
        table = _Table("", self._wanted)
        tables = [table]
        for items in self._converted(kind):
            batch = Batch()
            for item in items:
                match item:
                    case {"error": error}:
                        table.end(batch)
                        yield batch
                        raise StreamError(shown(error))
                    case {"note": note}:
                        batch.notes.append(shown(note))
                    case {"sheet": name}:
                        table.end(batch)
                        tables.append(table := _Table(f"sheet {shown(name)}: ", self._wanted))
                    case [number, cells]:
                        table.add(batch, Row(number, cells, ", ".join(filter(None, cells))))
            yield batch
        table.end(batch := Batch())
        has_values = any(table.has_values for table in tables)
        for table in tables:
            if table.unread and has_values:
                batch.notes.append(f"{table.place}skipped, as no column holds {self._wanted.noun}s")
            elif table.unread:
                batch.rejected.append(Rejected(1, "", f"{table.place}no column holds {self._wanted.noun}s"))
        yield batch

    def _converted(self, kind: str) -> Iterator[list[Any]]:
        """What the converter writes, a slice at a time, with no long wait for any."""
        # It must run this very package, whatever the current folder holds.
        paths = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
        try:
            self._file.rollover()
            self._file.flush()
            os.lseek(self._file.fileno(), 0, os.SEEK_SET)
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "larbin_py.inputs.convert", kind],
                stdin=self._file,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
                start_new_session=True,  # a Ctrl-C is for the crawl, which must not take this for a bad file
            )
        except OSError as error:
            raise StreamError(f"cannot start the reader of the {kind}: {error.strerror}") from None
        assert process.stdout
        output, rest = select.poll(), b""
        output.register(process.stdout)
        with process:
            try:
                while True:
                    if not output.poll(_WAIT_SECONDS * 1000):
                        yield []
                    elif data := os.read(process.stdout.fileno(), SLICE):
                        *lines, rest = (rest + data).split(b"\n")
                        yield [json.loads(line) for line in lines]
                    elif process.wait():
                        raise StreamError(f"the {kind} is damaged, or too large for this machine's memory")
                    else:
                        return
            finally:
                process.kill()


def _only_member(archive: zipfile.ZipFile) -> Iterator[bytes]:
    members = [
        member
        for member in archive.infolist()
        if not member.filename.endswith("/")
        and not PurePosixPath(member.filename).name.lower().startswith(_NOT_THE_LIST)
    ]
    if len(members) != 1:
        names = shown(", ".join(member.filename for member in members))
        raise StreamError(
            f"the ZIP holds {len(members)} files, not one: unpack it and give the list ({names})"
        )
    try:
        with archive.open(members[0].filename) as stream:
            while data := stream.read(SLICE):
                yield data
    except Exception as error:  # each way of packing has its own, and so has a missing password
        raise StreamError(f"the ZIP cannot be read: {shown(str(error))}") from None


class _Table:
    """Rows that come as cells: a sheet, the items of JSON, or a Parquet file."""

    def __init__(self, place: str, wanted: Wanted) -> None:
        self.place, self._wanted = place, wanted
        self.has_values = False
        self.unread = 0  # the rows before any that held a value
        self._sample: list[Row] = []
        self._layout: Layout | None = None
        self._is_ambiguous = False
        self._line = 0
        self._notes = RowNotes(lambda: f"{place}row {self._line}")

    def add(self, batch: Batch, row: Row) -> None:
        if self._is_ambiguous or is_blank(row.text):
            return
        if self._layout:
            self._read(batch, self._layout, row)
            return
        self._sample.append(row)
        if len(self._sample) == SAMPLE_ROWS:
            self.end(batch)

    def end(self, batch: Batch) -> None:
        """Reads the sample, however short."""
        sample, self._sample = self._sample, []
        reading = find_reading(sample, "\t", self._wanted)
        if not reading:
            self.unread += sum(bool(row.line) for row in sample)
            self._sample = [row for row in sample if not row.line]
            return
        self.has_values, self.unread = True, 0
        if reading.ambiguity:
            self._is_ambiguous = True
            batch.rejected.append(Rejected(1, "", self.place + reading.ambiguity))
            return
        self._layout = reading.layout
        batch.notes += [self.place + note for note in reading.notes]
        for row in sample:
            if row.line not in reading.skipped:
                self._read(batch, reading.layout, row)

    def _read(self, batch: Batch, layout: Layout, row: Row) -> None:
        if is_total(row.cells, self._wanted):
            batch.notes.append(f"{self.place}skipped row {row.line} as a row of totals")
            return
        self._line = row.line
        try:
            batch.seeds += self._seeds(layout, row)
            batch.notes += self._notes.take()
        except ValueError as error:
            if not layout.is_header(row.cells) and not row.text.startswith("#"):
                batch.rejected.append(rejection(row.line, row.text, f"{self.place}{error}"))

    def _seeds(self, layout: Layout, row: Row) -> list[Seed]:
        if not layout.delimiter and (seeds := seeds_among(row.cells, self._wanted)):
            return seeds
        return [layout.seed(row.cells, self._wanted, self._notes.bad_option)]
