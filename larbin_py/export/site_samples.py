"""A first pass for `--main`, which finds the blocks that repeat across each site."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

from larbin_py import runtime
from larbin_py.content.boilerplate import LEAST_PAGES, Boilerplate
from larbin_py.export.archive import Unreadable
from larbin_py.export.page import Page
from larbin_py.export.rows import STORED, Row, Source
from larbin_py.export.selection import latest_rows, scratch_database
from larbin_py.web.urls import host_of


def teach(boilerplate: Boilerplate, sources: Sequence[Source], wanted: Iterable[Row], limit: int) -> None:
    """It may see any page of the wanted rows' hosts, so that no text depends on the filters."""

    def stored() -> Iterator[Row]:
        return latest_rows(sources, lambda source: source.rows(STORED, frozenset()))

    def hosts_of(rows: Iterable[Row]) -> Iterator[tuple[str]]:
        return ((host_of(row.content_url),) for row in rows)

    runtime.started()
    with scratch_database("CREATE TABLE hosts (host TEXT PRIMARY KEY, pages) WITHOUT ROWID") as db:
        db.executemany("INSERT OR IGNORE INTO hosts (host, pages) VALUES (?, 0)", hosts_of(wanted))
        db.executemany("UPDATE hosts SET pages = pages + 1 WHERE host = ?", hosts_of(stored()))
        for row in stored():
            url, query = row.content_url, "SELECT 1 FROM hosts WHERE host = ? AND pages >= ?"
            if (
                row.capture
                and boilerplate.wants(url)
                and db.execute(query, (host_of(url), LEAST_PAGES)).fetchone()
            ):
                with contextlib.suppress(Unreadable):  # The second pass reports it.
                    if parsed := Page(row, row.capture, limit).parsed:
                        parsed.extract().teach(boilerplate)
