"""The backlog of a crawl on one node: the seen set, and a cursor over the ledger."""

from collections.abc import Sequence
from typing import Any

from larbin_py.frontier.backlog import Denial, Unsorted
from larbin_py.frontier.entry import ALIAS, Entry
from larbin_py.frontier.known import Known
from larbin_py.frontier.ledger import Ledger
from larbin_py.frontier.links import Links
from larbin_py.frontier.seen import fingerprints
from larbin_py.frontier.site import Site
from larbin_py.state.database import Notes


class LocalBacklog:
    trouble = ""
    trouble_since = 0.0
    nodes, pages_elsewhere = 1, 0

    def __init__(self, ledger: Ledger, known: Known, notes: Notes) -> None:
        self._ledger, self._known, self._notes = ledger, known, notes
        self._cursor: int = max(notes.get("cursor", 0), ledger.earlier_ids)
        self._open: int = notes.get("open", 0)  # accepted and not ended
        self._urgent: list[Entry] = []
        self._last_put_last = ledger.last_id  # No later row has a priority below 0.

    def unknown(self, urls: list[str]) -> list[str]:
        missing = self._known.seen.missing(self._ledger.fingerprints(urls))
        return urls if len(missing) == len(urls) else [urls[index] for index in missing]

    def offer(self, links: Links) -> Links:
        ledger = self._ledger
        prints = fingerprints(ledger.key, links.keys) if links.keys else ledger.fingerprints(links.urls)
        new = links.pick(self._known.add(prints))
        ids = ledger.append(new, prints if new is links and not links.keys else ())
        self._open += len(ids)
        if links.priority > 0:
            self._urgent += ledger.entries(list(ids))
        elif links.priority < 0:
            self._last_put_last = ledger.last_id
        return new

    def offer_again(self, entries: Sequence[Entry]) -> None:
        self._open += len(entries)
        self._urgent += entries

    def offer_known(self, url: str) -> bool:
        return False

    @property
    def queued(self) -> int:
        return self._open

    @property
    def unsorted(self) -> int:
        return self._ledger.last_id - self._cursor

    def holds_back(self, id: int) -> bool:
        return id > self._cursor

    def take(self, limit: int) -> Unsorted:
        after, self._cursor = self._cursor, min(self._cursor + limit, self._ledger.last_id)
        put_last = self._ledger.put_last(after, self._cursor) if after < self._last_put_last else []
        return Unsorted(self._ledger.ids_by_host(after, self._cursor), put_last)

    def take_urgent(self) -> list[Entry]:
        urgent, self._urgent = self._urgent, []
        return urgent

    def follow(self, entry: Entry, target: str, *, even_if_known: bool) -> bool:
        if even_if_known:
            if self._ledger.find(target):
                return True
        elif not self._known.add(self._ledger.fingerprints([target])):
            # It may be known only because this very entry went there before it was queued again.
            row = self._ledger.find(target) if entry.again else None
            if not row or row.kind != ALIAS or row.via != entry.id:
                return False
            entry.link_id = row.id
            return True
        (entry.link_id,) = self._ledger.append(Links([target], via_id=entry.id, hops=entry.hops, kind=ALIAS))
        return True

    def add_alias(self, entry: Entry, url: str) -> None:
        self.follow(entry, url, even_if_known=False)

    def raise_elsewhere(self, urls: Sequence[str], priority: int) -> None:
        pass

    def done(self, entry: Entry) -> None:
        self._open -= 1

    def denial(self, site: Site, id: int, now: float) -> Denial | None:
        return None

    def wants_robots(self, host: str) -> bool:
        return True

    def tend(self) -> None:
        pass

    def prepare_commit(self) -> None:
        self._notes.set("cursor", self._cursor)
        self._notes.set("open", self._open)

    def committed(self) -> None:
        pass

    def settled(self) -> bool:
        return not self._open

    def report(self, figures: dict[str, Any]) -> dict[str, Any]:
        return figures

    def close(self) -> None:
        pass
