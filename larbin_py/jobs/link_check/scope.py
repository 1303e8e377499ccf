"""The check asks for nearly every link, and reads on only where a crawl would."""

import copy
from collections.abc import Sequence

from larbin_py.conf.values import NO_LIMIT
from larbin_py.frontier.entry import FOUND_SITEMAP, Entry
from larbin_py.frontier.links import Links
from larbin_py.scope.beneath import BeneathScope
from larbin_py.scope.rules import Rule
from larbin_py.scope.scope import Scope


class Site:
    """What is the user's own."""

    def __init__(self, crawl_scope: BeneathScope) -> None:
        self.crawl_scope = crawl_scope

    def has_page(self, url: str) -> bool:
        return not self.crawl_scope.refusal(Links([url]))

    def has_file(self, entry: Entry) -> bool:
        """Styles and scripts seldom lie in the folder that is checked, so any place on its host will do."""
        return not entry.hops or self.crawl_scope.beneath.has_host(entry.target)

    def leads_on(self, entry: Entry) -> bool:
        """Whether the links of this page are to be checked. A start URL's are, wherever it redirects."""
        link = Links([entry.target], hops=entry.hops, max_hops=entry.max_hops)
        return not entry.hops or (
            self.crawl_scope.settings.follow_links and not self.crawl_scope.refusal(link)
        )


class _OutsideSitemap(Rule):
    outcome = "outOfScope"
    kinds = (FOUND_SITEMAP,)

    def __init__(self, site: Site) -> None:
        self._beneath = site.crawl_scope.beneath

    def refused(self, links: Links) -> Sequence[str]:
        return self._beneath.refused(links)


class CheckScope(Scope):
    def __init__(self, site: Site) -> None:
        # The links of the deepest pages are checked too. `leads_on` keeps to the depth.
        settings = copy.copy(site.crawl_scope.settings)
        settings.depth_in_site = NO_LIMIT
        super().__init__(settings, [_OutsideSitemap(site)])
        self._site = site

    def takes_sitemaps(self) -> bool:
        return self._site.crawl_scope.takes_sitemaps()
