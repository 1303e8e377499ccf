"""Tells an endless run of queries on one path from a long one that is worth following.

A path may have `maxQueries` queries in all. A chain, in which a page links to its own path with another
query, may go on for a hundredth of that whatever it holds, and further while it keeps bringing new text.
"""

import re
from collections import Counter, OrderedDict, deque
from collections.abc import Iterator

COUNTED_PATHS = 50_000
WATCHED_CHAINS = 10_000
REMEMBERED_TEXTS = 300_000
READ_SIZE = 500_000  # of each page
_WINDOW = 100  # the latest pages of a chain, by which it is judged
# An empty calendar has a new heading on each page, maybe the time, and a new year on one page in twelve.
_NEW_TEXTS_A_PAGE = 3
_USEFUL_SHARE = 1 / 8
_DATE_OR_TIME = re.compile(rb"(?<![0-9])[0-9]{1,4}(?:[-/.:][0-9]{1,4}){2}|\b[0-9]{1,2}:[0-9]{2}\b")
_NUMBER = re.compile(rb"[0-9]+")


class QueryTraps:
    def __init__(self, max_queries: int) -> None:
        self._max_queries = max_queries
        self.free_hops = max(max_queries // 100, 10)
        self._window = min(_WINDOW, self.free_hops)
        self._queries: Counter[str] = Counter()  # by path
        self._chains: OrderedDict[str, deque[bool]] = OrderedDict()  # whether each page brought new text
        self._texts: set[int] = set()  # hashes of a path with a text that it has shown

    def watches(self, url: str, hops: int) -> bool:
        """Whether `read` needs this page, which it does only far down a chain."""
        return hops + self._window >= self.free_hops and "?" in url

    def read(self, url: str, markup: bytes) -> None:
        """Call it before the page's links are judged."""
        path = _path_of(url)
        chain = self._chains.setdefault(path, deque(maxlen=self._window))
        self._chains.move_to_end(path)
        if len(self._chains) > WATCHED_CHAINS:
            self._chains.popitem(last=False)
        if len(self._texts) > REMEMBERED_TEXTS:
            self._texts.clear()
        own_numbers, new = set(_NUMBER.findall(url.partition("?")[2].encode())), 0
        for text in _texts_in(markup[:READ_SIZE]):
            # Wording and numbers count apart, so that a year is one new text however many lines name it.
            numbers = tuple(_NUMBER.findall(text))
            new_wording = self._add(path, _NUMBER.sub(b"", text))
            new_numbers = self._add(path, numbers) and not own_numbers.issuperset(numbers)
            new += new_wording or new_numbers
        chain.append(new >= _NEW_TEXTS_A_PAGE)

    def refuses(self, url: str, via: str, hops: int) -> bool:
        """Call it once for each new link with a query."""
        path = _path_of(url)
        if hops >= self.free_hops and path == _path_of(via) and self._has_run_dry(path):
            return True
        if len(self._queries) >= COUNTED_PATHS:  # the paths that matter are those with many
            self._queries = Counter(dict(self._queries.most_common()[: COUNTED_PATHS // 2]))
        self._queries[path] = count = self._queries.get(path, 0) + 1
        return count > self._max_queries

    def _has_run_dry(self, path: str) -> bool:
        chain = self._chains.get(path, ())
        return len(chain) == self._window and sum(chain) < self._window * _USEFUL_SHARE

    def _add(self, path: str, text: object) -> bool:
        before = len(self._texts)
        self._texts.add(hash((path, text)))
        return len(self._texts) > before


def _path_of(url: str) -> str:
    return url.partition("?")[0][:300]


def _texts_in(markup: bytes) -> Iterator[bytes]:
    """The runs of text between tags, less dates and times. A rough cut is enough to compare pages."""
    for piece in dict.fromkeys(markup.split(b"<")):
        tag, _, text = piece.partition(b">")
        if (text := text.strip()) and not tag[:6].lower().startswith((b"script", b"style")):
            yield _DATE_OR_TIME.sub(b"", text)
