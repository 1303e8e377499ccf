"""Finds a table's header, and the column that holds what is wanted, from a sample of its rows.

The cells decide. A heading only settles it between columns that both qualify.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import takewhile, zip_longest
from typing import NamedTuple

from larbin_py.inputs.fields import shown
from larbin_py.inputs.rows import MAX_COLUMNS, OPTIONS, Layout, Row, lone_seeds
from larbin_py.inputs.wanted import Grade, Wanted, name_of

SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 50
_FEW_ROWS = 10  # too few to show that a column is not in use
_NO_HEADING = float("inf")


@dataclass
class Reading:
    """One way to read a sample."""

    layout: Layout
    skipped: set[int] = field(default_factory=set)  # the line numbers of the header and the titles
    alone: set[int] = field(default_factory=set)  # those of a list that stands above the header
    values: list[Row] = field(default_factory=list)  # the rows that hold a value
    is_named: bool = False  # whether the column has a heading that we know
    notes: list[str] = field(default_factory=list)
    ambiguity: str = ""  # why the table cannot be read without a guess


class _Graded(NamedTuple):
    row: Row
    grades: list[Grade]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.row.cells)

    def holds(self, column: int) -> bool:
        return any(self.grades[column : column + 1])


class _Column(NamedTuple):
    number: int  # from 0
    heading: str
    rank: float
    filled: int
    values: int
    is_urls: bool  # rather than bare names or numbers

    def __str__(self) -> str:
        return f"column {self.number + 1}" + (f" ({shown(self.heading)[:40]})" if self.heading else "")


def find_reading(sample: list[Row], delimiter: str, wanted: Wanted) -> Reading | None:
    """None if no cell holds a value and no heading promises one."""
    rows = [
        _Graded(row, [] if row.is_remark else [wanted.grade(cell) for cell in row.cells[:MAX_COLUMNS]])
        for row in sample
    ]
    header = _find_header(rows, wanted)
    headings = header.row.cells[:MAX_COLUMNS] if header else []
    rows = [graded for graded in rows if graded is not header and not graded.row.is_remark]
    top = header.row.line if header else 0
    alone = {row.line for row in sample if row.line < top and row.is_whole}
    rows = [graded for graded in rows if graded.row.line not in alone]
    titles = _find_titles(rows, header, wanted)
    if wanted.is_url and not header:
        titles = list(takewhile(lambda row: not _has_cell_with_url(row, wanted), titles))
    skipped = {row.line for row in titles} | ({header.row.line} if header else set())
    body = [graded for graded in rows if graded.row.line not in skipped]
    if not (columns := _candidates(body, headings, wanted)):
        return None

    best, *others = columns
    values = [graded.row for graded in body if any(graded.grades)]
    names = [name_of(heading) for heading in headings]
    priority, depth, tag = (
        names.index(name) if name in names and wanted.is_url else None for name in OPTIONS
    )
    width = len(header.row.cells) if header else _usual_width(values)
    layout = Layout(delimiter, width, best.number, priority, depth, tag, names)
    reading = Reading(layout, skipped, alone, values, is_named=best.rank != _NO_HEADING)
    if titles and (not reading.is_named or any(Grade.URL in map(wanted.grade, row.cells) for row in titles)):
        text = shown(titles[0].text)[:60]
        more = f" and {len(titles) - 1} more" if len(titles) > 1 else ""
        reading.notes.append(f"skipped as a title: line {titles[0].line} ({text}){more}")
    if header and header.row.is_remark and any(row.is_whole and len(row.cells) > 1 for row in values):
        reading.notes.append(f"read line {header.row.line} as the header, not as a comment")

    rivals = [
        other for other in others if any(row.holds(best.number) and row.holds(other.number) for row in body)
    ]
    advice = f'name the right one "{wanted.headings[0]}" in a header'
    if not rivals or best.rank == 0:
        return reading
    rival = rivals[0]
    if reading.is_named or best.values > 2 * rival.values:
        reading.notes.append(
            f"read {best}, though {rival} holds {wanted.noun}s too; to change that, {advice}"
        )
    elif best.is_urls and not rival.is_urls:
        pass
    elif wanted.is_url and not header and all(sum(map(bool, row.grades)) == row.filled for row in body):
        reading.layout = Layout()  # no table, but a list with several URLs on a line
    else:
        reading.ambiguity = f"{best} and {rival} could each be the {wanted.noun}: {advice}"
    return reading


def _usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 0


def _find_header(rows: list[_Graded], wanted: Wanted) -> _Graded | None:
    if rows and rows[0].row.line == 0:  # the keys of JSON, or the schema of Parquet
        return rows[0]
    holders = [index for index, graded in enumerate(rows) if any(graded.grades)]
    first = holders[0] if holders else len(rows)
    width = _usual_width([rows[index].row for index in holders])
    candidates = []
    for index, graded in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
        if Grade.URL in graded.grades or graded.row.text.startswith("{"):
            continue
        cells, filled = graded.row.cells[:MAX_COLUMNS], graded.filled
        is_named = any(
            wanted.rank(cell) is not None
            and not graded.holds(column)
            and (filled > 1 or name_of(cell) in wanted.headings)  # "not a url" is no heading
            and (not holders or any(row.holds(column) for row in rows[index + 1 :]))
            for column, cell in enumerate(cells)
        )
        fits = filled > 1 and len(graded.row.cells) == width
        # "Links, March" is a title where the rows put no space after their commas.
        if fits and not is_named and ", " in graded.row.text and holders:
            fits = any(", " in rows[at].row.text or not rows[at].row.is_whole for at in holders)
        if graded.row.is_remark:
            is_header = is_named and fits and index < first
        elif index < first:
            is_header = is_named or (fits and not any(wanted.meant.match(cell.strip()) for cell in cells))
        else:  # a title may hold a value too, such as the site that a report is about
            below = _usual_width([rows[at].row for at in holders if at > index])
            is_header = is_named and filled > 1 and len(graded.row.cells) == below
        if is_header:
            is_above = index <= first
            candidates.append(
                ((filled > 1, is_named, filled, is_above, index if is_above else -index), graded)
            )
    return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _find_titles(rows: list[_Graded], header: _Graded | None, wanted: Wanted) -> list[Row]:
    """What stands above the header, or else above the first value, and is no row of the table."""
    titles = []
    for graded in rows[:_MAX_TITLE_ROWS]:
        row, has_value = graded.row, any(graded.grades)
        if row.text.lstrip().startswith("{"):  # a line of JSON is read on its own
            continue
        if header:
            if row.line > header.row.line:
                break
            if not has_value or graded.filled not in (1, header.filled):
                titles.append(row)
        elif has_value:
            break
        elif not any(wanted.meant.match(cell.strip().lstrip("<")) for cell in row.cells):
            titles.append(row)
    return titles


def _has_cell_with_url(row: Row, wanted: Wanted) -> bool:
    """A list may open with rows of a table."""
    try:
        return bool(lone_seeds(row.text, wanted))
    except ValueError:
        return False


def _candidates(body: list[_Graded], headings: list[str], wanted: Wanted) -> list[_Column]:
    """The columns that qualify, best first."""
    columns = []
    grades_by_column = zip_longest(*(graded.grades for graded in body), fillvalue=Grade.NONE)
    for number, (grades, heading) in enumerate(zip_longest(grades_by_column, headings)):
        counts = Counter(grades or ())
        rank = wanted.rank(heading or "")
        columns.append(
            _Column(
                number,
                (heading or "").strip(),
                _NO_HEADING if rank is None else rank,
                filled=sum(bool("".join(graded.row.cells[number : number + 1]).strip()) for graded in body),
                values=counts[Grade.BARE] + counts[Grade.URL],
                is_urls=counts[Grade.URL] > counts[Grade.BARE],
            )
        )
    # A named column that is empty so far must not give way to one of images, say.
    has_named = any(column.values and column.rank != _NO_HEADING for column in columns)
    is_settled = has_named and (len(body) > _FEW_ROWS or not wanted.is_url)
    holding = [
        column
        for column in columns
        if column.values or (not column.filled and column.rank < (1 if is_settled else _NO_HEADING))
    ]
    qualified = (
        [column for column in holding if 2 * column.values >= column.filled or column.rank == 0]
        or holding
        or [column for column in columns if column.rank != _NO_HEADING]
    )
    if not wanted.is_url and any(column.is_urls for column in qualified):  # any number could be a room
        qualified = [column for column in qualified if column.is_urls or column.rank == 0]
    most = max((column.values for column in qualified), default=0)
    return sorted(
        qualified,
        key=lambda column: (column.rank, 2 * column.values < most, not column.is_urls, -column.values),
    )
