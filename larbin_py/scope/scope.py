"""Puts links to the rules, in order. The first rule that refuses a link names its outcome."""

from collections.abc import Iterator, Sequence

from larbin_py.conf.settings import Settings
from larbin_py.frontier.entry import PAGE, REQUISITE, Entry
from larbin_py.frontier.links import Links
from larbin_py.net.failure import Failure
from larbin_py.scope import rules
from larbin_py.scope.query_traps import QueryTraps
from larbin_py.scope.rules import EVERY_KIND, Rule
from larbin_py.web.urls import host_of


class Scope:
    """The daemon's. Another job adds rules of its own, or overrides a method."""

    def __init__(self, settings: Settings, own_rules: Sequence[Rule] = ()) -> None:
        self.settings = settings
        self.query_traps = QueryTraps(settings.max_queries)
        specific = {extension.lower() for _, extension in settings.specific_set if settings.specific_search}
        self._privileged = tuple(specific)
        self._stays_on_host = settings.no_external_links or settings.lock_site
        self._depth = rules.TooDeep(settings.depth_in_site)
        self._patterns: list[Rule] = []
        if settings.exclude:
            self._patterns.append(rules.Excluded(settings.exclude))
        if settings.include:
            self._patterns.append(rules.NotIncluded(settings.include, self.is_folder))

        by_url: list[Rule] = [rules.OtherDomain(settings.domains)] if settings.domains else []
        by_url += own_rules
        self.log_out = rules.LogsOut() if settings.is_logged_in else None
        if self.log_out:
            by_url.append(self.log_out)
        if forbidden := set(settings.forbidden_extensions) - specific:
            by_url.append(rules.ForbiddenExtension(forbidden))
        if not settings.get_cgi:
            by_url.append(rules.Cgi())
        by_url += [
            *self._patterns,
            rules.TooLong(settings.max_url_length),
            rules.RepeatedPath(settings.max_repeats),
        ]

        for_links = [rules.OtherHost(), *by_url] if self._stays_on_host else by_url
        self._for_links = _by_kind([*for_links, self._depth])
        self._for_redirects = _by_kind([rules.OtherHost(), *by_url] if settings.lock_site else by_url)

    def is_folder(self, url: str) -> bool:
        """Whether the URL only leads to what `include` is about."""
        return False

    def takes_sitemaps(self) -> bool:
        """Those that robots.txt names."""
        settings = self.settings
        return settings.use_sitemaps and settings.follow_links and settings.depth_in_site > 0

    def context(self, page: Entry) -> str:
        """All about a page, but for how it resolves hrefs, that the fate of its links depends on."""
        if page.hops + 1 >= self.query_traps.free_hops:
            return page.target
        at_limit = page.hops >= self._depth.limit(page.max_hops)
        return f"{at_limit} {host_of(page.target)}" if at_limit or self._stays_on_host else ""

    # ---- New links ----

    def judge(self, links: Links) -> Iterator[Links]:
        """Split them into those that are accepted and those that each rule refuses. Each counts as new."""
        for part in self._by_depth(links):
            for rule in self._for_links[part.kind]:
                if refused := rule.refused(part):
                    yield part._replace(urls=refused, refusal=rule.outcome)
                    part = part.without(refused)
            traps = self.query_traps
            if refused := [
                url for url in part.urls if "?" in url and traps.refuses(url, part.via, part.hops)
            ]:
                yield part._replace(urls=refused, refusal="trapQuery")
                part = part.without(refused)
            if self._privileged and (
                first := [url for url in part.urls if url.lower().endswith(self._privileged)]
            ):
                yield part._replace(urls=first, priority=1)
                part = part.without(first)
            if part.urls:
                yield part

    def _by_depth(self, links: Links) -> Sequence[Links]:
        """With depthBySite, a link to another host starts afresh."""
        if links.kind == PAGE and self.settings.depth_by_site and (away := rules.OtherHost().refused(links)):
            return links.without(away), links._replace(urls=away, hops=0, max_hops=-1)
        return (links,)

    # ---- One URL ----

    def refusal(self, link: Links) -> Failure | None:
        """Of one link, which does not count against maxQueries. The detail is the setting behind it."""
        return _first_refusal(self._for_links[link.kind], link)

    def redirect_refusal(self, entry: Entry, target: str) -> Failure | None:
        kind = PAGE if entry.kind == PAGE else REQUISITE  # any other may be served from anywhere
        return _first_refusal(self._for_redirects[kind], Links([target], entry.target, hops=entry.hops))

    def has_strayed(self, entry: Entry) -> bool:
        """Whether its redirects were followed out of scope in the hope that they would come back."""
        return False

    def queued_refusal(self, entry: Entry) -> Failure | None:
        """The scope may have narrowed since it was accepted. The operator's own URLs are never refused."""
        refusal = self.refusal(Links.of(entry)) if entry.via else None
        return refusal or (self.redirect_refusal(entry, entry.target) if entry.chain else None)

    def left_out(self, url: str) -> Failure | None:
        """By `include` or `exclude`."""
        return _first_refusal(self._patterns, Links([url])) if self._patterns else None


def _by_kind(all_rules: Sequence[Rule]) -> dict[int, list[Rule]]:
    return {kind: [rule for rule in all_rules if kind in rule.kinds] for kind in EVERY_KIND}


def _first_refusal(some_rules: Sequence[Rule], link: Links) -> Failure | None:
    for rule in some_rules:
        if refused := rule.refused(link):
            return Failure(rule.outcome, rule.setting(*refused))
    return None
