"""The phase that brings the operator's URLs in."""

from larbin_py.engine.core import Global
from larbin_py.engine.seeds import accept
from larbin_py.inputs.arguments import TYPED

# More than sockets get: URLs that are not loaded yet cannot be served fairly.
_SLICE_SECONDS = 0.03
_URLS_A_CHECKPOINT = 50_000


def read_input(g: Global) -> None:
    scheduler, until = g.store.scheduler, g.poller.now + _SLICE_SECONDS
    g.loading = False
    while g.job and not scheduler.backlog.trouble and (item := g.feeder.next()):
        name, batch = item
        g.feeder.count(name, batch, accept(batch, g.job, g.store, g.poller.now, typed=name == TYPED))
        g.busy = g.loading = True
        if scheduler.known.unsaved > _URLS_A_CHECKPOINT:
            g.next_checkpoint = 0  # so that its sync still fits in a turn
            break
        if g.poller.tick() > until:
            break
