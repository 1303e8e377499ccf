"""The transfer of web pages: asks only for what has changed, and receives only the types that are wanted."""

from larbin_py.fetcher.fetcher import MAX_UNWANTED_BODY
from larbin_py.fetcher.messages import Field
from larbin_py.frontier.captures import Captures
from larbin_py.frontier.entry import REQUISITE, Entry
from larbin_py.outputs.layouts import specific_extension
from larbin_py.readers.reader import Document
from larbin_py.readers.sitemaps import may_be_sitemap
from larbin_py.web.html import HTML_TYPES, media_type_of


class PageTransfer:
    def __init__(self, captures: Captures, *, renders: bool = False) -> None:
        self._captures, self._renders = captures, renders

    def fields(self, entry: Entry) -> list[Field]:
        before = self._captures.get(entry.id) if entry.recheck else None
        if before and self._renders and media_type_of(before.content_type) in HTML_TYPES:
            return []  # A 304 has no shell to render.
        return before.conditions() if before and before.url == entry.target else []

    def on_head(self, document: Document) -> None:
        if not _is_wanted(document):
            document.wanted, document.reply.limit = False, MAX_UNWANTED_BODY

    def must_repeat(self, document: Document) -> bool:
        return False


def _is_wanted(document: Document) -> bool:
    settings, media_type = document.settings, document.reply.media_type
    if media_type in HTML_TYPES or not media_type or may_be_sitemap(document):
        return True
    if settings.specific_search:
        return bool(specific_extension(settings, media_type))
    images = settings.get_image and media_type.startswith("image")
    return settings.any_type or images or document.entry.kind == REQUISITE or settings.get_requisites
