"""The checks that a URL must pass when its turn has come, since all that they rest on may have changed."""

from collections.abc import Callable

from larbin_py.conf.settings import Settings
from larbin_py.frontier.block_list import BlockList
from larbin_py.frontier.entry import Entry
from larbin_py.frontier.site import Origin, Site
from larbin_py.net.failure import Failure
from larbin_py.net.guard import Guard
from larbin_py.net.resolver import is_address


def blocked_by(entry: str) -> Failure:
    return Failure("blocked", f"{entry} is on the block list")


class Admission:
    def __init__(
        self,
        settings: Settings,
        block_list: BlockList,
        guard: Guard,
        scope: Callable[[Entry], Failure | None],
    ) -> None:
        self._settings, self._block_list, self._guard, self._scope = settings, block_list, guard, scope

    def blocked(self, host_or_address: str) -> Failure | None:
        if self._block_list.any and host_or_address and (rule := self._block_list.rule_for(host_or_address)):
            return blocked_by(rule)
        return None

    def block_on(self, site: Site) -> str:
        """The entry that blocks its name or the address that it would be asked at, or ""."""
        return next(filter(None, map(self._block_list.rule_for, [site.host, *site.addresses[:1]])), "")

    def forbidden(self, host: str, target: str) -> Failure | None:
        """By the address guard, which can judge the target only if it is an address."""
        if is_address(target) and not self._guard.admits(host, target):
            return Failure("forbiddenAddress", self._guard.advice(target))
        return None

    def host_refusal(self, host: str) -> Failure | None:
        refusal = self.blocked(host)
        if refusal or not self._settings.proxy:
            return refusal
        # A proxy resolves names itself, so this is the guard's only chance.
        return self.forbidden(host, "127.0.0.1" if f".{host}".endswith(".localhost") else host)

    def robots_refusal(self, origin: Origin, url: str, now: float) -> Failure | None:
        settings, robots = self._settings, origin.robots
        if robots and not settings.ignore_robots and origin.robots_expire >= now:
            if not robots.allows(url):
                return Failure("forbiddenRobots", robots.rule_for(url) or "")
            if robots.crawl_delay > settings.max_crawl_delay:
                return Failure("hostParked", f"its Crawl-delay is {robots.crawl_delay:g} s")
        return None

    def entry_refusal(self, site: Site, origin: Origin, entry: Entry, now: float) -> Failure | None:
        if refusal := self._scope(entry) or self.robots_refusal(origin, entry.target, now):
            return refusal
        budget = self._settings.pages_per_host
        if budget and site.requested + len(site.in_flight) >= budget and not entry.recheck:
            return Failure("hostBudget", f"pagesPerHost is {budget}")
        return None
