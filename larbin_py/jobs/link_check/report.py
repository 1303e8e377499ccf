"""Puts each link that is not sound together with the pages that hold it."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from larbin_py.frontier.ledger import Ledger
from larbin_py.jobs.link_check.index import Holder, LinkIndex
from larbin_py.jobs.link_check.scope import Site
from larbin_py.jobs.link_check.verdicts import Judge, Judgment, Verdict

PARTLY_READ = "partlyRead"
# With no status, these mean that a whole host or a run of queries was given up on.
_GIVEN_UP = {"challenge", "hostParked", "hostBudget", "robotsUnreachable", "proxyError", "trapQuery"}
_SCHEMA = """
    CREATE TABLE findings (id INTEGER PRIMARY KEY, url TEXT, verdict TEXT, outcome TEXT, judgment TEXT,
        UNIQUE (verdict, url));
    CREATE TABLE places (finding INTEGER, page TEXT, text TEXT, element TEXT,
        PRIMARY KEY (finding, page, text, element)) WITHOUT ROWID;
"""


class Place(NamedTuple):
    page: str
    text: str
    element: str


class Finding(NamedTuple):
    judgment: Judgment
    places: Iterator[Place]  # none for a start URL that no page links to


class Report:
    """Like the index, it lives in a database with no name."""

    def __init__(self, ledger: Ledger, index: LinkIndex, site: Site) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)
        self._site, self._judge = site, Judge(ledger, index, site.crawl_scope.settings.max_redirects)
        self.documents = self.links = 0  # that hold links; that were found sound or broken
        self.stopped_at: Judgment | None = None  # a page beyond which much of the site may be unchecked
        start_pages = set()
        for judgment in map(self._judge.of_url, index.seeds()):
            start_pages.add(judgment.final_url)
            if judgment.verdict != "sound":
                self._add(judgment, stops=True)
        for holder in index.holders():
            if holder.omission:
                judgment = Judgment(holder.url, "unchecked", PARTLY_READ, detail=holder.omission)
                self._add(judgment, stops=holder.url in start_pages)
            self._judge_links(holder)

    def close(self) -> None:
        self._db.close()

    def _judge_links(self, holder: Holder) -> None:
        self.documents += bool(holder.links)
        for link in holder.links:
            judgment = self._judge.of_link(link.url, link.fragment, link.is_scripted)
            self.links += judgment.verdict in ("sound", "broken")
            if judgment.verdict != "sound":
                given_up = judgment.outcome in _GIVEN_UP and not judgment.status
                finding = self._add(judgment, stops=given_up and self._site.has_page(link.url))
                self._db.execute(
                    "INSERT OR IGNORE INTO places (finding, page, text, element) VALUES (?, ?, ?, ?)",
                    (finding, holder.url, link.text, link.element),
                )

    def _add(self, judgment: Judgment, *, stops: bool) -> int:
        """Returns the id of its finding."""
        if stops:
            self.stopped_at = self.stopped_at or judgment
        query = "SELECT id FROM findings WHERE verdict = ? AND url = ?"
        if found := self._db.execute(query, (judgment.verdict, judgment.url)).fetchone():
            return int(found[0])
        added = self._db.execute(
            "INSERT INTO findings (url, verdict, outcome, judgment) VALUES (?, ?, ?, ?)",
            (judgment.url, judgment.verdict, judgment.outcome, json.dumps(judgment)),
        )
        return added.lastrowid or 0

    def count(self, verdict: Verdict) -> int:
        return self.outcomes(verdict).total()

    def outcomes(self, verdict: Verdict) -> Counter[str]:
        query = "SELECT outcome, count(*) FROM findings WHERE verdict = ? GROUP BY outcome"
        return Counter(dict(self._db.execute(query, (verdict,))))

    def findings(self, verdict: Verdict, outcome: str = "") -> Iterator[Finding]:
        """In the order of their URLs, so that two reports can be compared."""
        query = "SELECT id, judgment FROM findings WHERE verdict = ? AND ? IN ('', outcome) ORDER BY url"
        for id, judgment in self._db.execute(query, (verdict, outcome)):
            places = self._db.execute(
                "SELECT page, text, element FROM places WHERE finding = ? ORDER BY page, text, element", (id,)
            )
            yield Finding(Judgment._make(json.loads(judgment)), map(Place._make, places))
