"""Which discovered URLs are followed."""

import re
from typing import Protocol

from larbin_py.conf.settings import Settings
from larbin_py.frontier.entry import FOUND_SITEMAP, PAGE, REQUISITE, SITEMAP, Candidate, Entry
from larbin_py.frontier.query_traps import QueryTraps
from larbin_py.outcomes import Outcome
from larbin_py.web.domains import in_domains
from larbin_py.web.patterns import Patterns
from larbin_py.web.traps import repeats_itself
from larbin_py.web.urls import host_of

MAX_SITEMAP_DEPTH = 4
_CGI = re.compile(r"[?=*]")


class JobScope(Protocol):
    reads_pages: bool
    follows_every_redirect: bool

    def refusal(self, url: str) -> Outcome | None: ...

    def is_folder(self, url: str) -> bool: ...


class Scope:
    def __init__(self, settings: Settings, job: JobScope) -> None:
        self._settings, self._job = settings, job
        self._domains = set(settings.domains)
        self._include = Patterns(settings.include) if settings.include else None
        self._exclude = Patterns(settings.exclude) if settings.exclude else None
        wanted = {extension.lower() for _, extension in settings.specific_set if settings.specific_search}
        self._privileged = tuple(wanted)
        self._forbidden = tuple(set(settings.forbidden_extensions) - wanted)
        self._stays_on_host = settings.no_external_links or settings.lock_site
        self.query_traps = QueryTraps(settings.max_queries)

    def depth_limit(self, max_hops: int) -> int:
        return self._settings.depth_in_site if max_hops < 0 else max_hops

    def context(self, page: Entry) -> str:
        """All about a page, but for how it resolves hrefs, that the fate of its links depends on."""
        if page.hops + 1 >= self.query_traps.free_hops:
            return page.target
        at_limit = page.hops >= self.depth_limit(page.max_hops)
        return f"{at_limit} {host_of(page.target)}" if at_limit or self._stays_on_host else ""

    def candidate(self, url: str, page: Entry, kind: int, hops: int) -> Candidate:
        """A link found on a page, with its refusal if it has one."""
        max_hops = page.max_hops
        if kind == PAGE and self._settings.depth_by_site and host_of(url) != host_of(page.target):
            hops, max_hops = 0, -1
        refusal = self.refusal(url, page.target, hops, max_hops, kind)
        if not refusal and "?" in url and self.query_traps.refuses(url, page.target, hops):
            refusal = "trapQuery"
        priority = 1 if self._privileged and url.lower().endswith(self._privileged) else 0
        return (url, page.link_id, hops, max_hops, priority, kind, "", "", refusal or "")

    def refusal(self, url: str, via: str, hops: int, max_hops: int, kind: int) -> Outcome | None:
        if kind == REQUISITE:
            return self._excluded(url) or self._trap(url)
        if kind != SITEMAP and self._stays_on_host and via and host_of(url) != host_of(via):
            return "outSite"
        if kind != PAGE:
            if kind == FOUND_SITEMAP and self._domains and not in_domains(host_of(url), self._domains):
                return "outOfScope"
            return "tooDeep" if hops > MAX_SITEMAP_DEPTH else self._excluded(url) or self._trap(url)
        if refusal := self._filtered(url) or self._trap(url):
            return refusal
        return "tooDeep" if hops > self.depth_limit(max_hops) else None

    def redirect_refusal(self, entry: Entry, target: str) -> Outcome | None:
        if entry.kind != PAGE:
            return self._excluded(target) or self._trap(target)
        if self._settings.lock_site and host_of(target) != host_of(entry.target):
            return "outSite"
        return self._filtered(target) or self._trap(target)

    def queued_refusal(self, entry: Entry) -> Outcome | None:
        """For an entry that was accepted under other settings. The operator's own URLs are never refused."""
        if entry.via and entry.priority and not self._job.reads_pages:  # a mirror's folder, by any URL
            return self._excluded(entry.url)
        if entry.via and (
            refusal := self.refusal(entry.url, entry.via, entry.hops, entry.max_hops, entry.kind)
        ):
            return refusal
        redirected = entry.chain and not self._job.follows_every_redirect
        return self.redirect_refusal(entry, entry.target) if redirected else None

    def particulars(self, url: str, refusal: Outcome) -> str:
        """The setting behind a refusal, as conf text."""
        if refusal == "excluded":
            pattern = self._exclude and self._exclude.matching(url)
            return f"exclude {pattern}" if pattern else "no include pattern matches"
        if refusal == "forbiddenExtension":
            return (
                f"forbiddenExtensions {next(end for end in self._forbidden if url.lower().endswith(end))} end"
            )
        if refusal == "outOfScope" and self._domains:
            return f"limitToDomain {' '.join(sorted(self._domains)[:20])} end"
        return ""

    def _filtered(self, url: str) -> Outcome | None:
        if self._domains and not in_domains(host_of(url), self._domains):
            return "outOfScope"
        if refusal := self._job.refusal(url):
            return refusal
        if (
            self._forbidden
            and (tail := url.lower()).endswith(self._forbidden)
            and not tail.endswith(("html", "htm", "/"))
        ):
            return "forbiddenExtension"
        if not self._settings.get_cgi and _CGI.search(url):
            return "forbiddenCGI"
        return "excluded" if self.left_out(url) else None

    def left_out(self, url: str) -> bool:
        """By `include` or `exclude`."""
        missed = self._include and not self._include.matching(url) and not self._job.is_folder(url)
        return bool(missed or self._excluded(url))

    def _excluded(self, url: str) -> Outcome | None:
        return "excluded" if self._exclude and self._exclude.matching(url) else None

    def _trap(self, url: str) -> Outcome | None:
        if len(url) > self._settings.max_url_length:
            return "trapLength"
        return "trapRepeat" if repeats_itself(url, self._settings.max_repeats) else None
