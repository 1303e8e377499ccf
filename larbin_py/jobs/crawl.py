"""`larbin crawl`: everything beneath some start URLs."""

import re
from collections.abc import Sequence

from larbin_py.conf.settings import Settings
from larbin_py.conf.values import NO_LIMIT
from larbin_py.engine.job import Job, Parts
from larbin_py.frontier.entry import PAGE, Entry
from larbin_py.inputs.arguments import typed_url
from larbin_py.jobs.folder_job import JOB_STATE
from larbin_py.pipeline.chain import Chain
from larbin_py.pipeline.redirects import Redirects
from larbin_py.scope.rules import Rule
from larbin_py.scope.scope import Scope
from larbin_py.state.database import Notes
from larbin_py.web.urls import fold_escapes, host_of

_FILE_NAME = re.compile(r"[^/]*\.[A-Za-z][A-Za-z0-9]{1,4}(\.gz)?$")


def _place(url: str) -> str:
    """Host, port and path. The scheme is left out, as sites link to themselves by both."""
    return fold_escapes(url.partition("//")[2].partition("?")[0])


def _top(url: str) -> str:
    """The folder that a start URL stands for: its own if it names a file, else itself."""
    authority, _, path = _place(url).partition("/")
    return f"{authority}/{_FILE_NAME.sub('', path)}".removesuffix("/") + "/"


class NotBeneath(Rule):
    outcome = "outOfScope"

    def __init__(self, urls: Sequence[str]) -> None:
        self.typed_tops = self.tops = tuple(_top(typed_url(url)) for url in urls)

    def refuses(self, url: str) -> bool:
        return not f"{_place(url)}/".startswith(self.tops)


class _CrawlScope(Scope):
    def __init__(self, settings: Settings, beneath: NotBeneath) -> None:
        super().__init__(settings, [beneath])
        self._beneath = beneath

    def takes_sitemaps(self) -> bool:
        # For one folder or a few levels, a site's whole map is far more than was asked for.
        whole_site = any(top.count("/") == 1 for top in self._beneath.tops)
        wanted = (
            whole_site and self.settings.depth_in_site == NO_LIMIT
        ) or "use_sitemaps" in self.settings.chosen
        return wanted and super().takes_sitemaps()


class _StartTakesScopeAlong(Redirects):
    def __init__(self, beneath: NotBeneath, notes: Notes) -> None:
        self._beneath, self._notes = beneath, notes
        beneath.tops = (*beneath.typed_tops, *notes.get(JOB_STATE, []))

    def widens_scope(self, entry: Entry, target: str) -> bool:
        beneath = self._beneath
        if entry.via or entry.kind != PAGE or not beneath.refuses(target):
            return False
        top = _top(target)
        if host_of(target).removeprefix("www.") == host_of(entry.url).removeprefix("www."):
            same_folder = f"{top.partition('/')[0]}/{_top(entry.url).partition('/')[2]}"
            top = same_folder if top.startswith(same_folder) else top
        beneath.tops += (top,)
        self._notes.set(JOB_STATE, beneath.tops[len(beneath.typed_tops) :])
        return True


class CrawlJob(Job):
    def __init__(self, urls: Sequence[str]) -> None:
        self.typed_urls, self._beneath = urls, NotBeneath(urls)

    def scope(self, settings: Settings) -> Scope:
        return _CrawlScope(settings, self._beneath)

    def chain(self, parts: Parts) -> Chain:
        return super().chain(parts)._replace(redirects=_StartTakesScopeAlong(self._beneath, parts.notes))
