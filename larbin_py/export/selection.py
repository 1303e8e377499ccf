"""Which rows are exported: by filter or by URL, and from several folders each URL once."""

import contextlib
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence

from larbin_py.content.media import media_type_of
from larbin_py.export.rows import Row, Source
from larbin_py.outcomes import TRAPS, outcome_named
from larbin_py.web.domains import in_domains
lazy from larbin_py.export.lookup import content_of, entry_of
lazy from larbin_py.web.urls import fold_escapes, host_of


class Filter:
    """A row passes if it has one of the values of each kind that is given."""

    def __init__(
        self,
        hosts: Sequence[str],
        patterns: Sequence[str],
        types: Sequence[str],
        outcomes: Sequence[str],
        since: float | None = None,
    ) -> None:
        self.since = since
        self._hosts = frozenset(hosts)
        self._outcomes = frozenset(outcome_named(word) for words in outcomes for word in words.split(","))
        self._patterns = [re.compile(pattern) for pattern in patterns]
        self._types = tuple(prefix.lower().removesuffix("*") for prefix in types)
        # Refused links can be many times the crawl, so unasked they are only those of crawl.jsonl.
        self.refusals = self._outcomes or TRAPS | {"badUrl"}

    def passes(self, row: Row) -> bool:
        if self._outcomes and row.outcome not in self._outcomes:
            return False
        if self.since is not None and (not row.changed or row.changed < self.since):
            return False
        if self._types and not self._has_type(row):
            return False
        urls = (row.url, row.redirect) if row.redirect else (row.url,)
        if self._hosts and (row.outcome == "badUrl" or not any(map(self._on_hosts, urls))):
            return False
        return not self._patterns or any(pattern.search(url) for pattern in self._patterns for url in urls)

    def _has_type(self, row: Row) -> bool:
        if not row.capture:  # A page that is gone may have had any.
            return self.since is not None
        return media_type_of(row.capture.content_type).startswith(self._types)

    def _on_hosts(self, url: str) -> bool:
        return in_domains(host_of(url), self._hosts)


def scratch_database(schema: str) -> contextlib.closing[sqlite3.Connection]:
    """For tables that grow with the crawl: SQLite keeps a few megabytes, and the rest in a temporary file."""
    db = sqlite3.connect("")
    db.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000; {schema}")
    return contextlib.closing(db)


def latest_rows(sources: Sequence[Source], rows_of: Callable[[Source], Iterator[Row]]) -> Iterator[Row]:
    if len(sources) == 1:
        yield from rows_of(sources[0])
        return
    with scratch_database("CREATE TABLE latest (url TEXT PRIMARY KEY, time, source) WITHOUT ROWID") as db:
        for number, source in enumerate(sources):
            db.executemany(
                """INSERT INTO latest (url, time, source) VALUES (?, ?, ?) ON CONFLICT (url) DO UPDATE
                SET time = excluded.time, source = excluded.source WHERE excluded.time > time""",
                ((fold_escapes(row.url), _last_seen(row), number) for row in rows_of(source)),
            )
        for number, source in enumerate(sources):
            for row in rows_of(source):
                url = fold_escapes(row.url)
                if not (found := db.execute("SELECT source FROM latest WHERE url = ?", (url,)).fetchone()):
                    # The URL has ended since the first pass.
                    db.execute("INSERT INTO latest (url, time, source) VALUES (?, 0, ?)", (url, number))
                if found in (None, (number,)):
                    yield row


def row_for(sources: Sequence[Source], url: str, *, stored: bool) -> Row | None:
    found = [
        row
        for source in sources
        if (id := (content_of if stored else entry_of)(source.ledger, url))
        and (row := source.row(id))
        and (stored or row.outcome)
    ]
    return max(found, key=_last_seen, default=None)


def _last_seen(row: Row) -> float:
    return row.time or row.content_time
