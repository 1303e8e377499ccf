"""The phase that sends the browser's requests, answers it, and gives pages their tabs."""

from larbin_py.engine.core import Global


def render(g: Global) -> None:
    if renderer := g.store.renderer:
        sockets = 0 if g.is_held() else g.pool.limits.sockets - len(g.pool.active)
        g.busy |= renderer.advance(g.settings, sockets, g.proxy_address)
