"""The frontier of a crawl on one node: the seen set, and a cursor over the ledger."""

from collections.abc import Sequence
from typing import Any

from larbin_py.frontier.entry import ALIAS, Candidate, Entry
from larbin_py.frontier.frontier import Permit
from larbin_py.frontier.known import Known
from larbin_py.frontier.ledger import Ledger, keys_of
from larbin_py.frontier.site import Site
from larbin_py.state.database import Notes


class LocalFrontier:
    trouble = ""
    trouble_since = 0.0
    nodes, pages_elsewhere = 1, 0

    def __init__(self, ledger: Ledger, known: Known, notes: Notes) -> None:
        self._ledger, self._known, self._notes = ledger, known, notes
        self._cursor: int = notes.get("cursor", 0)
        self._open: int = notes.get("open", 0)  # accepted and not ended
        self._urgent: list[Entry] = []  # the checkpoint takes these before it commits

    def unknown(self, urls: list[str]) -> list[str]:
        return [urls[index] for index in self._known.missing(keys_of(urls))]

    def offer(
        self, candidates: Sequence[Candidate], keys: Sequence[str] | None = None, via: str = ""
    ) -> Sequence[Candidate]:
        new = self._known.add(keys or keys_of([candidate[0] for candidate in candidates]))
        if len(new) < len(candidates):
            candidates = [candidates[index] for index in new]
        first = self._ledger.append(candidates) - len(candidates) + 1
        self._open += len(candidates)
        self._urgent += [self._ledger.entry(id) for id, row in enumerate(candidates, first) if row[4] > 0]
        return candidates

    def offer_again(self, entries: Sequence[Entry]) -> None:
        self._open += len(entries)
        self._urgent += entries

    def offer_known(self, url: str) -> bool:
        return False

    def take(self, limit: int) -> list[Entry]:
        after, self._cursor = self._cursor, min(self._cursor + limit, self._ledger.last_id)
        return self._ledger.entries(after, self._cursor)

    def take_urgent(self) -> list[Entry]:
        urgent, self._urgent = self._urgent, []
        return urgent

    def follow(self, entry: Entry, target: str, *, even_if_known: bool) -> bool:
        if even_if_known:
            if self._ledger.find(target):
                return True
        elif not self._known.add(keys_of([target])):
            # It may be known only because this very entry went there before it was queued again.
            row = self._ledger.find(target) if entry.again else None
            if not row or row.kind != ALIAS or row.via != entry.id:
                return False
            entry.link_id = row.id
            return True
        entry.link_id = self._ledger.append([(target, entry.id, entry.hops, -1, 0, ALIAS, "", "", "")])
        return True

    def done(self, entry: Entry) -> None:
        self._open -= 1

    def permit(self, site: Site, entry: Entry) -> Permit:
        return "go"

    @property
    def backlog(self) -> bool:
        return self._cursor < self._ledger.last_id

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
        return figures | {"queued": self._open}

    def close(self) -> None:
        pass
