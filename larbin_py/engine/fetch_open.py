"""The phase that starts a request for each ticket that the scheduler has, while there is room."""

from larbin_py.engine.core import Global

_SLICE_SECONDS = 0.015
_TICKETS_A_LOOK = 64  # between looks at the room and the clock


def fetch_open(g: Global) -> None:
    scheduler, poller = g.store.scheduler, g.poller
    until = poller.tick() + _SLICE_SECONDS
    while (room := g.room()) > 0:
        tickets = scheduler.next_batch(min(room, _TICKETS_A_LOOK), poller.now, at_leisure=poller.at_leisure)
        if not (tickets or scheduler.workbench.ready):
            if scheduler.awaits_lookups and not (g.resolver.in_flight or g.resolver_watch.down_since):
                g.busy = True  # No answer is on its way to wake the loop for them.
            return
        g.store.pipeline.start(tickets, g.proxy_address)
        if poller.tick() > until:
            return
