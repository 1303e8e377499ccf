"""Queueing URLs again that have ended: for `retry`, for `recrawl`, and when their stored pages are gone."""

import contextlib
import re
import time
from collections.abc import Callable, Collection, Generator, Iterator
from typing import Any

from larbin_py.chores import Work
from larbin_py.engine.core import Global
from larbin_py.frontier.ledger import Ended, Ledger
from larbin_py.outcomes import RETRYABLE
from larbin_py.outputs.archiving.receipts import ArchiveError
from larbin_py.outputs.warc_recovery import LOST_FILES
from larbin_py.pipeline.changes import RECRAWLING
from larbin_py.web.domains import in_domains
from larbin_py.web.urls import host_of
lazy from larbin_py.export.archive import Archive, Unreadable

RECRAWLED = sorted({"success", "duplicate", "err30X", "forbiddenRobots", "hostBudget"} | RETRYABLE)
_IDS_A_STEP = 1000
Counting = Generator[Any, None, int]  # work that returns how many URLs it has queued


def id_ranges(ledger: Ledger) -> Iterator[tuple[int, int]]:
    """This job's rows so far, a step's worth at a time."""
    return ((after, after + _IDS_A_STEP) for after in range(ledger.earlier_ids, ledger.last_id, _IDS_A_STEP))


def requeue(
    g: Global,
    outcomes: Collection[str],
    wanted: Callable[[Ended], bool],
    *,
    age: float = 0,
    recheck: bool = False,
) -> Counting:
    """Queue this job's URLs that ended at least so long ago with one of the outcomes."""
    scheduler, before, count = g.store.scheduler, _latest(g) - age, 0
    for after, up_to in id_ranges(scheduler.ledger):
        ended = list(filter(wanted, scheduler.ledger.ended(after, up_to, outcomes, before)))
        count += scheduler.requeue(ended, g.poller.now, recheck=recheck)
        yield
    return count


def _latest(g: Global) -> float:
    """Endings go by the system clock, which may have been set back since."""
    return max(time.time(), g.poller.now)


def _then(counting: Counting, done: Callable[[int], object]) -> Work:
    done((yield from counting))


def carry_out_order(g: Global, order: dict[str, Any], done: Callable[[int], object]) -> None:
    """An order from `retry` or `recrawl`: `outcomes`, `hosts`, `pattern`, `age`, `recheck`, `missing`."""
    hosts, pattern = set(order["hosts"]), re.compile(order["pattern"])

    def wanted(ended: Ended) -> bool:
        url = ended.entry.url
        return (not hosts or in_domains(host_of(url), hosts)) and bool(pattern.search(url))

    if order["recheck"]:
        g.store.statistics.changes.clear()
        g.store.notes.set(RECRAWLING, True)
    if order.get("missing"):
        counting = _requeue_missing(g, wanted, order["age"])
    else:
        outcomes = order["outcomes"] or (RECRAWLED if order["recheck"] else RETRYABLE)
        counting = requeue(g, outcomes, wanted, age=order["age"], recheck=order["recheck"])
    g.store.chores.add(_then(counting, done))


def recrawl_by_age(g: Global) -> None:
    age, store = g.settings.recrawl_after, g.store
    if age and g.poller.now >= store.next_age_check and not g.disk_trouble and not g.ending:

        def done(count: int) -> None:
            store.next_age_check = g.poller.now + min(age / 20, 3600)
            if count:
                store.notes.set(RECRAWLING, True)

        store.next_age_check = float("inf")
        store.chores.add(_then(requeue(g, RECRAWLED, lambda ended: True, age=age, recheck=True), done))


def fetch_lost_pages(g: Global) -> None:
    """Queue what recovery found to be gone with an open WARC file."""
    scheduler, ledger, notes = g.store.scheduler, g.store.scheduler.ledger, g.store.notes
    for file in notes.get(LOST_FILES, []):
        contents = ledger.captures.ids_in(file, ledger.earlier_ids)
        ledger.resources.forget_in(file)
        for id in contents:
            ledger.captures.lose(id)
        for id in sorted({*ledger.ended_in(file), *contents}):
            scheduler.requeue_id(id, g.poller.now, recheck=True)
    notes.forget(LOST_FILES)


def _requeue_missing(g: Global, wanted: Callable[[Ended], bool], age: float) -> Counting:
    """Read each stored page, and queue those that cannot be read, to be fetched in full."""
    scheduler, ledger, before, count = g.store.scheduler, g.store.scheduler.ledger, _latest(g) - age, 0
    g.checkpoint()  # so that all that has ended is in its file
    with contextlib.closing(Archive(g.folder)) as archive:
        for after, up_to in id_ranges(ledger):
            for entry, _ in filter(wanted, ledger.ended(after, up_to, RECRAWLED, before)):
                if not (capture := ledger.captures.get(entry.id)) or not capture.file:
                    continue
                try:
                    yield from archive.recall(capture, g.store.archiver)
                    yield from (None for _ in archive.stored(capture))
                except ArchiveError as error:
                    g.warn_once(message := f"archived pages are left unchecked: {error}")
                    if g.settings.exit_at_end:
                        g.error = message
                except Unreadable:
                    if scheduler.requeue_id(
                        entry.id, g.poller.now, recheck=True
                    ):  # unless it is queued by now
                        ledger.captures.lose(entry.id)
                        count += 1
            yield
    return count
