"""Lists, tables and JSON Lines, read a line at a time.

Nothing here looks ahead to find the format, so the result is the same however the text arrives, and a
URL typed into a pipe comes out at once.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from larbin_py.inputs.fields import is_normal_host, is_normal_url, parse_seed, rejection
from larbin_py.inputs.rows import DELIMITERS, Layout, header_layout, headerless_row, json_seed, split_row
from larbin_py.inputs.seed import Batch, Rejected, Seed
from larbin_py.web.textstream import MAX_LINE_LENGTH, LineSplitter, StreamError

# The work of a batch, where a plain URL in normal form counts 1.
_BATCH_EFFORT = 2000
_MAX_TITLE_LINES = 50
_MAX_ROW_LINES = 50
_MAX_BINARY_LINES = 20
_MAX_LINES_HELD = 1000  # while a file may yet prove to be binary

_NOT_TEXT = "not a text file: give a list, CSV, JSON Lines or a sitemap, in UTF-8, plain or gzipped"
_BLANK = re.compile(r'(?:[\s,;|]|"")*+')
_BINARY = re.compile("[\0-\x08\x0e-\x19]")
_SEPARATOR_LINE = re.compile(r'"?sep=([,;|\t])"?[,;| \t]*', re.IGNORECASE)
_TRAILING_COMMENT = re.compile(r"\s#")
_JSON_ARRAY = re.compile(r'\[\s*+(?:["{]|\Z)')
_URL_WITH_PATH = re.compile(r"[A-Za-z]+://[^,;|/]*+/")
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]{3,6}[!?])[,;|\t]")
_SEED_DEFAULTS = Seed("", "")[2:]


class _RowGoesOn(Exception):
    """A quoted cell is still open at the last line received."""


@dataclass
class LineState:
    """All that the lines read so far mean for those to come."""

    line: int = 0  # the last one read
    has_seeds: bool = False
    layout: Layout | None = None
    separator: str = ""  # from Excel's "sep=" line
    binary_lines: int = 0  # with control characters, while there are no seeds


class LineReader:
    def __init__(self, state: LineState) -> None:
        self._state = state
        self._splitter = LineSplitter()
        self._open_row: list[str] = []
        self._titles: list[Rejected] = []  # bad lines at the top, which a header will excuse

    @property
    def line(self) -> int:
        return self._state.line + 1

    @property
    def unfinished(self) -> bool:
        return bool(self._splitter.partial or self._open_row or self._titles)

    def state(self) -> LineState:
        return replace(self._state)

    def abandon(self) -> Iterator[Batch]:
        """What is left of the whole lines, when the rest cannot be had."""
        self._splitter.partial = ""
        self._state.binary_lines = 0
        return self.feed("", final=True)

    def feed(self, text: str, final: bool = False) -> Iterator[Batch]:
        """Raises StreamError if it is not text."""
        lines = self._open_row + self._splitter.split(text, final)
        self._open_row = []
        index = 0
        while True:
            batch = Batch()
            index = self._fill(batch, lines, index, final)
            ended = index == len(lines)
            state = self._state
            if state.binary_lines >= (1 if final and ended else _MAX_BINARY_LINES):
                yield batch
                self._titles, self._open_row = [], []
                state.line = 0  # the fault is the whole file's
                raise StreamError(_NOT_TEXT)
            if final and ended:
                self._release_titles(batch)
            yield batch
            if ended:
                return

    def _fill(self, batch: Batch, lines: list[str], index: int, final: bool) -> int:
        """Reads a batch's worth of lines from this index on, and returns the next index."""
        state = self._state
        lines_before = state.line - index
        effort = 0
        while index < len(lines) and effort < _BATCH_EFFORT and state.binary_lines < _MAX_BINARY_LINES:
            line = lines[index]
            is_list = state.has_seeds and not (state.layout and state.layout.delimiter)
            if is_list and (count := _read_normal(batch, lines, index, _BATCH_EFFORT - effort)):
                index += count
                effort += count
                continue
            state.line = lines_before + index + 1
            rejected_before = len(batch.rejected) + len(self._titles)
            try:
                count = self._read_row(batch, lines, index, final)
            except _RowGoesOn:
                self._open_row = lines[index:]
                state.line -= 1
                return len(lines)
            # A bad line has been tried in every way.
            is_bad = len(batch.rejected) + len(self._titles) > rejected_before
            effort += 6 + len(line) // 2 if is_bad else 1 + count + len(line) // 40
            index += count
        state.line = lines_before + index
        return index

    def _read_row(self, batch: Batch, lines: list[str], index: int, final: bool) -> int:
        """Reads the row that starts at this line, and returns how many lines it takes."""
        state, layout = self._state, self._state.layout
        line = lines[index].lstrip("\ufeff")
        cells: list[str] = []
        count = 1
        try:
            if len(lines[index]) > MAX_LINE_LENGTH:
                raise ValueError(f"the line is longer than {MAX_LINE_LENGTH} characters")
            if _BLANK.fullmatch(line) or self._is_comment(line):
                return 1
            if not (layout and layout.delimiter) or (layout.header_rank is None and line.startswith("{")):
                seed = self._unlabelled(line)
            else:
                if '"' not in line:
                    cells = line.split(layout.delimiter)
                else:
                    cells, count = split_row(_row_lines(lines, index, final), layout.delimiter)
                seed = self._from_cells(layout, cells, line)
        except ValueError as error:
            if not self._take_heading(line):
                self._reject(batch, line, error)
            # The lines that a stray quote took in may be rows of their own.
            return 1 if count > 1 and layout and len(cells) != layout.width else count
        if not state.has_seeds:
            state.has_seeds, state.binary_lines = True, 0
            self._release_titles(batch)
        batch.seeds.append(seed)
        return count

    def _is_comment(self, line: str) -> bool:
        line = line.lstrip()
        if not line.startswith("#") or _SPREADSHEET_ERROR.match(line):
            return False
        # "#" may also name, or begin a cell in, a column of row numbers.
        if (layout := self._state.layout) and layout.url and layout.header_rank is not None:
            return line.startswith("# ") or layout.delimiter not in line
        return not (line[1:2] in tuple(DELIMITERS) and header_layout(line))

    def _from_cells(self, layout: Layout, cells: list[str], line: str) -> Seed:
        if layout.header_rank is not None:
            return layout.seed(cells)
        if len(cells) == layout.width:
            with suppress(ValueError):
                return layout.seed(cells)
        return self._unlabelled(line)

    def _unlabelled(self, line: str) -> Seed:
        """A line with no header to explain it: JSON, one URL, or cells of which one is a URL."""
        state = self._state
        text = line.strip()
        if text.startswith("{"):
            return json_seed(text)
        if text.startswith("[") and _JSON_ARRAY.match(text):
            raise ValueError("a JSON array: write one URL or object on each line instead")
        if text.startswith('"') and text.endswith('"'):
            text = _unquoted(text)
        elif "#" in text and (comment := _TRAILING_COMMENT.search(text)):
            text = text[: comment.start()]
        if state.separator and (row := headerless_row(line, state.separator)):
            return self._first_row_sets_layout(*row)
        try:
            return parse_seed(text)
        except ValueError:
            # A comma within a bad URL is still part of it.
            if row := headerless_row(line, "\t" if _URL_WITH_PATH.match(text) else DELIMITERS):
                return self._first_row_sets_layout(*row)
            raise

    def _first_row_sets_layout(self, seed: Seed, layout: Layout) -> Seed:
        if not self._state.has_seeds and self._state.layout is None:
            self._state.layout = layout
        return seed

    def _take_heading(self, line: str) -> bool:
        """Whether a line that holds no seed is a header or a "sep=" line."""
        state, current = self._state, self._state.layout
        if not state.has_seeds and (separator := _SEPARATOR_LINE.fullmatch(line)):
            state.separator = separator[1]
            return True
        rank = current.header_rank if current else None
        if state.has_seeds and rank is None and state.line > _MAX_TITLE_LINES:
            return False
        if len(line) > MAX_LINE_LENGTH or not (layout := header_layout(line)):
            return False
        if layout == current:  # as where files were joined
            return True
        # A title may look like a header or hold a URL, so a better header may still follow it.
        if rank is None:
            is_header = not state.has_seeds or (layout.width > 1 and layout.header_rank != 1)
        else:
            is_header = not state.has_seeds and (
                (layout.header_rank or 0) <= rank or (current is not None and layout.width > current.width)
            )
        if is_header:
            state.layout = layout
            self._titles.clear()
        return is_header

    def _reject(self, batch: Batch, line: str, reason: ValueError) -> None:
        state = self._state
        self._titles.append(rejection(state.line, line, reason))
        at_top = not state.has_seeds and state.layout is None
        if at_top and _BINARY.search(line):
            state.binary_lines += 1
        if not at_top or state.line > (_MAX_LINES_HELD if state.binary_lines else _MAX_TITLE_LINES):
            self._release_titles(batch)

    def _release_titles(self, batch: Batch) -> None:
        batch.rejected += self._titles
        self._titles = []


def _read_normal(batch: Batch, lines: list[str], start: int, most: int) -> int:
    """The hot path: a run of lines that each hold just a URL or host name in normal form."""
    add, new = batch.seeds.append, tuple.__new__
    end = min(start + most, len(lines))
    for index in range(start, end):
        line = lines[index]
        if is_normal_url(line):
            add(new(Seed, (line, line) + _SEED_DEFAULTS))  # noqa: RUF005 (unpacking is slower)
        elif is_normal_host(line):
            add(new(Seed, (f"https://{line}/", line) + _SEED_DEFAULTS))  # noqa: RUF005
        else:
            return index - start
    return end - start


def _row_lines(lines: list[str], start: int, final: bool) -> Iterator[str]:
    """The lines that one row may span. The limits keep a stray quote from swallowing the file."""
    size = 0
    for index in range(start, start + _MAX_ROW_LINES):
        if index == len(lines):
            if final:
                return
            raise _RowGoesOn
        size += len(lines[index])
        if size > MAX_LINE_LENGTH:
            return
        yield lines[index].lstrip("\ufeff") + "\n"


def _unquoted(text: str) -> str:
    """A JSON string or a lone CSV cell without its quotes. Anything else stays as it is."""
    with suppress(ValueError):
        return str(json.loads(text))
    with suppress(ValueError):
        cells, _ = split_row([text], ",")
        if len(cells) == 1:
            return cells[0]
    return text
