"""A URL may be met as a link first, and as a page's image later. Its redirect may then lead anywhere."""

from collections.abc import Iterable

from larbin_py.frontier.entry import PAGE, REQUISITE, Entry
from larbin_py.frontier.scheduler import Scheduler
from larbin_py.frontier.seen import Fingerprints
from larbin_py.outcomes import OUT_OF_SCOPE


class LateRequisites:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def note(self, known_urls: Iterable[str], now: float) -> None:
        """They are requisites. One whose redirect has been refused already is queued again."""
        scheduler, ledger = self._scheduler, self._scheduler.ledger
        for row in filter(None, map(ledger.find, known_urls)):
            entry = ledger.entry(row.entry_id)
            if entry.kind == PAGE and scheduler.known.add(self._mark(entry)):
                ending = ledger.ending(entry.id)
                if ending and ending.outcome in OUT_OF_SCOPE and ending.final_url:
                    scheduler.requeue_id(entry.id, now, recheck=False)

    def promote(self, entry: Entry) -> None:
        """Call it before the entry's redirect is judged."""
        if entry.kind == PAGE and entry.via and not self._scheduler.known.seen.missing(self._mark(entry)):
            entry.kind = REQUISITE

    def _mark(self, entry: Entry) -> Fingerprints:
        """The seen set keeps it, as it lasts across restarts."""
        return self._scheduler.ledger.fingerprints([f"requisite {entry.url}"])
