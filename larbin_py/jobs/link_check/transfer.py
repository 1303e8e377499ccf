"""How much of each reply the check receives.

It always asks with GET, since many servers answer HEAD wrongly, and hangs up on what it need not read.
"""

from larbin_py.fetcher.fetcher import MAX_UNWANTED_BODY
from larbin_py.fetcher.messages import Field
from larbin_py.frontier.entry import Entry
from larbin_py.jobs.link_check.scope import Site
from larbin_py.readers.reader import Document
from larbin_py.readers.requisites import MAX_TEXT_SIZE
from larbin_py.readers.sitemaps import may_be_sitemap
from larbin_py.web import html
from larbin_py.web.references import finder_for

MAX_OUTSIDE_PAGE = 2_000_000  # which is read only for its anchors
MAX_UNTYPED = 1_000_000  # a body with no type may be a page, or a huge file


class CheckTransfer:
    def __init__(self, site: Site) -> None:
        self._site = site

    def fields(self, entry: Entry) -> list[Field]:
        return []

    def on_head(self, document: Document) -> None:
        reply, is_own = document.reply, self._site.has_file(document.entry)
        if may_be_sitemap(document):
            return
        if reply.media_type in html.HTML_TYPES:
            limit = html.MAX_PARSED_SIZE if is_own else MAX_OUTSIDE_PAGE
        elif not reply.media_type:
            limit = MAX_UNTYPED
        elif is_own and finder_for(reply.media_type):
            limit = MAX_TEXT_SIZE
        else:
            limit, document.wanted = MAX_UNWANTED_BODY, False
        reply.limit = min(reply.limit or limit, limit)

    def must_repeat(self, document: Document) -> bool:
        return False
