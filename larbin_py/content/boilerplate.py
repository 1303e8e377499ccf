"""The blocks of text that repeat across the pages of a site."""

from collections import Counter
from collections.abc import Iterable
from urllib.parse import urlsplit

SAMPLE_PAGES = 30
MAX_BLOCKS = 500_000  # of all sites together, at about 100 bytes each
_MAX_BLOCKS_A_PAGE = 2000
LEAST_PAGES, _LEAST_SHARE = 3, 0.5


class Site:
    def __init__(self) -> None:
        self.pages = 0  # that were counted
        self.offered = 0
        self.counts: Counter[int] = Counter()

    def knows(self, text: str) -> bool:
        return hash(text) in self.counts

    def repeats(self, text: str) -> bool:
        return self.counts[hash(text)] >= max(LEAST_PAGES, _LEAST_SHARE * self.pages)


class Boilerplate:
    """One serves any number of sites. Once it is full, further sites are not learned."""

    def __init__(self) -> None:
        self._sites: dict[str, Site] = {}
        self._size = 0

    def site(self, url: str) -> Site:
        return self._sites.get(urlsplit(url).netloc) or Site()

    def wants(self, url: str) -> bool:
        """Whether this page would add to what is known of its site."""
        return self._size < MAX_BLOCKS and self.site(url).offered < SAMPLE_PAGES

    def learn(self, url: str, texts: Iterable[str]) -> None:
        """The texts of a page's blocks, or none for a page that must not count."""
        if not self.wants(url):
            return
        site = self._sites[urlsplit(url).netloc] = self.site(url)
        keys = list(dict.fromkeys(map(hash, texts)))
        self._size -= len(site.counts)
        # A long page's template is at its two ends.
        site.counts.update({*keys[: _MAX_BLOCKS_A_PAGE // 2], *keys[-_MAX_BLOCKS_A_PAGE // 2 :]})
        site.pages += bool(keys)
        site.offered += 1
        if site.offered == SAMPLE_PAGES:
            least = max(LEAST_PAGES, _LEAST_SHARE * site.pages)
            site.counts = Counter({key: count for key, count in site.counts.items() if count >= least})
        self._size += len(site.counts) + 10 * (site.offered == 1)
