"""What a reply to a page request means, and the way from there to its end."""

import logging
import sqlite3
from functools import partial

from larbin_py.chores import NEXT_STAGE, Work
from larbin_py.engine import failures
from larbin_py.engine.core import Global
from larbin_py.engine.discover import find_links, is_sitemap
from larbin_py.engine.ending import conclude
from larbin_py.engine.redirects import REDIRECTS, plan_redirect
from larbin_py.frontier.entry import REQUISITE, Entry
from larbin_py.frontier.site import Origin, Site
from larbin_py.net.client import Connection
from larbin_py.net.failure import Failure
from larbin_py.net.reply import Reply
from larbin_py.outputs.digests import digest_in_slices, digest_of
from larbin_py.outputs.layouts import specific_extension
from larbin_py.outputs.result import Result
from larbin_py.web.html import HTML_TYPES

log = logging.getLogger(__name__)
_PASSING_STATUSES = {408, 425, 429, *range(500, 600)} - {501, 505}
_CUT_SHORT = {
    "length": "cut off at maxPageSize",
    "time": "too slow for minSpeed or fetchTimeout",
    "disconnect": "the connection ended within the body",
    "unspecified": "its compression is cut short or corrupt",
}


def is_wanted(g: Global, entry: Entry, reply: Reply) -> bool:
    """Whether a successful reply's body is worth receiving."""
    settings, media_type = g.settings, reply.media_type
    if media_type in HTML_TYPES or not media_type or is_sitemap(g, entry, reply):
        return True
    if settings.specific_search:
        return bool(specific_extension(settings, media_type))
    images = settings.get_image and media_type.startswith("image")
    return settings.any_type or images or entry.kind == REQUISITE or settings.get_requisites


def take_reply(g: Global, site: Site, origin: Origin, result: Result, connection: Connection) -> None:
    entry, reply = result.entry, result.reply
    assert reply
    status, passing = reply.status, False
    challenged = result.outcome == "challenge"
    if challenged or status in failures.OVERLOADED:
        passing = failures.overloaded(g, site, origin, entry, reply, challenged=challenged)
    elif origin.trouble or origin.refusals:
        origin.refusals = 0
        failures.origin_works(g, site, origin)

    if challenged:
        pass  # its status says nothing about the page
    elif not g.job.reads_pages and g.job.retries(entry, reply):
        result.outcome, result.detail, passing = "truncated", "the transfer could not be resumed", True
    elif status >= 400:
        result.outcome = "proxyError" if status == 407 else "err50X" if status >= 500 else "err40X"
        passing |= status in _PASSING_STATUSES and status not in failures.OVERLOADED
    elif status >= 300 and not (status == 304 and (entry.recheck or not g.job.reads_pages)):
        result.outcome = "err30X"
    elif not result.wanted:
        result.outcome, result.detail = "badType", reply.media_type[:100]
    elif b"content-encoding" in reply.headers and reply.truncated in ("", "disconnect"):
        g.store.pages_in.waiting.append(_unpack_first(g, site, result, reply))
        return
    elif reply.truncated:
        result.outcome, result.detail = "truncated", _CUT_SHORT[reply.truncated]
        timed_out = 0 < g.settings.fetch_timeout <= g.poller.now - connection.started
        if reply.truncated != "length" and not timed_out:
            stalled = Failure("timeout" if reply.truncated == "time" else "earlyStop", result.detail)
            failures.judge(
                g,
                site,
                entry,
                connection.endpoint,
                stalled,
                partial(_retry_or_finish, g, site, result),
                reply,
            )
            return
    (_retry_or_finish if passing else _finish)(g, site, result)


def _unpack_first(g: Global, site: Site, result: Result, reply: Reply) -> Work:
    """Only its coding can tell whether a compressed body is whole."""
    yield from reply.check_coding(g.settings.max_decoded_size)
    if reply.truncated:
        result.outcome, result.detail = "truncated", _CUT_SHORT[reply.truncated]
        if _retry(g, site, result):
            g.store.politeness.schedule(site)
            return
    yield from _steps(g, site, result)


def _retry(g: Global, site: Site, result: Result) -> bool:
    assert result.reply
    failure = Failure(result.outcome, result.detail or f"{result.reply.status}")
    if put_off := failures.retry(g, site, result.entry, failure):
        result.reply.discard()
    return put_off


def _retry_or_finish(g: Global, site: Site, result: Result) -> None:
    if not _retry(g, site, result):
        _finish(g, site, result)


def _finish(g: Global, site: Site, result: Result) -> None:
    """The site's socket is free already, so its next request need not wait for this."""
    g.store.pages_in.waiting.append(_steps(g, site, result))


def _steps(g: Global, site: Site, result: Result) -> Work:
    reply = result.reply
    assert reply
    if result.wanted and not g.job.reads_pages:
        yield from g.job.read_page(g, result)
    elif result.wanted:
        body = reply.body
        result.digest = (yield from digest_in_slices(body.pieces())) if body.file else digest_of(body.whole())
        if result.entry.recheck or g.settings.page_no_duplicate:
            _compare(g, result, reply)
        if result.has_content and (g.settings.follow_links or result.entry.kind > REQUISITE):
            try:
                yield from find_links(g, result, reply)
            except (OSError, sqlite3.Error):
                raise
            except Exception:  # one page must not be able to stop the crawl, restart after restart
                log.exception("could not read the links of %s", result.entry.target)
                result.detail = "its links could not be read"
        if g.settings.specific_search and result.outcome == "success":
            result.wanted = bool(specific_extension(g.settings, reply.media_type))
    yield NEXT_STAGE
    for output in g.store.outputs:
        if work := output.prepare(result):
            yield from work
    # No yield from here on: the redirect, the outputs and the end belong to one checkpoint.
    if reply.status in REDIRECTS and result.outcome != "challenge":
        plan_redirect(g, site, result, reply)
    conclude(g, site, result)
    g.store.politeness.schedule(site)


def _compare(g: Global, result: Result, reply: Reply) -> None:
    ledger = g.store.ledger
    before = ledger.capture(result.entry.id) if result.entry.recheck else None
    if result.outcome != "success":
        if before and reply.status in (404, 410):
            result.change = "gone"
    elif before and (reply.status == 304 or before.digest == result.digest):
        result.change, result.same_as, result.digest = "unchanged", before, before.digest
    elif reply.status == 304:
        result.outcome, result.detail = "err30X", "not modified, though we did not ask"
    else:
        result.change = "changed" if before else ""
        if (
            g.settings.page_no_duplicate
            and reply.body.size
            and (original := ledger.original_of(result.digest))
        ):
            result.outcome, result.same_as, result.detail = "duplicate", original, f"same as {original.url}"
