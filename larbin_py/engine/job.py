"""A job puts rules, readers and outputs together. This one is the daemon's, and the others build on it."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from larbin_py.conf.settings import Settings
from larbin_py.frontier.bare_names import is_bare
from larbin_py.frontier.entry import BARE_NAME, PAGE, SITEMAP
from larbin_py.frontier.links import Links
from larbin_py.frontier.scheduler import Scheduler
from larbin_py.inputs.arguments import TYPED, typed_url
from larbin_py.inputs.feeder import Feeder
from larbin_py.inputs.seed import Rejected, Seed
from larbin_py.inputs.sources import Values
from larbin_py.net.codings import ACCEPT_ENCODING
from larbin_py.outcomes import FINE
from larbin_py.outputs.archiving.archiver import Archiver
from larbin_py.outputs.callbacks import Callbacks
from larbin_py.outputs.cdxj import Indexer
from larbin_py.outputs.layouts import (
    FileOutput,
    MirrorLayoutOutput,
    NumberedOutput,
    SpecificOutput,
    TreeOutput,
)
from larbin_py.outputs.result import Output
from larbin_py.outputs.statistics import Statistics
from larbin_py.outputs.warc import WarcOutput
from larbin_py.pipeline.chain import Chain
from larbin_py.pipeline.changes import Changes
from larbin_py.pipeline.redirects import Redirects
from larbin_py.pipeline.transfer import PageTransfer
from larbin_py.readers.bodies import DecodeLimit, SpecificTypes, WholeBody
from larbin_py.readers.log_out import LogOutReader
from larbin_py.readers.pages import PageReader
from larbin_py.readers.reader import Reader
from larbin_py.readers.requisites import RequisiteReader
from larbin_py.readers.sitemaps import SitemapReader
from larbin_py.scope.scope import Scope
from larbin_py.state.database import Notes
from larbin_py.state.folder import CrawlFolder
from larbin_py.state.journal import Journal
from larbin_py.web.urls import host_of
lazy from larbin_py.readers.steering import Steering


class Parts(NamedTuple):
    """What a job may hand to its readers and outputs. They last until the state is next opened."""

    settings: Settings
    folder: CrawlFolder
    notes: Notes
    journal: Journal
    indexer: Indexer
    archiver: Archiver
    scheduler: Scheduler
    statistics: Statistics
    callbacks: Sequence[Callbacks]  # those that the conf names


class Job:
    #: The content codings that it asks for.
    accept_encoding = ACCEPT_ENCODING
    #: The outcomes that its summary does not list as problems.
    fine_outcomes: frozenset[str] = FINE
    #: From the program that runs it.
    callbacks: Callbacks | None = None
    #: URLs from its command line.
    typed_urls: Sequence[str] = ()

    # ---- Where its URLs come from ----

    def typed_hosts(self, settings: Settings) -> Iterable[str]:
        """The hosts that the address guard lets through."""
        return [host_of(typed_url(url)) for url in (*settings.start_urls, *self.typed_urls)]

    def add_sources(self, feeder: Feeder, settings: Settings) -> None:
        """At the start."""
        self.add_conf_sources(feeder, settings)

    def add_conf_sources(self, feeder: Feeder, settings: Settings) -> None:
        """And again at each reload."""
        if typed := [*settings.start_urls, *self.typed_urls]:
            feeder.add(TYPED, Values(typed))
        for path in settings.input_files:
            feeder.add_file(path)

    def check_feeding(self) -> None:
        """Raises LarbinError if the operator may not feed it URLs."""

    def seed_links(self, seeds: Sequence[Seed]) -> Iterator[Links]:
        in_order = (
            sorted(seeds, key=lambda seed: -seed.priority) if any(seed.priority for seed in seeds) else seeds
        )
        for (priority, depth, kind), run in itertools.groupby(in_order, _what_seeds_share):
            yield self.links_of(list(run))._replace(max_hops=depth, kind=kind, priority=priority)

    def links_of(self, seeds: list[Seed]) -> Links:
        tags = [seed.tag or "" for seed in seeds]
        return Links([seed.url for seed in seeds], tags=tags if any(tags) else ())

    def refusal_of(self, line: Rejected) -> Links | None:
        """For a job that gives even a line of input that is no URL an outcome."""
        return None

    # ---- What becomes of them ----

    def scope(self, settings: Settings) -> Scope:
        return Scope(settings)

    def chain(self, parts: Parts) -> Chain:
        captures = parts.scheduler.ledger.captures
        changes, outputs = Changes(captures, parts.notes, parts.folder, parts.archiver), self.outputs(parts)
        callbacks = self.all_callbacks(parts, only_output=not outputs)
        notes_shells = parts.settings.job == "crawl" and not parts.settings.renders
        finders: list[Reader] = [SitemapReader(), RequisiteReader(), PageReader(notes_shells=notes_shells)]
        if follow := next((each.follow for each in callbacks if each.follow), None):
            finders = [Steering(finders, follow)]
        readers: list[Reader] = [changes, *finders]
        if parts.settings.specific_search:
            readers.append(SpecificTypes())
        if callbacks:
            readers.append(WholeBody())
        if callbacks or any(isinstance(output, FileOutput) for output in outputs):
            readers.append(DecodeLimit())
        transfer = PageTransfer(captures, renders=parts.settings.renders)
        return Chain(transfer, readers, Redirects(), callbacks, [*outputs, changes], [LogOutReader()])

    def outputs(self, parts: Parts) -> list[Output]:
        """Those that store pages."""
        places = parts.folder, parts.notes, parts.journal
        outputs: list[Output] = []
        match parts.settings.output_mode:
            case "warc":
                outputs.append(WarcOutput(*places, parts.indexer))
            case "save":
                outputs.append(NumberedOutput(*places, "save"))
            case "mirror":
                outputs.append(MirrorLayoutOutput(*places, "save"))
            case "files":
                outputs.append(TreeOutput(*places, "files"))
        if parts.settings.specific_search:
            outputs.append(SpecificOutput(*places, "specific"))
        return outputs

    def all_callbacks(self, parts: Parts, *, only_output: bool) -> list[Callbacks]:
        every = [*filter(None, [self.callbacks]), *parts.callbacks]
        return [each._replace(only_output=only_output and each is every[0]) for each in every]

    # ---- How it went ----

    def has_failed(self, outcomes: Counter[str]) -> bool:
        return not outcomes["success"]

    def warnings(self) -> list[str]:
        """For its summary, once it has finished."""
        return []


def _what_seeds_share(seed: Seed) -> tuple[int, int, int]:
    kind = SITEMAP if seed.sitemap else BARE_NAME if is_bare(seed.url, seed.given) else PAGE
    return seed.priority, -1 if seed.depth is None else seed.depth, kind
