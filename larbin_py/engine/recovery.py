"""Opening the store, and living through a disk that is full or failing."""

import logging
import sqlite3

from larbin_py.engine.core import Global
from larbin_py.text import show_size

log = logging.getLogger(__name__)
RETRY_SECONDS = 3


def take_up_store(g: Global) -> None:
    """Connect a newly opened store to the rest, and commit what its recovery did."""
    g.feeder.attach(g.store.db)
    for action in g.on_open:
        action()
    g.checkpoint()


def write_failed(g: Global, error: OSError | sqlite3.Error) -> None:
    cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    path = getattr(error, "filename", None) or g.folder.path
    _hold(g, f"cannot write to {path}: {cause.lower()}")
    _roll_back(g)


def _roll_back(g: Global) -> None:
    g.rolled_back, g.retry_disk_at = True, g.poller.now + RETRY_SECONDS
    if g.finished and g.job:  # it is not, until that is committed
        g.finished, g.ending, g.running = False, "", True
    g.store.roll_back()
    g.fetcher.abandon_all()  # Their entries are still in the queues on disk.
    while g.on_roll_back:
        g.on_roll_back.pop()()


def check_disk(g: Global) -> None:
    free, wanted = g.folder.free_bytes(), g.settings.min_free_disk
    if not g.disk_trouble:
        if free < wanted:
            _hold(g, f"only {show_size(free)} of disk is left, and minFreeDisk is {show_size(wanted)}")
            g.checkpoint()
            _roll_back(g)  # downloads under way would go on filling it
    elif free >= wanted * 1.25 and g.poller.now >= g.retry_disk_at:
        _reopen(g)


def _hold(g: Global, why: str) -> None:
    if why != g.disk_trouble:
        log.error("paused: %s", why)
    g.disk_trouble = why
    g.disk_trouble_since = g.disk_trouble_since or g.poller.now


def _reopen(g: Global) -> None:
    probe = g.folder.spool / "probe"
    try:
        probe.write_bytes(bytes(1_000_000))
    finally:
        probe.unlink(missing_ok=True)
    g.store.db.rollback()
    stale, g.store = g.store, g.open_store(g.store.db)
    stale.close()
    g.rolled_back = False
    take_up_store(g)
    g.disk_trouble, g.disk_trouble_since = "", 0
    log.warning("the disk takes writes again; resuming")
