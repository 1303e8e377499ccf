"""The phase that waits for sockets, moves their bytes, and takes the pages that have come on their way."""

from larbin_py.engine.core import Global

_MAX_SLEEP = 0.25  # signals are only noticed between turns
_POLL = 0.03  # for what the selector cannot watch: pipes, the cluster's server, and the browser's turns


def check_all(g: Global) -> None:
    timeout, pages = 0.0, g.store.pipeline.pages
    if g.running and not g.busy and not pages.waiting:
        is_rendering = g.store.renderer and g.store.renderer.is_at_work
        timeout = _POLL if g.feeder.expecting or g.settings.cluster or is_rendering else _MAX_SLEEP
        if g.job and not g.disk_trouble:
            timeout = min(timeout, g.store.scheduler.next_due(has_socket=g.room() > 0) - g.poller.now)
    g.poller.poll(timeout)
    pages.run()
