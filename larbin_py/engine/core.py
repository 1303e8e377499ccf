"""Global: the owner of every part of a running crawl."""

import logging
import sqlite3
from collections.abc import Callable
from typing import Any

from larbin_py.engine.job import Job
from larbin_py.engine.rules import Rules
from larbin_py.engine.store import Store
from larbin_py.fetcher.fetcher import Fetcher
from larbin_py.fetcher.issuers import Issuers
from larbin_py.inputs.feeder import Feeder
from larbin_py.net.client import Pool
from larbin_py.net.dialer import Dialer
from larbin_py.net.meter import Meter
from larbin_py.net.outage import NetworkWatch, ResolverWatch
from larbin_py.net.poller import Poller
from larbin_py.net.resolver import Resolver
from larbin_py.outputs.callbacks import load_callbacks
from larbin_py.state.folder import CrawlFolder
from larbin_py.status.bottleneck import Bottleneck
from larbin_py.status.history import History
lazy from larbin_py.render.browser import Browser

log = logging.getLogger(__name__)
_MAX_UNFINISHED = 100  # pages waiting to be read or stored


class Global:
    def __init__(
        self, name: str, job: Job | None, rules: Rules, folder: CrawlFolder, db: sqlite3.Connection
    ) -> None:
        """With no job, the loop only carries a service. The caller holds the folder's lock."""
        self.name, self.job, self.rules, self.folder = name, job, rules, folder
        self.settings = settings = rules.settings
        self._callbacks = [load_callbacks(settings.callbacks)] if settings.callbacks else []
        self.poller = poller = Poller()
        self.meter = Meter(poller)
        self.meter.limit = settings.bandwidth
        self.resolver = Resolver(poller, settings.dns_servers, settings.source_address)
        self.dialer = Dialer(poller, self.meter, rules.tls, settings.proxy, settings.source_address)
        self.pool = Pool(poller, self.dialer, rules.limits, folder.spool)
        self.pool.will_return = lambda host: self.store.scheduler.sites.has_queue(host)
        self.network_watch = NetworkWatch(poller, self.dialer)
        self.resolver_watch = ResolverWatch(poller, self.resolver)
        self.fetcher = Fetcher(self.pool, self.network_watch, rules.requests)
        self.fetcher.get_issuer = Issuers(
            self.fetcher, self.resolver, lambda host, address: self.rules.against_host(host, address)
        )
        self.feeder = Feeder()
        self.browser: Browser | None = None
        if job and settings.renders:
            self.browser = Browser(poller, settings)
        self.store = self.open_store(db)
        self.history = History(self.store.notes.get("history"))
        self.bottleneck = Bottleneck()

        self.started = poller.tick()
        self.next_checkpoint = 0.0
        self.checkpoint_seconds = 0.0  # that all have taken together
        self.running = True
        self.busy = False  # whether a phase left work for the next turn
        self.loading = False  # whether this turn has read input
        self.paused = False
        self.disk_trouble = ""  # why nothing may be written, or ""
        self.disk_trouble_since = self.retry_disk_at = 0.0
        self.rolled_back = False  # whether the store is only a picture of the last checkpoint
        self.ending = ""  # why the crawl ended or is ending
        self.finished = False  # whether the job is done
        self.error = ""  # why it gave up
        self.proxy_address, self.proxy_expires = "", 0.0
        self.longest_turn = 0.0
        self.on_open: list[Callable[[], None]] = []  # called for each newly opened store
        self.on_roll_back: list[Callable[[], None]] = []
        self.service_figures: Callable[[], dict[str, Any]] = dict
        self._warned: set[str] = set()

    def open_store(self, db: sqlite3.Connection) -> Store:
        store = Store(
            db,
            self.folder,
            self.poller,
            self.fetcher,
            self.rules,
            self.job or Job(),
            self._callbacks,
            self.browser,
        )
        store.scheduler.on_page_reopened = store.statistics.forget_page
        return store

    def apply(self, rules: Rules) -> None:
        """New settings. Requests that are under way end under the old ones."""
        self.rules, self.settings = rules, (settings := rules.settings)
        self.meter.limit = settings.bandwidth
        self.resolver.configure(settings.dns_servers, settings.source_address)
        self.dialer = Dialer(self.poller, self.meter, rules.tls, settings.proxy, settings.source_address)
        self.network_watch.dialer, self.fetcher.writer = self.dialer, rules.requests
        self.pool.reconfigure(self.dialer, rules.limits)
        self.proxy_address, self.proxy_expires = "", 0.0
        if not self.rolled_back:  # or else the store is opened again with them
            self.store.reconfigure(rules)
        self.store.archiver.aim_at(settings.archive_to)  # even so, since this is how a full disk gets room
        self._warned.clear()
        self.bottleneck.forget_votes()
        self.history.stood_still(self.poller.now)

    def room(self) -> int:
        """How many more requests may start now. All that holds the crawl back is here."""
        store, settings, unfinished = self.store, self.settings, self.store.pipeline.unfinished
        if (renderer := store.renderer) and renderer.is_full:
            return 0
        if self.is_held() or unfinished - (renderer.pages if renderer else 0) >= _MAX_UNFINISHED:
            return 0
        room = self.pool.limits.sockets
        if settings.limit_page:
            room = min(room, settings.limit_page - store.pages - unfinished)
        return room - len(self.pool.active)

    def is_held(self) -> bool:
        """Whether no request may start, not even one that a page needs to be finished."""
        if self.paused or self.ending or self.disk_trouble or not self.job:
            return True
        if self.network_watch.down_since or self.meter.held or self.store.scheduler.backlog.trouble:
            return True
        return bool(self.settings.proxy and not self.proxy_address)

    def checkpoint(self) -> None:
        started, store = self.poller.tick(), self.store
        ended = store.scheduler.outcomes.total()
        self.history.record(started, store.statistics.events["pages"], self.meter.received, ended)
        if self.rolled_back:
            return
        if history := self.history.to_save():
            store.notes.set("history", history)
        self.feeder.save()
        store.commit()
        store.committed()
        self.feeder.committed()
        self.checkpoint_seconds += self.poller.tick() - started

    def every(self, seconds: float, action: Callable[[], object]) -> None:
        def repeat() -> None:
            self.poller.after(seconds, repeat)  # first, so that a failed write does not end the series
            action()

        self.poller.after(seconds, repeat)

    def unless_rolled_back[**P](self, action: Callable[P, None]) -> Callable[P, None]:
        """For a callback that refers to the present store, which may be gone by the time it is called."""
        store = self.store

        def call(*args: P.args, **kwargs: P.kwargs) -> None:
            if self.store is store and not self.rolled_back:
                action(*args, **kwargs)

        return call

    def warn_once(self, message: str) -> None:
        if message not in self._warned and len(self._warned) < 20:
            self._warned.add(message)
            log.warning("%s", message)

    def stop(self, why: str, *, error: bool = False) -> None:
        self.running = False
        self.ending = self.ending or why
        if error:
            self.error = why

    def close(self) -> None:
        """Release everything. What is not committed by now is left to recovery."""
        self.pool.abandon_all()
        self.resolver.close()
        self.feeder.close()
        self.store.close()
        if self.browser:
            self.browser.close()
        self.poller.close()
