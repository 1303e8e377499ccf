"""The phase that sorts accepted URLs into their sites' queues, and brings sites in from disk."""

from collections.abc import Sequence

from larbin_py.engine.core import Global
from larbin_py.frontier.entry import Entry
from larbin_py.web.urls import host_of

_BATCH = 500
_SITES_WOKEN = 100
# Each site that gets an entry costs a page of the database at the next checkpoint.
_SITES_A_CHECKPOINT = 8000


def sequencer(g: Global) -> None:
    store, now = g.store, g.poller.now
    frontier, sites, politeness = store.frontier, store.sites, store.politeness
    frontier.tend()
    politeness.nodes = frontier.nodes
    if urgent := frontier.take_urgent():
        enqueue(g, urgent)
    if store.queues.next_retry <= now:
        enqueue(g, store.queues.take_due_retries(now, _BATCH))

    # Sites on disk and URLs not yet sorted share what room there is, so neither starves the other.
    politeness.crowded = frontier.backlog or sites.any_due(now)
    if politeness.crowded and sites.working < politeness.capacity:
        if sites.any_due(now):
            for site in sites.wake(now, _SITES_WOKEN):
                politeness.schedule(site)
        if frontier.backlog and len(sites.changed) < _SITES_A_CHECKPOINT:
            enqueue(g, frontier.take(_BATCH))
            g.busy |= frontier.backlog
        g.busy |= sites.any_due(now)


def enqueue(g: Global, entries: Sequence[Entry]) -> None:
    if entries:
        store = g.store
        for site in store.queues.add(entries):
            store.politeness.schedule(site)
        for entry in entries:
            if entry.priority > 0 and (urgent := store.sites.loaded.get(host_of(entry.target))):
                store.politeness.hurry(urgent)
