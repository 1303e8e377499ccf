"""The phase for all that goes by the clock."""

import logging
from collections.abc import Callable

from larbin_py.engine.core import Global
from larbin_py.engine.recovery import check_disk
from larbin_py.engine.sampling import sample_waits
from larbin_py.status.bottleneck import SAMPLE_SECONDS

log = logging.getLogger(__name__)
CHECKPOINT_SECONDS = 1
MAX_HOLD_SECONDS = 60  # in a job that ends by itself


def cron(g: Global) -> None:
    # First in its turn, so that a program iterating over pages has had all those that it commits.
    if g.poller.now >= g.next_checkpoint:
        g.next_checkpoint = g.poller.now + CHECKPOINT_SECONDS
        g.checkpoint()
    g.poller.run_timers()
    store = g.store
    for chores in (store.pipeline.large_pages, store.chores, store.indexing):
        if chores.waiting and not g.disk_trouble:
            chores.advance()
            g.busy = True
    if not g.ending and (why := _reason_to_end(g)):
        g.ending, g.finished = why, True
        if g.settings.keep_serving and not g.disk_trouble:
            log.info("the crawl has ended (%s); the status page stays up until it is stopped", why)
            store.pipeline.seal()
        else:
            g.running = False


def start_timers(g: Global) -> None:
    g.next_checkpoint = g.poller.now + CHECKPOINT_SECONDS
    g.every(0.25, g.pool.sweep)
    g.every(1, lambda: check_disk(g))
    g.every(1, lambda: _watch_input_folder(g))
    g.every(1, lambda: _bound_holds(g))
    g.every(SAMPLE_SECONDS, lambda: sample_waits(g))
    g.every(10, _dns_alarm(g))
    _watch_input_folder(g)
    sample_waits(g)


def _reason_to_end(g: Global) -> str:
    settings, store = g.settings, g.store
    if settings.limit_time and g.poller.now - g.started >= settings.limit_time * 60:
        return "limitTime is reached"
    if g.disk_trouble or not g.job:
        return ""
    if settings.limit_page and store.pages >= settings.limit_page:
        return "limitPage is reached"
    if settings.limit_bytes and store.statistics.events["received"] >= settings.limit_bytes:
        return "limitBytes is reached"
    at_rest = (
        not (g.pool.active or g.busy or (store.renderer and store.renderer.doubted)) and g.feeder.exhausted
    )
    return (
        "nothing is left to fetch"
        if settings.exit_at_end and at_rest and store.scheduler.backlog.settled()
        else ""
    )


def _watch_input_folder(g: Global) -> None:
    if g.settings.input_dir and g.job and not g.rolled_back:
        try:
            g.feeder.watch(g.settings.input_dir)
        except OSError as error:
            g.warn_once(f"cannot read {g.settings.input_dir}: {error.strerror}")


def _bound_holds(g: Global) -> None:
    holds = [(watch.down_since, f"{watch.what} is down") for watch in (g.network_watch, g.resolver_watch)]
    holds.append((g.store.scheduler.backlog.trouble_since, g.store.scheduler.backlog.trouble))
    for since, what in [*holds, (g.disk_trouble_since, g.disk_trouble)]:
        if g.settings.exit_at_end and g.job and since and g.poller.now - since > MAX_HOLD_SECONDS:
            g.stop(f"{what}; the queue is intact, so the same command will go on from here", error=True)


def _dns_alarm(g: Global) -> Callable[[], None]:
    before = 0, 0

    def check() -> None:
        nonlocal before
        answered, failed = g.resolver.answered - before[0], g.resolver.failed - before[1]
        before = g.resolver.answered, g.resolver.failed
        if failed >= 20 and failed > answered / 4 and not g.resolver_watch.down_since:
            log.warning(
                "%d of the last %d DNS queries got no answer; the resolver may need a lower dnsConnexions",
                failed,
                failed + answered,
            )

    return check
