"""Makes each table a plain grid, which Markdown can hold, or else plain blocks."""

from turbohtml import Axis, Element

_PARTS = ("thead", "tbody", "tfoot")
_MAX_COLUMNS = 100
_LONG_CELL = 1000
# Spans and short rows add empty cells, which must stay in proportion to the table.
_MAX_PADDING = 20


def rows_of(table: Element) -> list[list[Element]]:
    """The cells of each row that has any. The rows of tables within it are not among them."""
    parts = (table, *table.find_all(list(_PARTS), axis=Axis.CHILDREN))
    rows = (row for part in parts for row in part.find_all("tr", axis=Axis.CHILDREN))
    return [cells for row in rows if (cells := row.find_all(["td", "th"], axis=Axis.CHILDREN))]


def simplify_tables(tree: Element) -> None:
    for table in tree.find_all("table"):
        rows = rows_of(table)
        if _holds_data(table, rows) and (grid := _grid(rows)):
            _rebuild(table, grid)
        else:
            _dissolve(table, rows)


def _holds_data(table: Element, rows: list[list[Element]]) -> bool:
    """If not, it only lays the page out."""
    if len(rows) < 2 or all(len(cells) == 1 for cells in rows) or table.attr("role") == "presentation":
        return False
    if table.find("table") or any("\n" in pre.text.strip() for pre in table.iter_elements("pre")):
        return False  # a Markdown cell holds one line
    if sum(cell.tag == "th" for cell in rows[0]) > 1:
        return True
    return not table.find(["h1", "h2"]) and all(
        len(cell.text) < _LONG_CELL for cells in rows for cell in cells
    )


def _grid(rows: list[list[Element]]) -> list[list[Element | None]] | None:
    """None stands where a cell from the left or from above reaches in. A grid too sparse is refused."""
    room = _MAX_PADDING * sum(map(len, rows))
    taken_until: dict[int, int] = {}  # for a column, the first row in which it is free again
    grid = []
    for number, cells in enumerate(rows):
        line: list[Element | None] = []
        for cell in cells:
            while taken_until.get(len(line), 0) > number:
                line.append(None)
            until = number + _span(cell, "rowspan")
            for filler in (cell, *[None] * (min(_span(cell, "colspan"), _MAX_COLUMNS) - 1)):
                taken_until[len(line)] = until
                line.append(filler)
            if len(line) * len(rows) > room:
                return None
        grid.append(line)
    width = max(max(at for at, cell in enumerate(line) if cell) for line in grid) + 1
    return [(line + [None] * width)[:width] for line in grid]


def _span(cell: Element, name: str) -> int:
    span = (cell.attr(name) or "").strip()
    return max(int(span), 1) if span.isdecimal() and len(span) < 6 else 1


def _rebuild(table: Element, grid: list[list[Element | None]]) -> None:
    if caption := table.find("caption", axis=Axis.CHILDREN):
        caption.tag = "p"
        table.insert_before(caption)
    rows = [Element("tr", children=[cell or Element("td") for cell in line]) for line in grid]
    for cell in (cell for line in grid for cell in line if cell):
        cell.attrs.clear()
    table.clear()
    table.append(Element("tbody", children=rows))


def _dissolve(table: Element, rows: list[list[Element]]) -> None:
    table.tag = "div"
    for part in table.find_all([*_PARTS, "caption", "tr"], axis=Axis.CHILDREN):
        for element in (part, *part.find_all("tr", axis=Axis.CHILDREN)):
            element.tag = "div"
    for cells in rows:
        for cell in cells:
            cell.tag = "div"
