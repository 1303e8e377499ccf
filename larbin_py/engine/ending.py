"""The last step of every result: outputs, the ledger, the log and the queue change together."""

import logging
import time

from larbin_py.engine.core import Global
from larbin_py.engine.sequencer import enqueue
from larbin_py.frontier.entry import Capture, Entry
from larbin_py.frontier.site import Site
from larbin_py.net.reply import Reply
from larbin_py.outcomes import FINE, Outcome
from larbin_py.outputs import crawl_log
from larbin_py.outputs.result import Result
from larbin_py.web.urls import host_of

log = logging.getLogger(__name__)


def end_unfetched(g: Global, site: Site, entry: Entry, outcome: Outcome, detail: str) -> None:
    """For an entry in flight that has no reply."""
    conclude(g, site, Result(entry, outcome, detail, time.time()))


def conclude(g: Global, site: Site, result: Result) -> None:
    store, entry, reply = g.store, result.entry, result.reply
    for output in store.outputs:
        output.keep(result)
    store.queues.remove(site, entry)
    if not result.ends:
        _move_on(g, entry, result.redirect)
    else:
        if reply:
            site.requested += not entry.recheck
            _note_content(g, result, reply)
        final_url = result.final_url if result.redirect or entry.chain else ""
        status = reply.status if reply else 0
        store.ledger.end(entry.id, result.outcome, status, result.time, final_url, result.detail, result.file)
        store.frontier.done(entry)
        site.pages += result.outcome == "success"
        if result.outcome not in FINE:
            site.failures += 1
            store.ledger.failed(site.host, entry.id)
        report(g, result)
    if reply:
        reply.discard()


def report(g: Global, result: Result) -> None:
    g.store.counters.count(result)
    g.store.counters.last_end = g.poller.now
    g.store.journal.lines_for(crawl_log.FILE_NAME).append(
        crawl_log.log_line(result, with_links=g.settings.links_info)
    )
    if g.settings.fetch_info:
        log.info("%s %s %s", result.outcome, result.reply.status if result.reply else "-", result.url)


def _move_on(g: Global, entry: Entry, target: str) -> None:
    if entry.hops and g.settings.depth_by_site and host_of(target) != host_of(entry.target):
        entry.hops = 0
    entry.chain, entry.target = (*entry.chain, entry.target), target
    entry.attempts, entry.failing_since = 0, 0.0
    enqueue(g, [entry])


def _note_content(g: Global, result: Result, reply: Reply) -> None:
    ledger, entry = g.store.ledger, result.entry
    if result.change == "gone":
        ledger.forget_capture(entry.id)
    elif stored := result.same_as:
        etag, modified = reply.header(b"etag"), reply.header(b"last-modified")
        ledger.keep(
            entry.id,
            stored._replace(etag=etag or stored.etag, last_modified=modified or stored.last_modified),
        )
    elif result.has_content and g.job.reads_pages:
        whole = result.outcome == "success"
        lost = entry.recheck and ledger.is_lost(entry.id)
        if not whole and entry.recheck and not lost and ledger.capture(entry.id):
            return  # an older page is better than part of a newer one
        if lost or (g.store.recrawling and not result.change):
            result.change = "new"
        capture = (
            *(entry.target, result.time, result.digest, result.file, result.offset, result.length),
            *(reply.header(b"content-type"), reply.body.size),
            *((reply.header(b"etag"), reply.header(b"last-modified")) if whole else ("", "")),
        )
        ledger.keep(entry.id, capture)
        if whole and g.settings.page_no_duplicate:
            ledger.keep_original(Capture._make(capture))
