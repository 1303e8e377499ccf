"""The phase that sorts accepted URLs into their sites' queues, and brings due sites in from disk."""

from larbin_py.engine.core import Global


def sequencer(g: Global) -> None:
    g.store.scheduler.sort(g.poller.now, at_leisure=g.poller.at_leisure)
