"""Which of a tree's URLs are folders, and which files are wanted."""

from larbin_py.conf.settings import Settings
from larbin_py.frontier.entry import Entry
from larbin_py.frontier.links import Links
from larbin_py.net.failure import Failure
from larbin_py.readers.reader import Document
from larbin_py.scope.rules import Rule
from larbin_py.scope.scope import Scope
from larbin_py.web import buckets, html, listings

CONTENT_STATUSES = (200, 203, 206)


def is_folder(url: str) -> bool:
    return url.partition("?")[0].endswith("/")


def is_listing(entry: Entry) -> bool:
    return entry.tag.endswith("/") or is_folder(entry.target) or is_folder(entry.url)


def may_be_listing(document: Document) -> bool:
    """A URL may name a folder with no final slash, and get no redirect. Then only the body tells."""
    entry, reply = document.entry, document.reply
    if reply.status not in CONTENT_STATUSES:
        return False
    if reply.media_type in buckets.XML_TYPES:
        return not entry.via and not entry.target.lower().endswith(".xml")
    return reply.media_type in html.HTML_TYPES and not listings.has_page_extension(entry.target)


def is_left_out(document: Document) -> bool:
    """Whether the filters let this file through only because it might have been a folder."""
    return bool(document.entry.via and document.scope.left_out(document.entry.url))


class OtherExtension(Rule):
    outcome = "excluded"

    def __init__(self, extensions: tuple[str, ...]) -> None:
        self._extensions = extensions

    def refuses(self, url: str) -> bool:
        return not (is_folder(url) or url.partition("?")[0].lower().endswith(self._extensions))


class MirrorScope(Scope):
    def __init__(self, settings: Settings, extensions: tuple[str, ...]) -> None:
        self._by_extension = OtherExtension(extensions) if extensions else None
        super().__init__(settings, [self._by_extension] if self._by_extension else [])

    def is_folder(self, url: str) -> bool:
        return is_folder(url)

    def lacks_extension(self, url: str) -> bool:
        return bool(self._by_extension and self._by_extension.refuses(url))

    def left_out(self, url: str) -> Failure | None:
        return Failure("excluded", "") if self.lacks_extension(url) else super().left_out(url)

    def queued_refusal(self, entry: Entry) -> Failure | None:
        if not entry.via:
            return None
        link = Links.of(entry)
        if entry.priority and not is_folder(entry.url):  # It may be a folder, by whatever URL.
            return super().left_out(f"{entry.url.partition('?')[0]}/")
        return self.refusal(link)
