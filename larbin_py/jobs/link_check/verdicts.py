"""What the outcome of a URL says about the links to it."""

from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import unquote

from larbin_py.frontier.ledger import Ending, Ledger
from larbin_py.jobs.link_check.anchors import may_be_for_script, names_for
from larbin_py.jobs.link_check.index import LinkIndex
from larbin_py.web.traps import without_session, without_tracking
from larbin_py.web.urls import normalize

Verdict = Literal["sound", "broken", "refused", "unchecked"]
NO_ANCHOR, NOT_REACHED = "noAnchor", "notReached"

# With these a server turns away a robot or a stranger, and does not say whether the page is there.
# 999 is LinkedIn's.
_REFUSING_STATUSES = {401, 402, 403, 405, 406, 418, 429, 451, 503, 999}
_REFUSED = {"challenge", "forbiddenRobots", "hostParked"}
_BROKEN = {
    *("err40X", "err50X", "redirectLoop", "badUrl"),
    *("noDNS", "noConnection", "timeout", "earlyStop", "badResponse"),
    *("tlsError", "tlsUnknownIssuer", "tlsLegacy"),
}
_REMEMBERED = 50_000


class Judgment(NamedTuple):
    url: str  # with its fragment, if that is what is wrong
    verdict: Verdict
    outcome: str
    status: int = 0
    detail: str = ""
    final_url: str = ""
    redirected: bool = False
    keeps_fragment: bool = True  # whether a browser would take the link's fragment to the final URL


class Judge:
    def __init__(self, ledger: Ledger, index: LinkIndex, max_redirects: int) -> None:
        self._ledger, self._index, self._max_redirects = ledger, index, max_redirects
        self.of_url = lru_cache(_REMEMBERED)(self._of_url)
        self.of_link = lru_cache(_REMEMBERED)(self._of_link)

    def _of_link(self, url: str, fragment: str, is_scripted: bool) -> Judgment:
        page = self.of_url(url)
        names = names_for(fragment) if fragment and page.verdict == "sound" and page.keeps_fragment else []
        if not names or (doubt := self._index.lacks_anchor(page.final_url, names)) is None:
            return page
        if not doubt and (is_scripted or may_be_for_script(unquote(names[0]))):
            doubt = "the fragment may be meant for a script"
        return page._replace(
            url=f"{url}#{fragment}",
            verdict="unchecked" if doubt else "broken",
            outcome=NO_ANCHOR,
            detail=doubt or "the page has no such anchor",
        )

    def _of_url(self, url: str) -> Judgment:
        """A redirect to a known URL ends there, so this goes on with the ending of that URL."""
        try:
            asked = normalize(url)
        except ValueError as error:
            return Judgment(url, "broken", "badUrl", detail=str(error))
        ledger, visited, keeps_fragment = self._ledger, list[int](), True
        row = ledger.find(asked) or ledger.find(without_tracking(asked))
        if row and row.refusal == "trapSession":
            row = ledger.find(without_session(row.url))
        while row and (ending := ledger.ending(row.entry_id)):
            if row.entry_id in visited or len(visited) > self._max_redirects:
                return Judgment(url, "broken", "redirectLoop", ending.status)
            visited.append(row.entry_id)
            keeps_fragment &= not self._index.has_own_fragment(row.url)
            final_url = ending.final_url or ledger.entry(row.entry_id).url
            redirected = len(visited) > 1 or ending.final_url not in ("", row.url)
            row = ledger.find(final_url) if ending.outcome == "err30X" else None
            if not row or row.entry_id == visited[-1]:
                what = ending.outcome, ending.status, ending.detail
                return Judgment(url, _verdict(ending), *what, final_url, redirected, keeps_fragment)
        return Judgment(url, "unchecked", (row and row.refusal) or NOT_REACHED)


def _verdict(ending: Ending) -> Verdict:
    if ending.outcome in _REFUSED or ending.status in _REFUSING_STATUSES:
        return "refused"
    if ending.outcome in _BROKEN or (ending.outcome == "noSitemap" and ending.status >= 400):
        return "broken"
    # The check itself cuts off what it need not read, so the status counts and not the outcome.
    return "sound" if 200 <= ending.status < 300 else "unchecked"
