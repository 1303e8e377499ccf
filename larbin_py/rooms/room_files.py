"""Rooms from a file: a plain list, or a table as a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from larbin_py.conf.room_settings import room_id
from larbin_py.conf.user_file import read_user_file
from larbin_py.errors import UsageError
from larbin_py.inputs.rows import DELIMITERS

_MAX_TITLE_ROWS = 50
# Names of the column that holds the rooms, best first, without spaces or punctuation.
_COLUMN_NAMES = (
    *(
        "roomid",
        "roomids",
        "roomnumber",
        "房间号",
        "直播间号",
        "房间id",
        "直播间id",
        "roomurl",
        "room",
        "rooms",
    ),
    *("直播间", "房间", "url", "link", "链接", "id"),
)
# What a spreadsheet makes of a number: ="12", '12, 12.0 and 1,234,567.
_DRESSED_NUMBER = re.compile(r"""(?:="|')?(\d+|[1-9]\d{0,2}(?:[, ']\d{3})+)(?:\.0{1,2})?"?""")
_REMARK = re.compile(r"(?:^|\s)#.*", re.DOTALL)
_MEANT_AS_ROOM = re.compile(r"[-+]?\d\S*|\S*(?:://|\.\w+/)\S*")

Rows = list[tuple[int, list[str]]]  # each with the number of its line


def read_rooms(file: Path) -> list[int]:
    """Raises UsageError, naming the line, for anything that is not plainly a room, a title or a remark."""
    text = read_user_file(file, 1, "too much for a list of rooms")
    if "\0" in text:
        raise UsageError(f"{file} is not a text file; save it as CSV or as a plain list")
    try:
        return list(_rooms(text))
    except ValueError as error:
        raise UsageError(f"{file}:{error}") from None


def _rooms(text: str) -> Iterator[int]:
    rows, column = _table(text)
    in_title = column is None
    for line, cells in rows:
        try:
            if column is None:
                if in_title and not any(map(_MEANT_AS_ROOM.fullmatch, cells)) and not cells[0][:1].isdigit():
                    continue
                in_title = False
                yield _only_room(cells)
            elif _column(cells) is None and not cells[0].startswith("# "):  # tables may be joined
                yield _room("".join(cells[column : column + 1]))
        except ValueError as error:
            raise ValueError(f"{line}: {error}") from None
    if in_title and rows:
        raise ValueError(f"{rows[0][0]}: no rooms here; give one id or URL a line, or a column named room_id")


def _table(text: str) -> tuple[Rows, int | None]:
    """The rows below the header and the rooms' column, or all rows and None."""
    delimiters = sorted(DELIMITERS, key=text.count, reverse=True)
    headers = []
    for delimiter in delimiters:
        rows = _split(text, delimiter)
        for index, (_, cells) in enumerate(rows[:_MAX_TITLE_ROWS]):
            filled = list(filter(None, cells))
            if (column := _column(cells)) is not None:
                headers.append(((len(filled), -index), rows[index + 1 :], column))
            elif all(cell.isdecimal() or "://" in cell for cell in filled):  # this is no title
                break
    if headers:  # a title may be a column's name too, but the header is the wider
        return max(headers, key=lambda header: header[0])[1:]
    return _split("\n".join(_REMARK.sub("", line) for line in text.splitlines()), delimiters[0]), None


def _split(text: str, delimiter: str) -> Rows:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [_plain(cell) for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise ValueError(f"{reader.line_num}: {error}") from None
    return [(line, cells) for line, cells in rows if any(cells)]


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().strip("\ufeff\u200b")


def _column(cells: list[str]) -> int | None:
    if any(map(_MEANT_AS_ROOM.fullmatch, cells)):
        return None
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    return next((names.index(name) for name in _COLUMN_NAMES if name in names), None)


def _room(cell: str) -> int:
    if not (cell := re.split(r"\s+#", cell)[0]):
        raise ValueError("the cell for the room is empty")
    return room_id(re.sub(r"\D", "", found[1]) if (found := _DRESSED_NUMBER.fullmatch(cell)) else cell)


def _only_room(cells: list[str]) -> int:
    """With no header to go by: the row's one URL, or else its one number."""
    candidates = [cell for cell in cells if _MEANT_AS_ROOM.fullmatch(cell)]
    candidates = [cell for cell in candidates if "live.bilibili.com" in cell.lower()] or candidates
    if len(candidates) > 1:
        raise ValueError("several cells could be the room; give one a line, or name a column room_id")
    return _room(candidates[0] if candidates else next(filter(None, cells)))
