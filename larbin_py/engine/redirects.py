"""Redirects. The entry itself moves on to the target's site, so each hop passes every check."""

from larbin_py.engine.core import Global
from larbin_py.engine.discover import record_refusals
from larbin_py.engine.failures import MAX_RETRY_AFTER, asked_wait, too_long
from larbin_py.frontier.ledger import keys_of
from larbin_py.frontier.site import Site
from larbin_py.net.reply import Reply
from larbin_py.outputs.result import Result
from larbin_py.web.traps import without_session
from larbin_py.web.urls import host_of, redirect_target

REDIRECTS = frozenset({300, 301, 302, 303, 307, 308})


def plan_redirect(g: Global, site: Site, result: Result, reply: Reply) -> None:
    """Decide whether the entry goes on, or how it ends."""
    entry = result.entry
    if not (target := redirect_target(entry.target, reply.every(b"location"))):
        result.detail = "it has no Location that can be fetched"
        return
    result.redirect = target
    visited = (*entry.chain, entry.target)
    # A cookie gate sends us back to where we came from, and then lets us in.
    if len(visited) > g.settings.max_redirects or (target in visited and not entry.cookies_changed):
        result.outcome = "redirectLoop"
        return
    g.job.redirected(g, entry, target)
    if not g.job.follows_every_redirect and (refusal := g.rules.scope.redirect_refusal(entry, target)):
        result.outcome, result.detail = refusal, "the redirect's target was not followed"
        row = (target, entry.link_id, entry.hops, entry.max_hops, 0, entry.kind, "", "", refusal)
        record_refusals(g, [row], entry.target, log=False)
        return
    if wait := asked_wait(reply):  # it holds for the target, on whatever host (RFC 9110, 10.2.3)
        if too_long(g.settings, wait):
            result.outcome, result.detail = (
                "hostParked",
                f"it asked us to follow its redirect in {wait:.0f} s",
            )
            return
        entry.not_before = g.poller.now + min(wait, MAX_RETRY_AFTER)
    if site.jar and host_of(target) != site.host:
        entry.cookies = site.jar.shared_with(host_of(target))
    *earlier, key = keys_of([without_session(url) for url in (*visited, target)])
    own = key in earlier or target == entry.url  # a bare name may be sent back to HTTPS
    if g.store.frontier.follow(entry, target, even_if_known=g.job.follows_every_redirect or own):
        result.ends = False
        entry.cookies_changed &= target not in visited
    else:
        result.detail = "the target has its own outcome"
