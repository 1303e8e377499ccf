"""The check asks for nearly every link, and reads on only where a crawl would."""

import copy

from larbin_py.conf.values import NO_LIMIT
from larbin_py.frontier.entry import FOUND_SITEMAP, Entry
from larbin_py.frontier.links import Links
from larbin_py.scope.rules import Rule
from larbin_py.scope.scope import Scope
from larbin_py.web.urls import host_of


class Site:
    """What is the user's own."""

    def __init__(self, crawl_scope: Scope, hosts: set[str]) -> None:
        self.crawl_scope, self._hosts = crawl_scope, hosts

    def has_page(self, url: str) -> bool:
        return not self.crawl_scope.refusal(Links([url]))

    def has_file(self, url: str) -> bool:
        """Styles and sitemaps seldom lie in the folder that is checked, so any place on its host will do."""
        return host_of(url) in self._hosts or self.has_page(url)

    def leads_on(self, entry: Entry) -> bool:
        """Whether the links of this page are to be checked. A start URL's are, wherever it redirects."""
        link = Links([entry.target], hops=entry.hops, max_hops=entry.max_hops)
        if entry.hops and self.crawl_scope.refusal(link):
            return False
        self._hosts.add(host_of(entry.target))
        return True


class _OutsideSitemap(Rule):
    outcome = "outOfScope"
    kinds = (FOUND_SITEMAP,)

    def __init__(self, site: Site) -> None:
        self._site = site

    def refuses(self, url: str) -> bool:
        return not self._site.has_file(url)


class CheckScope(Scope):
    def __init__(self, site: Site) -> None:
        # The links of the deepest pages are checked too. `leads_on` keeps to the depth.
        settings = copy.copy(site.crawl_scope.settings)
        settings.depth_in_site = NO_LIMIT
        super().__init__(settings, [_OutsideSitemap(site)])
        self._site = site

    def takes_sitemaps(self) -> bool:
        return self._site.crawl_scope.takes_sitemaps()
