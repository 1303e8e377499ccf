"""The job: a crawl that stores nothing, asks for every URL that its pages name, and reads only its own."""

from collections.abc import Sequence

from larbin_py.conf.settings import Settings
from larbin_py.engine.job import Parts
from larbin_py.fetcher.requests import EVERY_SITE
from larbin_py.frontier.entry import PAGE
from larbin_py.inputs.arguments import typed_url
from larbin_py.jobs.call import Call
from larbin_py.jobs.crawl import CrawlJob
from larbin_py.jobs.link_check.index import LinkIndex
from larbin_py.jobs.link_check.reader import LinkReader
from larbin_py.jobs.link_check.scope import CheckScope, Site
from larbin_py.jobs.link_check.transfer import CheckTransfer
from larbin_py.outputs.result import Location, Output, Result
from larbin_py.pipeline.chain import Chain
from larbin_py.scope.beneath import BeneathScope
from larbin_py.scope.scope import Scope
from larbin_py.web.urls import origin_of

# Some links are expected to be dead, and each would hold a crawl for half a minute.
_DEFAULTS = {"retries": 2, "retry_wait": 1.0}


class LinkCheckCall(Call):
    def settings(self, *, ending: bool = False) -> Settings:
        settings = Settings(self.job, _DEFAULTS | super().settings(ending=ending).chosen)
        settings.get_requisites = True
        # A header for every site may hold a key, which is not for the sites that this one links to.
        origins = {origin_of(typed_url(url)) for url in (*self.arguments, *settings.start_urls)}
        settings.headers = [
            header._replace(site=site)
            for header in settings.headers
            for site in (origins if header.site == EVERY_SITE and header.is_credential else [header.site])
        ]
        return settings


class LinkCheckJob(CrawlJob):
    def __init__(self, urls: Sequence[str], index: LinkIndex) -> None:
        super().__init__(urls)
        self._index = index

    def scope(self, settings: Settings) -> Scope:
        self.site = Site(BeneathScope(settings, self._beneath))
        return CheckScope(self.site)

    def chain(self, parts: Parts) -> Chain:
        chain = super().chain(parts)._replace(callbacks=[], outputs=[_Notes(self._index)])
        return chain._replace(transfer=CheckTransfer(self.site), readers=[LinkReader(self.site, self._index)])

    def outputs(self, parts: Parts) -> list[Output]:
        return []


class _Notes(Output):
    """Notes the start URLs, which no page need hold, and the redirects that name a fragment."""

    def __init__(self, index: LinkIndex) -> None:
        self._index = index

    def keep(self, result: Result, staged: None, location: Location) -> None:
        entry = result.entry
        if not entry.via and entry.kind == PAGE:
            self._index.add_seed(entry.url)
        if result.reply and result.redirect and "#" in result.reply.header(b"location"):
            self._index.add_own_fragment([*entry.chain, entry.target])
