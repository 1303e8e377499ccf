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
    QUERY_WITH_URLS,
    Layout,
    Row,
    bare_text,
    cell_of,
    is_whole,
    json_record,
    split_row,
)
from larbin_py.inputs.wanted import FILE_ENDING, Wanted
from larbin_py.web.textstream import MAX_LINE_LENGTH

# Empty cells, the rules and fences of Markdown, and a comment as programs write it above JSON.
is_blank = re.compile(r'(?:[\s,;|:-]|"")*+|```\w*+\s*+|// .*').fullmatch

_MAX_ROW_LINES = 50
_AS_CELLS = "read what follows {!r} as other cells; if it is part of the URLs, quote them"
_SEPARATOR_LINE = re.compile(r'"?sep=([,;|\t])"?[,;| \t]*', re.IGNORECASE)
# A first cell such as "#1", "#N/A" or, before a tab, any text. Other lines with "#" tell nothing of a table.
_HASH_CELL = re.compile(r"#[^\s,;|.]*+[,;|]|#[^\t]*[^\t ]\t|#\t(?!http)")
_NUMBER_OR_DATE = re.compile(r"[-+$€£]?[0-9][0-9.,:/TZ+-]*%?")
_MEDIA_TYPE = re.compile(r"(?:text|image|application|audio|video)/[\w.+-]+")
_NEVER_IN_URL = re.compile(r"\s|%(?![0-9A-Fa-f]{2})|\Ahttps?://|\A\Z")
_SURELY_A_CELL = re.compile(r"%\Z|\Ahttps?://")
_REST_OF_URL = re.compile(rf"[/=&]|\A(?:[_+]|%20)|{FILE_ENDING}\Z", re.IGNORECASE)
_END_OF_URL = re.compile(rf"(?:/|{FILE_ENDING})\Z", re.IGNORECASE)


class RowGoesOn(Exception):
    """A quoted cell is still open at the last line received."""


def cells_at(lines: list[str], index: int, delimiter: str, final: bool) -> tuple[list[str], int]:
    """The cells of the row that starts at this line, and how many lines it takes. Raises ValueError."""
    line = lines[index].lstrip("\ufeff")
    if delimiter == " ":
        return bare_text(line).split() or [""], 1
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
    listed = {number for number, line in enumerate(lines, first_line) if is_whole(line, wanted)}
    if lines and (separator := _SEPARATOR_LINE.fullmatch(lines[0])):
        rows = _rows(lines[1:], first_line + 1, separator[1], listed)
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
    tables, doubts = [], []
    for delimiter in DELIMITERS + " ":
        if not any(delimiter in row.text for row in whole):
            continue
        if not (reading := find_reading(_rows(lines, first_line, delimiter, listed), delimiter, wanted)):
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


def _rows(lines: list[str], first_line: int, delimiter: str, listed: set[int]) -> list[Row]:
    rows, index = [], 0
    while index < len(lines):
        line, count = lines[index], 1
        if not is_blank(line):
            is_remark = line.lstrip().startswith("#") and (delimiter == " " or not _HASH_CELL.match(line))
            try:
                cells, count = cells_at(lines, index, delimiter, final=True)
            except ValueError:
                cells = [line]
            number = first_line + index
            is_padded = line.endswith(delimiter)  # as a spreadsheet fills up a title
            rows.append(
                Row(number, cells, line, is_remark or is_json(line), number in listed and not is_padded)
            )
        index += 1 if rows and rows[-1].is_remark else count
    return rows


def is_json(line: str) -> bool:
    """Whether it is a line of JSON Lines, which is read on its own wherever it stands."""
    return line.lstrip().startswith('{"') and line.rstrip().endswith("}")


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
    # Under a heading of one word, each line is one cell.
    if len(layout.header) == 1 and delimiter != " ":
        return False, ""
    if not reading.values:
        return has_header and delimiter != " " and not listed, ""
    if reading.is_named and has_header and (has_options or (split and delimiter != " ")):
        return True, ""
    # A comma in the comment after a URL parts no cells.
    split = [row for row in split if row.line not in listed or delimiter in bare_text(row.text)]
    if delimiter == " ":
        split = [row for row in split if "\t" not in row.text and not row.text.startswith('"')]
    if 2 * len(split) <= len(listed - reading.alone | {row.line for row in reading.values}):
        return False, ""
    if delimiter == " ":
        # A sentence that mentions a host is no row.
        is_prose = any(len(row.cells) > 2 and "://" not in row.text for row in split)
        if len(split) < 2 or is_prose or not wanted.is_url:
            return False, ""
    elif delimiter == "\t" or has_header:
        return True, ""
    whole = [row for row in split if row.line in listed]
    if layout.column or not whole:
        return True, ""
    opens_as_table = split[0].line not in listed and wanted.grade(split[0].cells[0])
    if opens_as_table and 2 * len(whole) <= len(split):
        return True, _AS_CELLS.format(delimiter)
    if (reading.is_named and not has_header) or 10 * len(split) < 9 * len(reading.values):
        return False, ""
    return _are_cells(whole, delimiter)


def _are_cells(rows: list[Row], delimiter: str) -> tuple[bool, str]:
    """For lines that each read both as one URL, and as a URL with cells after it.

    They stay whole unless most show that the URL has ended. Neither reading is taken without a note.
    """

    def goes_on(cell: str) -> bool:
        is_plain = _NUMBER_OR_DATE.fullmatch(cell) or _MEDIA_TYPE.fullmatch(cell)
        return bool(_REST_OF_URL.search(cell)) and not is_plain and not _NEVER_IN_URL.search(cell)

    def has_ended(first: str, *rest: str) -> bool:
        if any(map(goes_on, rest)) or QUERY_WITH_URLS.search(delimiter.join((first, *rest))):
            return False
        return any(map(_NEVER_IN_URL.search, rest)) or (len(rows) > 1 and bool(_END_OF_URL.search(first)))

    if 2 * sum(has_ended(*row.cells) for row in rows) > len(rows):
        if all(any(map(_SURELY_A_CELL.search, row.cells[1:])) for row in rows):
            return True, ""
        return True, _AS_CELLS.format(delimiter)
    if len(rows) > 1 and (delimiter == " " or len({len(row.cells) for row in rows}) == 1):
        return False, f"read each line as one URL, with its {delimiter!r}; if those are cells, add a header"
    return False, ""
