"""What the crawl's database says of each URL, read in short queries that do not hold a running crawl up."""

import sqlite3
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from larbin_py.export.archive import Archive
from larbin_py.frontier.captures import Capture
from larbin_py.frontier.entry import ALIAS, SUPERSEDED
from larbin_py.frontier.ledger import ENTRY_COLUMNS, Ledger
from larbin_py.state.database import Notes
from larbin_py.state.folder import CrawlFolder

_IDS_A_QUERY = 1000
_IN_RANGE = "id > :after AND id <= :up_to"
# Sets of rows, as queries for their ids.
STORED = f"SELECT id FROM captures WHERE {_IN_RANGE}"
# A capture with no digest is a mirror's file, whose time is the server's, or a page that `follow` failed on.
_CHANGED = "coalesce(h.changed, iif(c.digest = '', coalesce(e.time, c.time), c.time), 0)"
STORED_OR_GONE = f"{STORED} UNION ALL SELECT id FROM changes WHERE {_IN_RANGE}"
STORED_OR_REDIRECTED = f"{STORED} UNION ALL SELECT id FROM ended WHERE {_IN_RANGE} AND final_url != ''"
STORED_OR_ENDED = f"{STORED} UNION ALL SELECT id FROM ended WHERE {_IN_RANGE}"
REDIRECTED_OR_ALIAS = f"""SELECT id FROM ended WHERE {_IN_RANGE} AND final_url != ''
    UNION ALL SELECT id FROM urls WHERE {_IN_RANGE} AND kind = {ALIAS}"""
ENDED_OR_REFUSED = f"""SELECT id FROM ended WHERE {_IN_RANGE} AND outcome != 'noSitemap'
    UNION ALL SELECT id FROM urls WHERE {_IN_RANGE}
    AND kind != {SUPERSEDED} AND refusal != '' AND instr(:refusals, ' ' || refusal || ' ')"""
_QUERY = f"""
    SELECT {ENTRY_COLUMNS}, coalesce(e.outcome, u.refusal), coalesce(e.status, 0), coalesce(e.time, 0),
        coalesce(e.final_url, ''), coalesce(e.detail, ''), coalesce(h.appeared, {_CHANGED}), {_CHANGED},
        {", ".join(f"c.{name}" for name in Capture._fields)}
    FROM urls u LEFT JOIN ended e ON e.id = u.id LEFT JOIN captures c ON c.id = u.id
        LEFT JOIN changes h ON h.id = u.id
    WHERE u.id IN ({{}}) ORDER BY u.id"""
_CAPTURE = -len(Capture._fields)  # where the capture's columns start; they are NULL if there is none


class Row(NamedTuple):
    source: Source
    id: int
    url: str
    depth: int
    max_depth: int
    priority: int
    kind: int
    tag: str
    given: str
    via: str | None
    outcome: str  # "" while it is queued again
    status: int
    time: float  # 0 unless it has ended
    redirect: str
    detail: str
    appeared: float  # when it got content; 0 if it never had any
    changed: float  # when that last came, changed or went
    capture: Capture | None

    def change_since(self, time: float) -> str:
        """Of a row that has changed since then."""
        return "gone" if not self.capture else "new" if self.appeared >= time else "changed"

    @property
    def confirmed(self) -> bool:
        """Whether the last fetch gave the stored content. If it failed, that is from an earlier one."""
        return self.outcome in ("success", "duplicate") or bool(
            self.capture and self.capture.time == self.time
        )

    @property
    def content_time(self) -> float:
        return self.time if self.confirmed or not self.capture else self.capture.time

    @property
    def content_url(self) -> str:
        """Where the content came from. The capture's own URL may be another page with the same body."""
        if self.confirmed or not self.capture:
            return self.redirect or self.url
        found = self.source.ledger.find(self.capture.url) if self.capture.url != self.url else None
        return found.url if found and found.kind == ALIAS and found.via == self.id else self.url


class Source:
    """One crawl folder, up to the URLs that it had when it was opened."""

    def __init__(self, folder: CrawlFolder, db: sqlite3.Connection) -> None:
        self._db = db
        self.archive = Archive(folder, db)
        (self._last_id,) = db.execute("SELECT coalesce(max(id), 0) FROM urls").fetchone()

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self._db, Notes(self._db))

    def rows(self, ids: str, refusals: frozenset[str]) -> Iterator[Row]:
        """`refusals` are the outcomes for which a URL that was never queued counts."""
        query, words = _QUERY.format(ids), f" {' '.join(refusals)} "
        for after in range(0, self._last_id, _IDS_A_QUERY):
            bounds = {"after": after, "up_to": min(after + _IDS_A_QUERY, self._last_id), "refusals": words}
            for row in self._select(query, bounds):
                if row.time or row.changed or row.capture or self._still_refused(row):
                    yield row

    def row(self, id: int) -> Row | None:
        return next(iter(self._select(_QUERY.format(":id"), {"id": id})), None)

    def _select(self, query: str, values: dict[str, object]) -> list[Row]:
        return [
            Row._make((self, *found[:_CAPTURE], found[_CAPTURE] and Capture._make(found[_CAPTURE:])))
            for found in self._db.execute(query, values)
        ]

    def _still_refused(self, row: Row) -> bool:
        latest = self.ledger.find(row.url)
        return not latest or latest.id == row.id
