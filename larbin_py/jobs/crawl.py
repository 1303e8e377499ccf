"""`larbin crawl`: everything beneath some start URLs."""

import re
from collections.abc import Sequence

from larbin_py.conf.settings import Settings
from larbin_py.conf.values import NO_LIMIT
from larbin_py.engine.core import Global
from larbin_py.engine.job import Job
from larbin_py.engine.requeue import judge_again
from larbin_py.frontier.entry import PAGE, Entry
from larbin_py.inputs.arguments import typed_url
from larbin_py.outcomes import Outcome
from larbin_py.outputs.result import Output
from larbin_py.web.urls import fold_escapes, host_of

_FILE_NAME = re.compile(r"[^/]*\.[A-Za-z][A-Za-z0-9]{1,4}(\.gz)?$")


def _place(url: str) -> str:
    """Host, port and path. The scheme is left out, as sites link to themselves by both."""
    return fold_escapes(url.partition("//")[2].partition("?")[0])


def _top(url: str) -> str:
    """The folder that a start URL stands for: its own if it names a file, else itself."""
    authority, _, path = _place(url).partition("/")
    return f"{authority}/{_FILE_NAME.sub('', path)}".removesuffix("/") + "/"


class CrawlJob(Job):
    name = "crawl"

    def __init__(self, urls: Sequence[str]) -> None:
        self.typed_urls = urls
        self._typed_tops = self._tops = tuple(_top(typed_url(url)) for url in urls)

    def outputs(self, g: Global) -> list[Output]:
        self._tops = (*self._typed_tops, *g.store.notes.get("job_state", []))
        return []

    def refusal(self, url: str) -> Outcome | None:
        return None if f"{_place(url)}/".startswith(self._tops) else "outOfScope"

    def reads_sitemaps(self, settings: Settings) -> bool:
        # For one folder or a few levels, a site's whole map is far more than was asked for.
        whole_site = any(top.count("/") == 1 for top in self._tops) and settings.depth_in_site == NO_LIMIT
        return super().reads_sitemaps(settings) and (whole_site or "use_sitemaps" in settings.chosen)

    def redirected(self, g: Global, entry: Entry, target: str) -> None:
        """A start URL takes the scope along."""
        if entry.via or entry.kind != PAGE or not self.refusal(target):
            return
        top = _top(target)
        if host_of(target).removeprefix("www.") == host_of(entry.url).removeprefix("www."):
            same_folder = f"{top.partition('/')[0]}/{_top(entry.url).partition('/')[2]}"
            top = same_folder if top.startswith(same_folder) else top
        self._tops += (top,)
        g.store.notes.set("job_state", self._tops[len(self._typed_tops) :])
        judge_again(g, "links")
