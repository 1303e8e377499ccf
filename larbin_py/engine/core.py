"""Global: the owner of every part of a running crawl."""

import logging
import sqlite3
from collections.abc import Callable
from typing import ParamSpec

from larbin_py.conf.settings import Settings
from larbin_py.engine.job import Job
from larbin_py.engine.rules import Rules
from larbin_py.engine.signed_in import SignedIn
from larbin_py.engine.store import Store
from larbin_py.inputs.feeder import Feeder
from larbin_py.net.client import Pool
from larbin_py.net.dialer import Dialer
from larbin_py.net.meter import Meter
from larbin_py.net.outage import NetworkWatch, ResolverWatch
from larbin_py.net.poller import Poller
from larbin_py.net.resolver import Resolver
from larbin_py.outputs.callbacks import load_callbacks
from larbin_py.state.folder import CrawlFolder
from larbin_py.status.history import History

log = logging.getLogger(__name__)
P = ParamSpec("P")


class Global:
    def __init__(
        self, settings: Settings, rules: Rules, job: Job, folder: CrawlFolder, db: sqlite3.Connection
    ) -> None:
        """The caller holds the folder's lock."""
        self.settings, self.rules, self.job, self.folder = settings, rules, job, folder
        self.conf_callbacks = load_callbacks(settings.callbacks) if settings.callbacks else None
        self.poller = poller = Poller()
        self.meter = Meter(poller)
        self.meter.limit = settings.bandwidth
        self.resolver = Resolver(poller, settings.dns_servers, settings.source_address)
        self.dialer = Dialer(poller, self.meter, rules.tls, settings.proxy, settings.source_address)
        self.pool = Pool(poller, self.dialer, rules.limits, folder.spool)
        self.pool.will_return = lambda host: self.store.sites.has_queue(host)
        self.network_watch = NetworkWatch(poller, self.dialer)
        self.resolver_watch = ResolverWatch(poller, self.resolver)
        self.feeder = Feeder()
        self.store = Store(settings, rules, folder, poller, db)
        self.signed_in = SignedIn(db)
        self.history = History(self.store.notes.get("history"))

        self.started = self.rules_since = poller.tick()
        self.next_checkpoint = 0.0
        self.scope_changed_at = 0  # URLs up to this id were accepted under another scope
        self.running = True
        self.busy = False  # whether a phase left work for the next turn
        self.paused = False
        self.disk_trouble = ""  # why nothing may be written, or ""
        self.disk_trouble_since = self.retry_disk_at = 0.0
        self.rolled_back = False  # whether the store is only a picture of the last checkpoint
        self.ending = ""  # why the crawl ended or is ending
        self.finished = False  # whether the job is done
        self.error = ""  # why it gave up
        self.proxy_address, self.proxy_expires = "", 0.0
        self.longest_turn = 0.0
        self.on_open: Callable[[], None] = lambda: None  # called first for each newly opened store
        self.on_roll_back: list[Callable[[], None]] = []
        self._warned: set[str] = set()

    def apply(self, settings: Settings, rules: Rules) -> None:
        """New settings. Requests that are under way end under the old ones."""
        self.settings, self.rules, self.store.warc.settings = settings, rules, settings
        self.rules_since = self.poller.now
        self.meter.limit = settings.bandwidth
        self.resolver.configure(settings.dns_servers, settings.source_address)
        self.dialer = Dialer(self.poller, self.meter, rules.tls, settings.proxy, settings.source_address)
        self.network_watch.dialer = self.dialer
        self.pool.reconfigure(self.dialer, rules.limits)
        self.proxy_address, self.proxy_expires = "", 0.0
        self.store.sites.set_agent(settings.user_agent)
        self.store.politeness.repace(rules.pace)
        self._warned.clear()

    def unless_rolled_back(self, action: Callable[P, None]) -> Callable[P, None]:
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
        self.poller.close()
