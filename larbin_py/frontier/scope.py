"""Which discovered URLs are followed."""

import re
from typing import Protocol
from urllib.parse import unquote

from larbin_py.conf.settings import Settings
from larbin_py.frontier.entry import FOUND_SITEMAP, PAGE, REQUISITE, SITEMAP, Candidate, Entry
from larbin_py.outcomes import Outcome
from larbin_py.web.domains import in_domains
from larbin_py.web.traps import repeats_itself
from larbin_py.web.urls import host_of

MAX_SITEMAP_DEPTH = 4
_COUNTED_PATHS = 50_000
_CGI = re.compile(r"[?=*]")


class JobScope(Protocol):
    def refusal(self, url: str) -> Outcome | None: ...

    def is_folder(self, url: str) -> bool: ...


class Scope:
    def __init__(self, settings: Settings, job: JobScope) -> None:
        self._settings, self._job = settings, job
        self._domains = set(settings.domains)
        self._include = [re.compile(pattern) for pattern in settings.include]
        self._exclude = [re.compile(pattern) for pattern in settings.exclude]
        wanted = {extension.lower() for _, extension in settings.specific_set if settings.specific_search}
        self._privileged = tuple(wanted)
        self._forbidden = tuple(set(settings.forbidden_extensions) - wanted)
        self._stays_on_host = settings.no_external_links or settings.lock_site
        self._endless_hops = max(settings.max_queries // 100, 10)
        self._queries: dict[str, int] = {}  # how many each path has had

    def depth_limit(self, max_hops: int) -> int:
        return self._settings.depth_in_site if max_hops < 0 else max_hops

    def context(self, page: Entry) -> str:
        """All about a page, but for how it resolves hrefs, that the fate of its links depends on."""
        if page.hops + 1 >= self._endless_hops:
            return page.target
        at_limit = page.hops >= self.depth_limit(page.max_hops)
        return f"{at_limit} {host_of(page.target)}" if at_limit or self._stays_on_host else ""

    def candidate(self, url: str, page: Entry, kind: int, hops: int) -> Candidate:
        """A link found on a page, with its refusal if it has one."""
        max_hops = page.max_hops
        if kind == PAGE and self._settings.depth_by_site and host_of(url) != host_of(page.target):
            hops, max_hops = 0, -1
        refusal = self.refusal(url, page.target, hops, max_hops, kind) or self._count_query(url)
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
        if hops >= self._endless_hops and "?" in url and url.partition("?")[0] == via.partition("?")[0]:
            return "trapQuery"
        return "tooDeep" if hops > self.depth_limit(max_hops) else None

    def redirect_refusal(self, entry: Entry, target: str) -> Outcome | None:
        if entry.kind != PAGE:
            return self._excluded(target) or self._trap(target)
        if self._settings.lock_site and host_of(target) != host_of(entry.target):
            return "outSite"
        return self._filtered(target) or self._trap(target)

    def particulars(self, url: str, refusal: Outcome) -> str:
        """The setting behind a refusal, as conf text."""
        if refusal == "excluded":
            pattern = _matching(self._exclude, url)
            return f"exclude {pattern.pattern}" if pattern else "no include pattern matches"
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
        missed = self._include and not _matching(self._include, url) and not self._job.is_folder(url)
        return bool(missed or self._excluded(url))

    def _excluded(self, url: str) -> Outcome | None:
        return "excluded" if self._exclude and _matching(self._exclude, url) else None

    def _trap(self, url: str) -> Outcome | None:
        if len(url) > self._settings.max_url_length:
            return "trapLength"
        return "trapRepeat" if repeats_itself(url, self._settings.max_repeats) else None

    def _count_query(self, url: str) -> Outcome | None:
        if "?" not in url:
            return None
        if len(self._queries) >= _COUNTED_PATHS:  # the paths that matter are those with many
            self._queries = {path: count for path, count in self._queries.items() if count > 100}
        path = url.partition("?")[0][:300]
        self._queries[path] = count = self._queries.get(path, 0) + 1
        return "trapQuery" if count > self._settings.max_queries else None


def _matching(patterns: list[re.Pattern[str]], url: str) -> re.Pattern[str] | None:
    """A pattern may be written with percent-escapes or without."""
    spellings = {url, unquote(url)}
    return next((pattern for pattern in patterns if any(map(pattern.search, spellings))), None)
