"""The phase that starts requests. Every request is started here, so every one passes these checks."""

from larbin_py.engine.core import Global
from larbin_py.engine.ending import end_unfetched
from larbin_py.engine.failures import errand_done, errand_failed, in_trouble
from larbin_py.engine.robots import ask_for_robots
from larbin_py.engine.signed_in import EVERY_SITE
from larbin_py.engine.visit import Visit
from larbin_py.frontier import bare_names
from larbin_py.frontier.entry import Entry
from larbin_py.frontier.site import Errand, Origin, Site
from larbin_py.net.dialer import Endpoint
from larbin_py.net.failure import Failure
from larbin_py.net.resolver import is_address
from larbin_py.web.urls import origin_of

_SLICE_SECONDS = 0.015
_MAX_UNFINISHED = 100  # pages waiting to be read or stored


def fetch_open(g: Global) -> None:
    politeness, poller = g.store.politeness, g.poller
    until = poller.tick() + _SLICE_SECONDS
    while (room := _room(g)) > 0:
        for _ in range(min(room, 16)):
            if not (site := politeness.next()):
                if politeness.unresolved and not (g.resolver.in_flight or g.resolver_watch.down_since):
                    g.busy = True  # no answer is on its way to wake the loop for them
                return
            _serve(g, site)
            politeness.schedule(site)
        if poller.tick() > until:
            return


def has_room(g: Global) -> bool:
    return _room(g) > 0


def _room(g: Global) -> int:
    store, settings = g.store, g.settings
    unfinished = len(store.large_pages.waiting) + len(store.pages_in.waiting)
    if g.paused or g.ending or g.network_watch.down_since or g.meter.held or store.frontier.trouble:
        return 0
    if unfinished >= _MAX_UNFINISHED or (settings.proxy and not g.proxy_address):
        return 0
    room = g.pool.limits.sockets
    if settings.limit_page:
        room = min(room, settings.limit_page - store.pages - unfinished)
    return room - len(g.pool.active)


def _serve(g: Global, site: Site) -> None:
    """One step for a site whose turn has come: refuse its next entry, or get what that needs, or send it."""
    store = g.store
    entry = store.queues.head(site)
    if not entry:
        return
    if (permit := store.frontier.permit(site, entry)) != "go":
        if permit == "drop":
            _drop(g, site, entry)
        return
    if entry.not_before > g.poller.now:
        store.queues.take(site)
        store.queues.postpone(site, entry, entry.not_before, "err30X", "the redirect came with Retry-After")
        return
    if entry.bare and not entry.chain:
        _choose_scheme(g, site, entry)
    origin = site.origin(origin_of(entry.target))
    if refusal := _refusal(g, site, origin, entry):
        _refuse(g, site, entry, refusal)
        return
    if not isinstance(entry, Errand):
        if origin.trouble and in_trouble(g, site, origin, entry):
            return
        if origin.robots_expire < g.poller.now and not g.settings.ignore_robots:
            entry = ask_for_robots(site, origin)
    address = g.proxy_address if g.settings.proxy else _address(g, site)
    if not address:
        store.politeness.needs_address(site)
    elif rule := g.rules.block_list.any and g.rules.block_list.rule_for(address):
        _refuse(g, site, entry, Failure("blocked", f"{rule} is on the block list"))
    elif store.politeness.claim(site, polite_address := "" if g.settings.proxy else address):
        store.queues.take(site)
        site.newly_resolved = False
        Visit(g, site, origin, entry, polite_address).start(
            Endpoint(site.host, origin.port, origin.secure, address)
        )


def _choose_scheme(g: Global, site: Site, entry: Entry) -> None:
    if EVERY_SITE in g.rules.requests.sites_with_credentials:
        return  # `header *` would go out in plain text
    entry.target = bare_names.target_for(entry.url, site, g.poller.now)
    if entry.target != entry.url and not (g.job.follows_every_redirect or g.settings.cluster):
        g.store.frontier.follow(entry, entry.target, even_if_known=False)  # so that links to it are known


def _drop(g: Global, site: Site, entry: Entry) -> None:
    """It is another node's now."""
    g.store.queues.take(site)
    if isinstance(entry, Errand):
        errand_done(g, entry)
    else:
        g.store.queues.remove(site, entry)


def _refusal(g: Global, site: Site, origin: Origin, entry: Entry) -> Failure | None:
    settings, rules = g.settings, g.rules
    if rule := rules.block_list.any and rules.block_list.rule_for(site.host):
        return Failure("blocked", f"{rule} is on the block list")
    if settings.proxy:  # which resolves names itself, so only addresses can be judged
        address = "127.0.0.1" if f".{site.host}".endswith(".localhost") else site.host
        if is_address(address) and not rules.guard.admits(site.host, address):
            return Failure("forbiddenAddress", rules.guard.advice(address))
    if isinstance(entry, Errand):
        return None
    if g.job.reports_each_input and not entry.chain and rules.scope.left_out(entry.url):
        return Failure("excluded", rules.scope.particulars(entry.url, "excluded"))
    # In a cluster a URL gets its id only when a node takes it up, so its age is unknown.
    if (entry.id <= g.scope_changed_at or settings.cluster) and (
        outcome := rules.scope.queued_refusal(entry)
    ):
        return Failure(outcome, rules.scope.particulars(entry.target, outcome))
    if origin.robots and not settings.ignore_robots and origin.robots_expire >= g.poller.now:
        if not origin.robots.allows(entry.target):
            return Failure("forbiddenRobots", origin.robots.rule_for(entry.target) or "")
        if origin.robots.crawl_delay > settings.max_crawl_delay:
            return Failure("hostParked", f"its Crawl-delay is {origin.robots.crawl_delay:g} s")
    budget = settings.pages_per_host
    if budget and site.requested + len(site.taken) >= budget and not entry.recheck:
        return Failure("hostBudget", f"pagesPerHost is {budget}")
    return None


def _refuse(g: Global, site: Site, entry: Entry, refusal: Failure) -> None:
    g.store.queues.take(site)
    if isinstance(entry, Errand):
        errand_failed(g, entry, refusal, final=True)
    else:
        end_unfetched(g, site, entry, refusal.outcome, refusal.detail)


def _address(g: Global, site: Site) -> str:
    if not site.addresses:
        return ""
    # A connection that is open needs no fresh answer, and an answer is good for one use however old.
    if site.addresses_expire < g.poller.now and not (
        site.newly_resolved or site.active or g.pool.kept_for(site.host)
    ):
        return ""
    return site.addresses[0]
