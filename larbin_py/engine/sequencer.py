"""The phase that sorts accepted URLs into their sites' queues, and brings due sites in from disk."""

from larbin_py.engine.core import Global

_HUNGRY_CHECKPOINT_SECONDS = 0.15


def sequencer(g: Global) -> None:
    scheduler, now = g.store.scheduler, g.poller.now
    scheduler.sort(now, at_leisure=g.poller.at_leisure, loading=g.loading)
    if scheduler.awaits_checkpoint and g.room() > 0 and not g.resolver.in_flight:
        # Sockets are idle, and the URLs that are not sorted yet may be for hosts that need not wait.
        g.next_checkpoint = min(g.next_checkpoint, now + _HUNGRY_CHECKPOINT_SECONDS)
