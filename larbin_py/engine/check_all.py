"""The phase that waits for sockets and moves their bytes. What a reply means is in visit.py."""

from larbin_py.engine.core import Global
from larbin_py.engine.fetch_open import has_room

_MAX_SLEEP = 0.25  # signals are only noticed between turns
_POLL = 0.03  # for what the selector cannot watch: pipes, and the cluster's server


def check_all(g: Global) -> None:
    timeout = 0.0
    if g.running and not g.busy and not g.store.pages_in.waiting:
        timeout = _POLL if g.feeder.expecting or g.settings.cluster else _MAX_SLEEP
        if not g.disk_trouble:
            due = min(g.store.queues.next_retry, g.store.politeness.next_due if has_room(g) else float("inf"))
            timeout = min(timeout, due - g.poller.now)
    g.poller.poll(timeout)
    g.store.pages_in.run()
