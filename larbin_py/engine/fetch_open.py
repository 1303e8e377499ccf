"""The phase that starts a request for each ticket that the scheduler has, while there is room."""

from larbin_py.engine.core import Global

_SLICE_SECONDS = 0.015
_TICKETS_A_LOOK = 16  # between looks at the room and the clock


def fetch_open(g: Global) -> None:
    scheduler, pipeline, poller = g.store.scheduler, g.store.pipeline, g.poller
    until = poller.tick() + _SLICE_SECONDS
    while (room := g.room()) > 0:
        for _ in range(min(room, _TICKETS_A_LOOK)):
            if not (ticket := scheduler.next(poller.now, at_leisure=poller.at_leisure)):
                if scheduler.awaits_lookups and not (g.resolver.in_flight or g.resolver_watch.down_since):
                    g.busy = True  # No answer is on its way to wake the loop for them.
                return
            pipeline.start(ticket, g.proxy_address)
        if poller.tick() > until:
            return
