"""Lists, tables and JSON Lines, read a line at a time once a sample has shown what they are."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate

from larbin_py.inputs.columns import SAMPLE_ROWS
from larbin_py.inputs.delimiters import RowGoesOn, cells_at, is_blank, is_json, read_sample
from larbin_py.inputs.fields import is_normal_host, is_normal_url, rejection, shown
from larbin_py.inputs.notes import RowNotes
from larbin_py.inputs.rows import Layout, is_total, is_whole, json_record, json_seed, lone_seeds, seeds_among
from larbin_py.inputs.seed import Batch, Seed
from larbin_py.inputs.wanted import Wanted
from larbin_py.web.textstream import MAX_LINE_LENGTH, LineSplitter, StreamError

# The work of a batch, where a plain URL in normal form counts 1.
_BATCH_EFFORT = 2000
_LAST_HEADER_LINE = 50
_SAMPLE_SIZE = 64 * 1024

_NOT_TEXT = "not a text file: give a list, a table, JSON, a sitemap, bookmarks, a workbook or Parquet"
_BINARY = re.compile("[\0-\x08\x0e-\x19]")
_NUMBERED_ROW_PUT_ASIDE = re.compile(r"#\s+[0-9]+[,;|\t]")
_SEED_DEFAULTS = Seed("", "")[2:]


@dataclass
class LineState:
    """All that the lines read so far mean for those to come."""

    line: int = 0  # the last one read
    layout: Layout | None = None  # None until a sample has shown it


class LineReader:
    def __init__(self, state: LineState, wanted: Wanted) -> None:
        self._state, self._wanted = state, wanted
        self._splitter = LineSplitter()
        self._held: list[str] = []  # the sample so far, or a row that is still open
        self._skipped: set[int] = set()
        self._alone: set[int] = set()
        self._has_marks = False  # that may stand between two URLs in normal form
        self._notes = RowNotes(lambda: f"line {state.line}")

    @property
    def line(self) -> int:
        return self._state.line + 1

    @property
    def within_line(self) -> bool:
        return bool(self._splitter.partial)

    @property
    def unfinished(self) -> bool:
        return bool(self._splitter.partial or self._held)

    def state(self) -> LineState:
        return replace(self._state)

    def abandon(self) -> Iterator[Batch]:
        """What is left of the whole lines, when the rest cannot be had."""
        self._splitter.partial = ""
        with suppress(StreamError):
            yield from self.feed("", final=True)

    def feed(self, text: str, final: bool = False, flush: bool = False) -> Iterator[Batch]:
        """With `flush`, a short sample will do. Raises StreamError if it is no text, or is ambiguous."""
        lines = self._held + self._splitter.split(text, final)
        self._has_marks = self._has_marks or "," in text or ";" in text
        self._held = []
        while lines and self._state.layout is None:
            sizes = accumulate(map(len, lines[:SAMPLE_ROWS]), initial=0)
            sample = [
                line for line, size in zip(lines[:SAMPLE_ROWS], sizes, strict=False) if size < _SAMPLE_SIZE
            ]
            is_enough = final or len(sample) < len(lines)
            if is_enough or flush:
                yield Batch(notes=self._choose_layout(sample, is_enough))
            if self._state.layout is None:
                if not is_enough:
                    self._held = lines
                    return
                yield from self._read(sample, final=True)
                lines = lines[len(sample) :]
        yield from self._read(lines, final)

    def _choose_layout(self, sample: list[str], is_enough: bool) -> list[str]:
        if is_enough and 2 * sum(bool(_BINARY.search(line)) for line in sample) > sum(map(bool, sample)):
            raise StreamError(_NOT_TEXT)
        reading = read_sample(sample, self.line, self._wanted)
        if not reading or not (reading.values or is_enough):
            return []
        if reading.ambiguity:
            raise StreamError(reading.ambiguity)
        self._state.layout, self._skipped, self._alone = reading.layout, reading.skipped, reading.alone
        return reading.notes

    def _read(self, lines: list[str], final: bool) -> Iterator[Batch]:
        index = 0
        while True:
            batch = Batch()
            index = self._fill(batch, lines, index, final)
            batch.notes += self._notes.take()
            yield batch
            if index == len(lines):
                return

    def _fill(self, batch: Batch, lines: list[str], index: int, final: bool) -> int:
        """Reads a batch's worth of lines from this index on, and returns the next index."""
        state = self._state
        layout = state.layout or Layout()
        is_list = self._wanted.is_url and not layout.delimiter
        lines_before = state.line - index
        effort = 0
        while index < len(lines) and effort < _BATCH_EFFORT:
            state.line = lines_before + index + 1
            if state.line in self._skipped:
                index += self._lines_of_row(layout, lines, index)
                continue
            # A title may look like a host name, so the lines to skip come first.
            if (
                is_list
                and not self._skipped
                and (count := _read_normal(batch, lines, index, _BATCH_EFFORT - effort, self._has_marks))
            ):
                index += count
                effort += count
                continue
            length, rejected_before = len(lines[index]), len(batch.rejected)
            try:
                count = self._read_row(
                    batch, Layout() if state.line in self._alone else layout, lines, index, final
                )
            except RowGoesOn:
                self._held = lines[index:]
                state.line -= 1
                return len(lines)
            # A bad line has been tried in every way.
            effort += 6 + length // 2 if len(batch.rejected) > rejected_before else 1 + count + length // 40
            index += count
            if state.layout not in (layout, None):  # a header has come
                break
        state.line = lines_before + index
        return index

    def _lines_of_row(self, layout: Layout, lines: list[str], index: int) -> int:
        self._skipped.remove(self._state.line)
        with suppress(ValueError):
            return cells_at(lines, index, layout.delimiter, final=True)[1] if layout.delimiter else 1
        return 1

    def _read_row(self, batch: Batch, layout: Layout, lines: list[str], index: int, final: bool) -> int:
        """Reads the row that starts at this line, and returns how many lines it takes."""
        line = lines[index].lstrip("\ufeff")
        cells, count = [line], 1
        try:
            if len(lines[index]) > MAX_LINE_LENGTH:
                raise ValueError(f"the line is longer than {MAX_LINE_LENGTH} characters")
            if is_blank(line) or (line.lstrip().startswith("#") and self._is_comment(layout, line)):
                return 1
            if line.lstrip().startswith("{") and (is_json(line) or not layout.delimiter):
                batch.seeds.append(
                    json_seed(json_record(line), layout.key, self._wanted, self._notes.bad_option)
                )
            elif layout.delimiter:
                cells, count = cells_at(lines, index, layout.delimiter, final)
                if is_total(cells, self._wanted):
                    batch.notes.append(f"skipped line {self._state.line} as a row of totals")
                else:
                    batch.seeds += self._from_cells(layout, cells, line)
            else:
                batch.seeds += (seeds := lone_seeds(line, self._wanted))
                if len(seeds) > 1 and "?" in seeds[0].url and is_whole(line, self._wanted):
                    self._notes.add(
                        "several",
                        f"read line {self._state.line} as several URLs; if it is one, write ',' as %2C",
                    )
        except ValueError as error:
            if not layout.is_header(cells) and not self._take_late_header(layout, line):
                batch.rejected.append(rejection(self._state.line, line, error))
            # The lines that a stray quote took in may be rows of their own.
            return count if len(cells) == layout.width else 1
        return count

    def _take_late_header(self, layout: Layout, line: str) -> bool:
        """From a pipe, the first URLs may have been read before a table begins."""
        if layout.header or not self._wanted.is_url or self._state.line > _LAST_HEADER_LINE:
            return False
        reading = read_sample([line], self._state.line, self._wanted)
        if not (reading and reading.is_named and reading.layout.delimiter):
            return False
        self._state.layout = reading.layout
        return True

    def _is_comment(self, layout: Layout, line: str) -> bool:
        """For a line that starts with "#", as a caption or a row number may too."""
        if not layout.column or layout.delimiter == " " or _NUMBERED_ROW_PUT_ASIDE.match(line):
            return True
        try:
            cells, _ = cells_at([line], 0, layout.delimiter, final=True)
        except ValueError:
            return True
        if len(cells) <= layout.column or not any(map(self._wanted.grade, cells[layout.column :])):
            return True
        self._notes.add("#", f"read line {self._state.line} as a row, not as a comment: {shown(line)[:60]}")
        return False

    def _from_cells(self, layout: Layout, cells: list[str], line: str) -> list[Seed]:
        # A URL with a comment after it, or a plain URL among rows that start with something else.
        is_stray = layout.column and not layout.header and line.startswith("http")
        if (is_stray or " #" in cells[0]) and is_whole(line, self._wanted):
            return lone_seeds(line, self._wanted)
        try:
            return [layout.seed(cells, self._wanted, self._notes.bad_option)]
        except ValueError:
            if layout.header and layout.delimiter != " ":
                raise
            # With no header to hold it to, a row may have its value in another cell.
            if len(cells) > 1 and any(map(self._wanted.grade, cells[layout.column : layout.column + 1])):
                raise
            if len(cells) > 1 and not is_whole(line, self._wanted):
                if seeds := seeds_among(cells, self._wanted):
                    return seeds
                if layout.delimiter != " ":
                    raise
            return lone_seeds(line, self._wanted)


def _read_normal(batch: Batch, lines: list[str], start: int, most: int, has_marks: bool) -> int:
    """The hot path: a run of lines that each hold just a URL or host name in normal form."""
    add, new = batch.seeds.append, tuple.__new__
    end = min(start + most, len(lines))
    for index in range(start, end):
        line = lines[index]
        if is_normal_url(line) and not (has_marks and ("," in line or ";" in line) and line.count("://") > 1):
            add(new(Seed, (line, line) + _SEED_DEFAULTS))  # noqa: RUF005 (unpacking is slower)
        elif is_normal_host(line):
            add(new(Seed, (f"https://{line}/", line) + _SEED_DEFAULTS))  # noqa: RUF005
        else:
            return index - start
    return end - start
