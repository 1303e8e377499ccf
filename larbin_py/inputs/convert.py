"""Turns a document that must be read whole into rows. It runs as a process of its own.

So a large workbook neither stalls the crawl nor swells it, and a damaged one cannot crash it. The document
is standard input. Each line of output is JSON: `[number, cells]` for a row, where number 0 is a certain
header, or an object with one of the keys "sheet", "note" and "error".
"""

import json
import re
import sys
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import Any, BinaryIO

lazy from pyarrow import types
lazy from pyarrow.parquet import ParquetFile
lazy from python_calamine import CalamineWorkbook, SheetVisibleEnum

from larbin_py.inputs.fields import has_scheme
from larbin_py.inputs.rows import MAX_COLUMNS, cell_of, flattened, without_trailing_commas

Output = Iterator[tuple[int, list[Any]] | dict[str, str]]

_EXTRAS = {"workbook": "workbooks", "Parquet file": "parquet"}
_JSON_SPACE = re.compile(r"(?:[\s,]|```\w*|// .*)*+")  # with Markdown's fences, and comments


def _workbook(file: BinaryIO) -> Output:
    book = CalamineWorkbook.from_filelike(file)
    for sheet in book.sheets_metadata:
        if sheet.visible != SheetVisibleEnum.Visible:
            yield {"note": f"skipped the hidden sheet {sheet.name}"}
            continue
        yield {"sheet": sheet.name}
        yield from enumerate(book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False), 1)


def _parquet(file: BinaryIO) -> Output:
    table = ParquetFile(file)
    kinds = (types.is_string, types.is_large_string, types.is_dictionary, types.is_integer, types.is_floating)
    # Data sets keep whole images and vectors beside their URLs.
    names = [field.name for field in table.schema_arrow if any(is_kind(field.type) for is_kind in kinds)]
    yield 0, names
    batches = table.iter_batches(4096, columns=names)
    yield from enumerate((list(row.values()) for batch in batches for row in batch.to_pylist()), 1)


class _Bookmarks(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.links: list[tuple[int, str]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (href := dict(attrs).get("href")):
            self.links.append((self.getpos()[0], href))


def _bookmarks(file: BinaryIO) -> Output:
    parser = _Bookmarks()
    # Browsers leave "&" bare here, and "&copy=1" must not become a sign.
    parser.feed(re.sub(r"&(?!#?\w+;)", "&amp;", file.read().decode()))
    parser.close()
    yield 0, ["url"]
    yield from ((line, [href]) for line, href in parser.links if has_scheme(href.strip()))
    if others := sum(not has_scheme(href.strip()) for _, href in parser.links):
        yield {"note": f"skipped the bookmarks that are not on the web: {others:,}"}


def _json(file: BinaryIO) -> Output:
    text, decoder = without_trailing_commas(file.read().decode()), json.JSONDecoder()
    documents, end = [], 0
    while (space := _JSON_SPACE.match(text, end)) and space.end() < len(text):
        document, end = decoder.raw_decode(text, space.end())
        documents.append(document)
    items = list(_items(documents[0])) if len(documents) == 1 else documents
    records = [flattened(item) for item in items if isinstance(item, dict)]
    if not records:
        yield from enumerate((item if isinstance(item, list) else [item] for item in items), 1)
        return
    others = ["url"] if len(records) < len(items) else []
    keys = list(dict.fromkeys([*others, *(key for record in records for key in record)]))[:MAX_COLUMNS]
    yield 0, keys
    for number, item in enumerate(items, 1):
        record = flattened(item) if isinstance(item, dict) else {"url": item}
        yield number, [record.get(key) for key in keys]


def _items(value: object) -> Iterator[object]:
    """The members of an array, of the arrays that an object wraps, or of a browser's tree of bookmarks."""
    if isinstance(value, list):
        for item in value:
            is_folder = isinstance(item, dict) and isinstance(item.get("children"), list)
            yield from _items(item["children"]) if is_folder else [item]
    elif isinstance(value, dict):
        arrays = list(_arrays(value))
        # An array beside the list may hold such things as its tags.
        of_urls = [array for array in arrays if "://" in json.dumps(array)]
        for array in of_urls or sorted(arrays, key=len)[-1:] or [[value]]:
            yield from _items(array)


def _arrays(wrapper: dict[str, object]) -> Iterator[list[object]]:
    for value in wrapper.values():
        if isinstance(value, dict):
            yield from _arrays(value)
        elif isinstance(value, list) and value:
            yield value


_READERS = {"workbook": _workbook, "Parquet file": _parquet, "bookmarks": _bookmarks, "JSON": _json}


def _output(kind: str) -> Iterator[object]:
    try:
        for item in _READERS[kind](sys.stdin.buffer):
            yield item if isinstance(item, dict) else (item[0], [cell_of(value) for value in item[1]])
    except ImportError:
        yield {"error": f"to read a {kind}, run: pip install 'larbin-py[{_EXTRAS[kind]}]'"}
    except Exception as error:  # each library has its own, and the fault is the file's
        yield {"error": f"the {kind} cannot be read: {error}"}


if __name__ == "__main__":
    sys.stdout.writelines(json.dumps(item) + "\n" for item in _output(sys.argv[1]))
