"""The sources of URLs, a page at a time: those with trouble first, and then the latest."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from larbin_py.inputs.feeder import Feeder
from larbin_py.status.arguments import offset_in, whole_number

ROWS, MOST_ROWS = 50, 5000


class InputQuery(NamedTuple):
    search: str
    offset: int
    rows: int


def parse_query(arguments: Mapping[str, str]) -> InputQuery:
    rows = whole_number(arguments, "rows", ROWS, range(1, MOST_ROWS + 1))
    return InputQuery(arguments.get("search", "").strip().casefold(), offset_in(arguments), rows)


def input_row(feeder: Feeder, name: str) -> dict[str, Any]:
    report, source = feeder.reports[name], feeder.sources.get(name)
    position, size = (source.position, source.size) if source else (0, 0)
    if report.error:
        state = "error"
    elif source:
        state = "read" if source.done else "watching" if 0 < size <= position else "reading"
    else:
        state = "reading" if name in feeder.deliveries else "broke off" if report.unfinished else "read"
    progress = {"position": position, "size": size, "done": state == "read", "state": state}
    return {"name": name, **progress, **vars(report)}


def page_of(feeder: Feeder, query: InputQuery) -> dict[str, Any]:
    reports = feeder.reports
    names = [name for name in reversed(reports) if query.search in name.casefold()]
    names.sort(key=lambda name: not (reports[name].error or reports[name].unfinished))
    rows = [input_row(feeder, name) for name in names[query.offset : query.offset + query.rows]]
    return {"total": len(names), "page_size": query.rows, "rows": rows}


def merged(tables: list[dict[str, Any]], query: InputQuery) -> dict[str, Any]:
    """From the first rows of several nodes."""
    rows, total = [row for table in tables for row in table["rows"]], sum(table["total"] for table in tables)
    rows.sort(key=lambda row: not (row["error"] or row["unfinished"]))
    return {"total": total, "page_size": query.rows, "rows": rows[query.offset : query.offset + query.rows]}
