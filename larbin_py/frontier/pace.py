"""How fast the settings and the operator let each host be fetched."""

import json
from collections.abc import Iterable
from pathlib import Path

from larbin_py.conf.settings import Settings
from larbin_py.conf.values import Pace as HostPace
from larbin_py.errors import LarbinError
from larbin_py.frontier.block_list import BlockList
from larbin_py.frontier.ramp import Ramp
from larbin_py.frontier.site import Site
from larbin_py.state.folder import CrawlFolder
from larbin_py.state.rewriting import rewrite
from larbin_py.web.domains import domains_of


def _file_of(folder: CrawlFolder) -> Path:
    return folder.state / "paces.json"


def read_paces(folder: CrawlFolder) -> list[HostPace]:
    """Those that the operator has set on the running crawl."""
    file = _file_of(folder)
    try:
        return [HostPace(**fields) for fields in json.loads(file.read_bytes())] if file.exists() else []
    except ValueError, TypeError:
        raise LarbinError(f"{file} is damaged; delete it, and set the paces again") from None


def write_paces(folder: CrawlFolder, paces: Iterable[HostPace]) -> None:
    rewrite(_file_of(folder), json.dumps([pace._asdict() for pace in paces]))


class Pace:
    def __init__(
        self, settings: Settings, block_list: BlockList | None = None, by_operator: Iterable[HostPace] = ()
    ) -> None:
        self._settings, self._block_list = settings, block_list or BlockList([])
        self.set_by_operator(by_operator)
        self._most_sockets = settings.most_site_connexions
        self.address_sockets = settings.ip_connexions
        self.address_wait = 0 if settings.proxy else settings.ip_wait_duration

    def set_by_operator(self, paces: Iterable[HostPace]) -> None:
        """Each takes the place of any `hostPace` for its domain."""
        self.by_operator = {pace.domain: pace for pace in paces}
        self._overrides = {pace.domain: pace for pace in self._settings.paces} | self.by_operator

    def apply(self, site: Site) -> None:
        settings = self._settings
        site.blocked = self._block_list.any and bool(self._block_list.rule_for(site.host))
        site.base_wait, site.sockets = settings.wait_duration, settings.site_connexions
        site.address_wait, site.own_pace = self.address_wait, False
        ramp, site.ramp = site.ramp, None
        for domain in domains_of(site.host) if self._overrides else ():
            if override := self._overrides.get(domain):
                site.base_wait, site.sockets = override.wait, override.sockets
                site.address_wait = min(site.address_wait, override.wait)
                site.own_pace = True
                break
        else:
            if self._most_sockets > site.sockets:
                site.ramp = ramp or Ramp(site.sockets, self._most_sockets, site.sockets)
                site.sockets = site.ramp.sockets
        # An origin whose delay is absurd gets no request, so there is nothing to wait for.
        longest = 0 if settings.ignore_robots else settings.max_crawl_delay
        delays = (origin.robots.crawl_delay for origin in site.origins.values() if origin.robots)
        site.crawl_delay = max((delay for delay in delays if delay <= longest), default=0.0)
