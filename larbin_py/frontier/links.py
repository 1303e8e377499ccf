"""URLs that arrive together."""

from collections.abc import Sequence
from typing import NamedTuple

from larbin_py.frontier.entry import PAGE, Entry
from larbin_py.outcomes import Outcome


class Links(NamedTuple):
    """The links of one page, or a run of seeds. What they share is held once, which makes each cheap."""

    urls: Sequence[str]
    via: str = ""  # the page that led to them; "" for seeds
    via_id: int = 0  # that page's row in the ledger, if it has one here
    hops: int = 0  # links from the seed
    max_hops: int = -1  # the seed's own depth; -1 leaves it to depthInSite
    kind: int = PAGE
    priority: int = 0
    refusal: Outcome | None = None
    # Each of these is empty, or has an item for each URL.
    tags: Sequence[str] = ()
    given: Sequence[str] = ()  # the spelling to report, or "" where that is the URL
    keys: Sequence[str] = ()  # what tells whether it is known, in place of the URL

    @classmethod
    def of(cls, entry: Entry) -> Links:
        """The link that the entry began as."""
        return cls([entry.url], entry.via or "", 0, entry.hops, entry.max_hops, entry.kind, entry.priority)

    def without(self, urls: Sequence[str]) -> Links:
        left_out = set(urls)
        if not (self.tags or self.given or self.keys):
            return self._replace(urls=[url for url in self.urls if url not in left_out])
        return self.pick([index for index, url in enumerate(self.urls) if url not in left_out])

    def pick(self, indexes: Sequence[int]) -> Links:
        """The same, with only the URLs at these places."""
        if len(indexes) == len(self.urls):
            return self
        columns = {"urls": self.urls, "tags": self.tags, "given": self.given, "keys": self.keys}
        picked = {name: [column[index] for index in indexes] for name, column in columns.items() if column}
        return self._replace(**picked)  # type: ignore[arg-type]
