"""How fast the settings let each host be fetched."""

from larbin_py.conf.settings import Settings
from larbin_py.frontier.ramp import Ramp
from larbin_py.frontier.site import Site
from larbin_py.web.domains import domains_of


class Pace:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._overrides = {pace.domain: pace for pace in settings.paces}
        self._most_sockets = settings.most_site_connexions
        self.address_sockets = settings.ip_connexions
        self.address_wait = 0 if settings.proxy else settings.ip_wait_duration

    def apply(self, site: Site) -> None:
        settings = self._settings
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
