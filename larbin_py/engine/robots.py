"""Getting an origin's robots.txt, by RFC 9309."""

import contextlib

from larbin_py.engine import failures
from larbin_py.engine.core import Global
from larbin_py.engine.discover import offer_sitemaps
from larbin_py.frontier.entry import ROBOTS
from larbin_py.frontier.site import Errand, Origin, Site
from larbin_py.net.codings import DecodedTooBig
from larbin_py.net.failure import Failure
from larbin_py.net.reply import Reply
from larbin_py.web.robots import MAX_ROBOTS_SIZE, robots_text
from larbin_py.web.urls import host_of, origin_of, redirect_target

ROBOTS_SECONDS = 86400
MAX_REDIRECTS = 5


def ask_for_robots(site: Site, origin: Origin) -> Errand:
    errand = Errand(0, f"{origin.name}/robots.txt", kind=ROBOTS)
    errand.owner, errand.origin = site, origin
    site.waits_for_robots = True
    site.errands.append(errand)
    return errand


def take_robots(g: Global, site: Site, errand: Errand, reply: Reply, challenge: str) -> None:
    status = reply.status
    text = _text_of(reply) if status < 300 else ""  # first, as unpacking it may show that it is cut
    cut_short = status < 300 and reply.truncated not in ("", "length")
    if challenge:
        failures.errand_failed(g, errand, Failure("challenge", f"at robots.txt, {challenge}"))
    elif status >= 500 or status == 429 or cut_short:
        detail = "robots.txt was cut short" if cut_short else f"robots.txt answered {status}"
        failures.errand_failed(g, errand, Failure("robotsUnreachable", detail))
    elif 300 <= status < 400 and len(errand.chain) < MAX_REDIRECTS and (target := _redirect(errand, reply)):
        errand.chain, errand.target = (*errand.chain, errand.target), target
        next_site = g.store.sites.get(host_of(target))
        next_site.errands.append(errand)
        g.store.politeness.schedule(next_site)
    else:
        _adopt(g, errand.owner, errand.origin, text)
        last = origin_of(errand.target)
        if site is errand.owner and last != errand.origin.name and errand.target == f"{last}/robots.txt":
            _adopt(g, site, site.origin(last), text)  # as from http to https: it is that origin's file too
        failures.errand_done(g, errand)
    reply.discard()


def _redirect(errand: Errand, reply: Reply) -> str | None:
    return redirect_target(errand.target, reply.every(b"location"))


def _text_of(reply: Reply) -> str:
    body = b""
    with contextlib.suppress(DecodedTooBig):
        for piece in reply.decoded(MAX_ROBOTS_SIZE + 1):
            body += piece
    return robots_text(body)


def _adopt(g: Global, site: Site, origin: Origin, text: str) -> None:
    g.store.sites.set_robots(site, origin, text, g.poller.now + ROBOTS_SECONDS)
    g.rules.pace.apply(site)
    origin.trouble = None
    g.store.sites.save_origin(site, origin)
    if origin.robots and origin.robots.sitemaps:
        offer_sitemaps(g, origin.name, origin.robots.sitemaps)
