"""Seeds out of rows: the cells of a table, a line that stands alone, and JSON objects."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from larbin_py.inputs.fields import Warn, with_options
from larbin_py.inputs.seed import Seed
from larbin_py.inputs.wanted import Grade, Wanted, name_of

DELIMITERS = "\t,;|"
OPTIONS = ("priority", "depth", "tag")
MAX_COLUMNS = 200  # that are searched

_TRAILING_COMMENT = re.compile(r"\s#")
_TOTAL = re.compile(r"\s*(?:(?:grand |sub)?totals?|sum|summe|gesamt|合计|总计):?\s*", re.IGNORECASE)
_URL_WITH_PATH = re.compile(r"[A-Za-z]+://[^,;|/]*+/")
_BEFORE_NEXT_URL = re.compile(r"(?<![,;|\s])[,;|\s]++(?=https?://)", re.IGNORECASE)
# A query may list URLs of its own, as in "?sites=a.test,https://b.test/".
QUERY_WITH_URLS = re.compile(r"=[^&=\s,;|.]*+\.[^&=\s]*[,;|]https?://", re.IGNORECASE)
# What notes and mail put round a link: a bullet or a number, angle brackets, and Markdown.
_BULLET = re.compile(r"(?:[-*•]|[0-9]{1,6}[.)])\s+(?=\S)")
_BRACKETED = re.compile(r"<(https?://[^<>]*)>|\[[^\]]*\]\((https?://\S*)\)", re.IGNORECASE)
_TRAILING_COMMA = re.compile(r",(?=\s*+[\]}])")
_STRING_OR_TRAILING_COMMA = re.compile(rf'("(?:[^"\\]++|\\.)*+"?)|{_TRAILING_COMMA.pattern}')


class Row(NamedTuple):
    line: int
    cells: list[str]
    text: str
    is_remark: bool = False  # no data, though it may be a header
    is_whole: bool = False  # a value as it stands, with any delimiters in it


class Layout(NamedTuple):
    """Where the values of a table stand. With no delimiter, each line stands alone."""

    delimiter: str = ""
    width: int = 1
    column: int = 0
    priority: int | None = None
    depth: int | None = None
    tag: int | None = None
    header: Sequence[str] = ()  # as `name_of` writes it
    key: str = ""  # of the value, in JSON Lines

    def is_header(self, cells: list[str]) -> bool:
        """Whether the header comes again, as where files were joined."""
        return bool(self.header) and [name_of(cell) for cell in cells[:MAX_COLUMNS]] == list(self.header)

    def seed(self, cells: list[str], wanted: Wanted, warn: Warn) -> Seed:
        """Raises ValueError."""
        width = len(cells)
        if width > self.width and self._may_be_cut(cells):
            raise ValueError(
                f"more cells than the {'header' if self.header else 'other rows'}: "
                f"put quotes round a cell that holds {self.delimiter!r}"
            )
        if width <= self.column or not cells[self.column].strip():
            raise ValueError(f"no {wanted.noun} in column {self.column + 1}")
        seed = wanted.parse(cells[self.column])
        columns = (self.priority, self.depth, self.tag)
        if columns == (None, None, None):
            return seed
        priority, depth, tag = [None if at is None or at >= width else cells[at] for at in columns]
        return with_options(seed, priority, depth, tag, warn)

    def _may_be_cut(self, cells: list[str]) -> bool:
        """Whether a row with too many cells may have a delimiter within one of its values."""
        if self.delimiter in "\t " or not "".join(cells[self.width :]).strip():
            return False
        return bool(self.header) or " " not in "".join(cells[self.column + 1 : self.column + 2])


def is_total(cells: list[str], wanted: Wanted) -> bool:
    """Whether it is the row of sums below a report. A sum could pass for a room, but not for a URL."""
    if len(cells) < 2 or not _TOTAL.fullmatch(cells[0]):
        return False
    return max(map(wanted.grade, cells)) < (Grade.BARE if wanted.is_url else Grade.URL)


def split_row(lines: Iterable[str], delimiter: str) -> tuple[list[str], int]:
    """The cells of the first row, and how many lines it takes. Raises ValueError."""
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(rows), rows.line_num
    except csv.Error:
        raise ValueError("the quotes do not pair up") from None


def bare_text(line: str) -> str:
    """A line of a list without its quotes, its comment and the like."""
    text = line.strip()
    if text.startswith('"') and text.endswith('"'):
        return _unquoted(text)
    if "#" in text and (comment := _TRAILING_COMMENT.search(text)):
        text = text[: comment.start()].rstrip()
    if bullet := _BULLET.match(text):
        text = text[bullet.end() :]
    return link[1] or link[2] if (link := _BRACKETED.fullmatch(text)) else text


def _unquoted(text: str) -> str:
    """A JSON string or a lone CSV cell without its quotes. Anything else stays as it is."""
    with suppress(ValueError):
        return str(json.loads(text))
    with suppress(ValueError):
        cells, _ = split_row([text], ",")
        if len(cells) == 1:
            return cells[0]
    return text


def is_one_cell(line: str, wanted: Wanted) -> bool:
    """Whether the line may be a single value, whatever delimiters it holds."""
    return wanted.is_url or line.lstrip().startswith('"') or "," not in bare_text(line)


def is_whole(line: str, wanted: Wanted) -> bool:
    """Whether the line is a value as it stands."""
    return is_one_cell(line, wanted) and bool(wanted.grade(bare_text(line)))


def lone_seeds(line: str, wanted: Wanted) -> list[Seed]:
    """A line with no table to explain it: a value, several URLs, or cells of which one is a value."""
    text = bare_text(line)
    if wanted.is_url and text.count("://") > 1 and not QUERY_WITH_URLS.search(text):
        pieces = _BEFORE_NEXT_URL.split(text.rstrip(",;|"))
        if all(wanted.grade(piece) and len(piece.split()) == 1 for piece in pieces):
            return [wanted.parse(piece) for piece in pieces]
    try:
        if not is_one_cell(line, wanted):
            raise ValueError(f"no {wanted.noun} here")
        return [wanted.parse(text)]
    except ValueError:
        # A comma within a bad URL is still part of it.
        for delimiter in "\t" if wanted.is_url and _URL_WITH_PATH.match(text) else DELIMITERS:
            if delimiter in line and (seeds := seeds_among(_cells(line, delimiter), wanted)):
                return seeds
        if wanted.is_url and len(words := text.split()) > 1 and all(map(wanted.grade, words)):
            return [wanted.parse(word) for word in words]
        raise


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(ValueError):
        return split_row([line], delimiter)[0]
    return []


def seeds_among(cells: list[str], wanted: Wanted) -> list[Seed]:
    """The cell that holds a value, or all if all are URLs. Raises ValueError if it would be a guess."""
    filled = [cell for cell in cells if cell.strip()]
    grades = [wanted.grade(cell) for cell in filled]
    if wanted.is_url and all(grades):
        return [wanted.parse(cell) for cell in filled]
    best = max([Grade.BARE, *grades])
    values = [cell for cell, grade in zip(filled, grades, strict=True) if grade == best]
    if len(values) > 1:
        raise ValueError(
            f'several cells could be the {wanted.noun}: add a header that names one "{wanted.headings[0]}"'
        )
    return [wanted.parse(cell) for cell in values]


def without_trailing_commas(text: str) -> str:
    """JSON that was edited by hand may have a comma after its last item. A space keeps the columns."""
    if not _TRAILING_COMMA.search(text):
        return text
    return _STRING_OR_TRAILING_COMMA.sub(lambda found: found[1] or " ", text)


def json_record(line: str) -> dict[str, object]:
    """Raises ValueError."""
    try:
        record: dict[str, object] = json.loads(without_trailing_commas(line))
    except json.JSONDecodeError as error:
        raise ValueError(f"not a JSON object on one line: {error.msg} (column {error.colno})") from None
    except ValueError, RecursionError:
        raise ValueError("the JSON is nested too deeply or holds too long a number") from None
    return flattened(record)


def flattened(record: dict[str, object]) -> dict[str, object]:
    """The fields of an object, and those of the objects just within it under names such as "page url"."""
    inner = {
        f"{key} {name}": value
        for key, within in record.items()
        if isinstance(within, dict)
        for name, value in within.items()
    }
    return record | inner if inner else record


def cell_of(value: object) -> str:
    """A value from JSON, a workbook or Parquet as a cell of CSV would hold it."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None or isinstance(value, dict) else str(value)


def json_seed(record: dict[str, object], key: str, wanted: Wanted, warn: Warn) -> Seed:
    """`key` is where the other records hold their value. Raises ValueError."""
    if key not in record:
        named = [(rank, name) for name in record if (rank := wanted.rank(name)) is not None]
        if not named:
            raise ValueError(f'no "{key or wanted.headings[0]}" key')
        key = min(named)[1]
    if wanted.is_url and not isinstance(record[key], str):
        raise ValueError("the URL is not a string")
    seed = wanted.parse(cell_of(record[key]))
    if len(record) == 1 or not wanted.is_url:
        return seed
    options = {name.strip().lower(): value for name, value in record.items()}
    priority, depth, tag = map(options.get, OPTIONS)
    return with_options(seed, priority, depth, tag, warn)
