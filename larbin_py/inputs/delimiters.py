"""Tells from a sample of lines whether they are a list, JSON Lines or a table, and what parts its cells.

A URL may hold commas, semicolons and pipes, so one of these is a delimiter only on evidence.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from larbin_py.inputs.columns import Reading, find_reading
from larbin_py.inputs.rows import (
    DELIMITERS,
    MAX_COLUMNS,
    Layout,
    Row,
    bare_text,
    cell_of,
    is_one_cell,
    json_record,
    split_row,
)
from larbin_py.inputs.wanted import FILE_ENDING, Wanted
from larbin_py.web.textstream import MAX_LINE_LENGTH

# Empty cells, the rules and fences of Markdown, and a comment as programs write it above JSON.
is_blank = re.compile(r'(?:[\s,;|:-]|"")*+|```\w*+\s*+|// .*').fullmatch

_MAX_ROW_LINES = 50
_SEPARATOR_LINE = re.compile(r'"?sep=([,;|\t])"?[,;| \t]*', re.IGNORECASE)
# A first cell such as "#1", "#N/A" or, before a tab, any text. Other lines with "#" tell nothing of a table.
_HASH_CELL = re.compile(r"#[^\s,;|.]*+[,;|]|#[^\t]*[^\t ]\t|#\t(?!http)")
_NUMBER_OR_DATE = re.compile(r"[-+$€£]?[0-9][0-9.,:/TZ+-]*%?")
_MEDIA_TYPE = re.compile(r"(?:text|image|application|audio|video)/[\w.+-]+")
_NEVER_IN_URL = re.compile(r"\s|%(?![0-9A-Fa-f]{2})|\Ahttps?://|\A\Z")
_REST_OF_URL = re.compile(rf"[/=&]|\A(?:[_+]|%20)|{FILE_ENDING}\Z", re.IGNORECASE)
_END_OF_URL = re.compile(rf"(?:/|{FILE_ENDING})\Z", re.IGNORECASE)
_OPEN_END = re.compile(r"\?|/@")  # a query or a place on a map, where lists of numbers are usual


class RowGoesOn(Exception):
    """A quoted cell is still open at the last line received."""


def cells_at(lines: list[str], index: int, delimiter: str, final: bool) -> tuple[list[str], int]:
    """The cells of the row that starts at this line, and how many lines it takes. Raises ValueError."""
    line = lines[index].lstrip("\ufeff")
    if delimiter == " ":
        return bare_text(line).split(), 1
    if '"' not in line:
        return line.split(delimiter), 1
    try:
        return split_row(_row_lines(lines, index, final), delimiter)
    except ValueError:
        if delimiter != "\t":
            raise
        return line.split(delimiter), 1  # most writers of TSV take a quote for a letter


def _row_lines(lines: list[str], start: int, final: bool) -> Iterator[str]:
    """The lines that one row may span. The limits keep a stray quote from swallowing the file."""
    size = 0
    for index in range(start, start + _MAX_ROW_LINES):
        if index == len(lines):
            if final:
                return
            raise RowGoesOn
        size += len(lines[index])
        if size > MAX_LINE_LENGTH:
            return
        yield lines[index].lstrip("\ufeff") + "\n"


def read_sample(lines: list[str], first_line: int, wanted: Wanted) -> Reading | None:
    """None if the lines hold no value, however they are read."""
    lines = [line.lstrip("\ufeff") if len(line) <= MAX_LINE_LENGTH else "" for line in lines]
    if lines and (separator := _SEPARATOR_LINE.fullmatch(lines[0])):
        rows = _rows(lines[1:], first_line + 1, separator[1])
        if reading := find_reading(rows, separator[1], wanted):
            reading.skipped.add(first_line)
        return reading
    if reading := _as_json(lines, first_line, wanted):
        return reading

    whole = [
        Row(number, [bare_text(line)], line, line.lstrip().startswith("#"))
        for number, line in enumerate(lines, first_line)
        if not is_blank(line)
    ]
    as_list = find_reading(whole, "", wanted)
    listed = {row.line for row in as_list.values if is_one_cell(row.text, wanted)} if as_list else set()
    tables, doubts = [], []
    for delimiter in DELIMITERS + " ":
        if not any(delimiter in row.text for row in whole):
            continue
        if not (reading := find_reading(_rows(lines, first_line, delimiter), delimiter, wanted)):
            continue
        is_table, doubt = _is_table(reading, delimiter, listed, wanted)
        if is_table:
            reading.notes += [doubt] if doubt else []
            tables.append(reading)
        elif doubt:
            doubts.append(doubt)
    if tables:
        return max(tables, key=_merit)
    if as_list:
        as_list.notes += doubts[:1]
    return as_list


def _rows(lines: list[str], first_line: int, delimiter: str) -> list[Row]:
    rows, index = [], 0
    while index < len(lines):
        line, count = lines[index], 1
        if not is_blank(line):
            is_remark = line.lstrip().startswith("#") and (delimiter == " " or not _HASH_CELL.match(line))
            try:
                cells, count = cells_at(lines, index, delimiter, final=True)
            except ValueError:
                cells = [line]
            rows.append(Row(first_line + index, cells, line, is_remark))
        index += 1 if rows and rows[-1].is_remark else count
    return rows


def _as_json(lines: list[str], first_line: int, wanted: Wanted) -> Reading | None:
    records = {}
    for number, line in enumerate(lines, first_line):
        if line.lstrip().startswith("{"):
            with suppress(ValueError):
                records[number] = json_record(line)
    if not records:
        return None
    keys = list(dict.fromkeys(key for record in records.values() for key in record))[:MAX_COLUMNS]
    rows = [Row(line, [cell_of(record.get(key)) for key in keys], "") for line, record in records.items()]
    reading = find_reading([Row(0, keys, ""), *rows], "", wanted)
    if not reading or 2 * len(records) < sum(not is_blank(line) and line[0] != "#" for line in lines):
        return None
    reading.layout = Layout(key=keys[reading.layout.column])
    return reading


def _split_rows(reading: Reading) -> list[Row]:
    return [row for row in reading.values if len(row.cells) > 1]


def _merit(reading: Reading) -> tuple[int, ...]:
    layout, split = reading.layout, _split_rows(reading)
    # In "http://a.test/p;3,5" each mark leaves a URL, but only the first leaves it alone.
    length = sum(len("".join(row.cells[layout.column : layout.column + 1])) for row in split)
    is_named = reading.is_named and layout.width > 1
    is_even = all(len(row.cells) == layout.width for row in split)
    return is_named, layout.delimiter != " ", len(split), layout.delimiter == "\t", is_even, -length


def _is_table(reading: Reading, delimiter: str, listed: set[int], wanted: Wanted) -> tuple[bool, str]:
    """`listed` are the lines that are a value as they stand. Also returns a note if it is in doubt."""
    layout, split = reading.layout, _split_rows(reading)
    has_header = sum(map(bool, layout.header)) > 1
    has_options = (layout.priority, layout.depth, layout.tag) != (None, None, None)
    if not reading.values:
        return has_header and delimiter != " " and not listed, ""
    if reading.is_named and has_header and (has_options or (split and delimiter != " ")):
        return True, ""
    if 2 * len(split) <= len(listed | {row.line for row in reading.values}):
        return False, ""
    if delimiter == " ":
        # A sentence that mentions a host is no row.
        is_prose = any(len(row.cells) > 2 and "://" not in row.text for row in split)
        if len(split) < 2 or is_prose or not wanted.is_url:
            return False, ""
    elif delimiter == "\t" or has_header:
        return True, ""
    if 2 * sum(row.line in listed for row in split) <= len(split):
        return True, ""
    # Under a heading of one word, each line is one cell.
    if (reading.is_named and not has_header) or 10 * len(split) < 9 * len(reading.values):
        return False, ""
    return _are_cells(split, delimiter)


def _are_cells(rows: list[Row], delimiter: str) -> tuple[bool, str]:
    """For lines that each read both as one URL, and as a URL with cells after it."""

    def most(hits: list[bool]) -> bool:
        return 2 * sum(hits) > len(rows)

    def goes_on(cell: str) -> bool:
        is_plain = _NUMBER_OR_DATE.fullmatch(cell) or _MEDIA_TYPE.fullmatch(cell)
        return bool(_REST_OF_URL.search(cell)) and not is_plain and not _NEVER_IN_URL.search(cell)

    is_even = len({len(row.cells) for row in rows}) == 1 or delimiter == " "
    as_list = (
        f"read each line as one URL, with its {delimiter!r}; if those are cells, put a header above them"
        if is_even and len(rows) > 1
        else ""
    )
    if most([any(map(goes_on, row.cells[1:])) for row in rows]):
        return False, as_list
    if most([any(map(_NEVER_IN_URL.search, row.cells[1:])) for row in rows]):
        return True, ""
    if all(_END_OF_URL.search(row.cells[0]) for row in rows):
        return True, ""
    if not as_list or all(_OPEN_END.search(row.cells[0]) for row in rows):
        return False, as_list
    return (
        True,
        f"read what follows {delimiter!r} as other cells; if it is part of the URLs, put them in quotes",
    )
