"""Seeds out of rows: table cells under a header, cells without one, and JSON objects."""

import csv
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from larbin_py.inputs.fields import has_scheme, parse_seed, with_options
from larbin_py.inputs.seed import Seed

DELIMITERS = "\t,;|"

# Names of the URL column or key, best first. Any other name with the word "url" comes second.
_URL_NAMES = (
    *("url", "urls", "uri", "loc", "page url", "website url", "site url", "link", "links", "href"),
    *("website", "websites", "homepage", "origin", "domain", "domains", "domain name", "hostname"),
    *("host name", "host", "hosts", "site", "sites", "address"),
)
_RANKS = {name: rank * 2 for rank, name in enumerate(_URL_NAMES)}
_OPTIONS = ("priority", "depth", "tag")
_WORD = re.compile(r"[^\W_]+")
_MAX_NAME_LENGTH = 60
_MAX_COLUMNS_SEARCHED = 200


class Layout(NamedTuple):
    """Where the values of a table stand."""

    delimiter: str
    width: int
    url: int
    priority: int | None = None
    depth: int | None = None
    tag: int | None = None
    header_rank: int | None = None  # lower for a surer name of the URL column; None without a header

    def seed(self, cells: list[str]) -> Seed:
        width = len(cells)
        if width > self.width and "".join(cells[self.width :]).strip():
            raise ValueError(
                f"more cells than the header: put quotes round a cell that holds {self.delimiter!r}"
            )
        if width <= self.url or not cells[self.url].strip():
            raise ValueError(f"no URL in column {self.url + 1}")
        seed = parse_seed(cells[self.url])
        columns = (self.priority, self.depth, self.tag)
        if columns == (None, None, None):
            return seed
        return with_options(seed, *[None if at is None or at >= width else cells[at] for at in columns])


def split_row(lines: Iterable[str], delimiter: str) -> tuple[list[str], int]:
    """The cells of the first row, and how many lines it takes. Raises ValueError."""
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(rows), rows.line_num
    except csv.Error:
        raise ValueError("the quotes do not pair up") from None


def _splits(line: str, delimiters: str) -> list[tuple[str, list[str]]]:
    splits = []
    for delimiter in delimiters:
        if delimiter in line:
            with suppress(ValueError):
                cells = split_row([line], delimiter)[0] if '"' in line else line.split(delimiter)
                splits.append((delimiter, cells))
    return splits


def header_layout(line: str) -> Layout | None:
    """The layout that the line sets, if it is a header."""
    layouts = []
    for delimiter, cells in _splits(line, DELIMITERS) or [("", [line.strip('" ')])]:
        cells, width = cells[:_MAX_COLUMNS_SEARCHED], len(cells)
        names = [_name(cell) for cell in cells]
        # A lone cell, such as "not a url", is a header only if it has one of the exact names.
        found = _url_column(names, loosely=sum(map(bool, names)) > 1)
        if found and not any(has_scheme(cell.strip()) for cell in cells):
            priority, depth, tag = (names.index(name) if name in names else None for name in _OPTIONS)
            layouts.append(Layout(delimiter, width, found[1], priority, depth, tag, header_rank=found[0]))
    return min(layouts, key=lambda layout: (layout.header_rank, -layout.width), default=None)


def _name(cell: str) -> str:
    if len(cell := cell.strip()) > _MAX_NAME_LENGTH or "." in cell[:-1]:
        return ""
    return " ".join(_WORD.findall(cell.lower()))


def _url_column(names: list[str], loosely: bool) -> tuple[int, int] | None:
    """The rank and index of the best name."""
    return min(
        (
            (_RANKS.get(name, 1), index)
            for index, name in enumerate(names)
            if name in _RANKS or (loosely and "url" in name.split())
        ),
        default=None,
    )


def headerless_row(line: str, delimiters: str) -> tuple[Seed, Layout] | None:
    """The one cell that is a URL, or else the one that is a host name. Raises ValueError for several."""
    for delimiter, cells in _splits(line, delimiters):
        searched = list(enumerate(cells[:_MAX_COLUMNS_SEARCHED]))
        candidates = [(index, cell) for index, cell in searched if "://" in cell]
        seeds = []
        for index, cell in candidates or searched:
            if "." in cell or ":" in cell:
                with suppress(ValueError):
                    seeds.append((parse_seed(cell), Layout(delimiter, len(cells), index)))
        if len(seeds) > 1:
            raise ValueError('more than one URL: add a header that names one column "url"')
        if seeds:
            return seeds[0]
    return None


def json_seed(line: str) -> Seed:
    """The seed of a JSON object. Raises ValueError."""
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"not a JSON object on one line: {error.msg} (column {error.colno})") from None
    except (ValueError, RecursionError):
        raise ValueError("the JSON is nested too deeply or holds too long a number") from None
    if "url" not in record or not record.keys() <= {"url", *_OPTIONS}:
        record = {_name(key): value for key, value in record.items()}
        if not (found := _url_column(keys := list(record), loosely=True)):
            raise ValueError('no "url" key')
        record["url"] = record[keys[found[1]]]
    if not isinstance(record["url"], str):
        raise ValueError("the URL is not a string")
    seed = parse_seed(record["url"])
    return with_options(seed, *map(record.get, _OPTIONS)) if len(record) > 1 else seed
