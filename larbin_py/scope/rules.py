"""The rules of scope. Each may refuse a link, with an outcome that names the reason."""

import re
from collections import OrderedDict
from collections.abc import Callable, Collection, Sequence

from larbin_py.frontier.entry import FOUND_SITEMAP, PAGE, REQUISITE, SITEMAP
from larbin_py.frontier.links import Links
from larbin_py.outcomes import Outcome
from larbin_py.web.actions import acts_for_user
from larbin_py.web.domains import in_domains
from larbin_py.web.patterns import Patterns
from larbin_py.web.traps import repeats_itself
from larbin_py.web.urls import host_of, origin_of

EVERY_KIND = (PAGE, REQUISITE, SITEMAP, FOUND_SITEMAP)
MAX_SITEMAP_DEPTH = 4
_MAX_LABELLED = 10_000
_CGI = re.compile(r"[?=*]")


class Rule:
    """A rule that needs only the URL defines `refuses`. Any other, or a quicker one, defines `refused`."""

    outcome: Outcome
    kinds: Collection[int] = (PAGE,)  # the kinds of link that it concerns

    def refuses(self, url: str) -> bool:
        raise NotImplementedError

    def refused(self, links: Links) -> Sequence[str]:
        return list(filter(self.refuses, links.urls))

    def setting(self, url: str) -> str:
        """What is behind its refusal of the URL, as conf text."""
        return ""


class OtherHost(Rule):
    outcome = "outSite"
    kinds = (PAGE, FOUND_SITEMAP)

    def refused(self, links: Links) -> Sequence[str]:
        if not links.via:
            return ()
        host, same_origin = host_of(links.via), f"{origin_of(links.via)}/"
        return [url for url in links.urls if not url.startswith(same_origin) and host_of(url) != host]


class OtherDomain(Rule):
    outcome = "outOfScope"
    kinds = (PAGE, FOUND_SITEMAP)

    def __init__(self, domains: Collection[str]) -> None:
        self._domains = set(domains)

    def refuses(self, url: str) -> bool:
        return not in_domains(host_of(url), self._domains)

    def setting(self, url: str) -> str:
        return f"limitToDomain {' '.join(sorted(self._domains)[:20])} end"


class ForbiddenExtension(Rule):
    outcome = "forbiddenExtension"

    def __init__(self, extensions: Collection[str]) -> None:
        self._extensions = tuple(extensions)

    def refuses(self, url: str) -> bool:
        return (lower := url.lower()).endswith(self._extensions) and not lower.endswith(("html", "htm", "/"))

    def setting(self, url: str) -> str:
        return f"forbiddenExtensions {next(filter(url.lower().endswith, self._extensions))} end"


class Cgi(Rule):
    outcome = "forbiddenCGI"

    def refuses(self, url: str) -> bool:
        return bool(_CGI.search(url))


class NotIncluded(Rule):
    outcome = "excluded"

    def __init__(self, patterns: Sequence[str], is_folder: Callable[[str], bool]) -> None:
        self._patterns, self._is_folder = Patterns(patterns), is_folder

    def refuses(self, url: str) -> bool:
        return not (self._patterns.matching(url) or self._is_folder(url))

    def setting(self, url: str) -> str:
        return "no include pattern matches"


class Excluded(Rule):
    outcome = "excluded"
    kinds = EVERY_KIND

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = Patterns(patterns)

    def refuses(self, url: str) -> bool:
        return bool(self._patterns.matching(url))

    def setting(self, url: str) -> str:
        return f"exclude {self._patterns.matching(url)}"


class LogsOut(Rule):
    outcome = "logsOut"
    kinds = EVERY_KIND

    def __init__(self) -> None:
        self._labelled: OrderedDict[str, None] = OrderedDict()

    def learn(self, urls: Sequence[str]) -> None:
        """Their links say that they log out. Each page says so again, so only the latest are kept."""
        self._labelled.update(dict.fromkeys(urls))
        while len(self._labelled) > _MAX_LABELLED:
            self._labelled.popitem(last=False)

    def refuses(self, url: str) -> bool:
        return url in self._labelled or acts_for_user(url)


class TooLong(Rule):
    outcome = "trapLength"
    kinds = EVERY_KIND

    def __init__(self, longest: int) -> None:
        self._longest = longest

    def refused(self, links: Links) -> Sequence[str]:
        return [url for url in links.urls if len(url) > self._longest]


class RepeatedPath(Rule):
    outcome = "trapRepeat"
    kinds = EVERY_KIND

    def __init__(self, most: int) -> None:
        self._most = most

    def refused(self, links: Links) -> Sequence[str]:
        most, slashes = self._most, self._most + 3  # with fewer, no segment can come so often
        return [url for url in links.urls if url.count("/") >= slashes and repeats_itself(url, most)]


class TooDeep(Rule):
    outcome = "tooDeep"
    kinds = (PAGE, SITEMAP, FOUND_SITEMAP)

    def __init__(self, depth: int) -> None:
        self._depth = depth

    def limit(self, max_hops: int) -> int:
        return self._depth if max_hops < 0 else max_hops

    def refused(self, links: Links) -> Sequence[str]:
        limit = self.limit(links.max_hops) if links.kind == PAGE else MAX_SITEMAP_DEPTH
        return links.urls if links.hops > limit else ()
