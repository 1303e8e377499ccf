"""Broken links, with every page that holds them.

The crawl notes only the first page that led to a URL, so the others are found in the stored pages.
"""

import contextlib
from collections.abc import Iterator

from larbin_py.export import rows
from larbin_py.export.archive import Unreadable
from larbin_py.export.page import Page
from larbin_py.frontier.ledger import Ledger, keys_of
from larbin_py.outcomes import RETRYABLE
from larbin_py.state.database import Notes, reading
from larbin_py.state.folder import CrawlFolder
from larbin_py.web.html import HTML_TYPES, MAX_PARSED_SIZE

_BROKEN = sorted(RETRYABLE - {"truncated", "hostParked", "callbackError"})


def broken_link_lines(folder: CrawlFolder) -> Iterator[str]:
    with reading(folder) as db:
        ledger = Ledger(db, Notes(db))
        broken = ledger.ended(ledger.earlier_ids, ledger.last_id, _BROKEN, float("inf"))
        holders = {keys_of([entry.url])[0]: dict.fromkeys(filter(None, [entry.via])) for entry, _ in broken}
        source = rows.Source(folder, db)
        with contextlib.closing(source.archive):
            for row in source.rows(rows.STORED, frozenset()) if broken else ():
                if row.capture and (page := Page(row, row.capture, MAX_PARSED_SIZE)).media_type in (
                    "",
                    *HTML_TYPES,
                ):
                    with contextlib.suppress(Unreadable):
                        for key in holders.keys() & keys_of(page.links()):
                            holders[key][row.content_url] = None
        for entry, ending in broken:
            yield f"{entry.url} ({ending.outcome}, {ending.status or ending.detail})"
            yield from (f"  on {holder}" for holder in holders[keys_of([entry.url])[0]])
