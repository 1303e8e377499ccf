"""What a reader is given, and what it gives back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from larbin_py.conf.settings import Settings
from larbin_py.frontier.captures import Capture
from larbin_py.frontier.entry import PAGE, Entry
from larbin_py.frontier.links import Links
from larbin_py.net.codings import DecodedTooBig
from larbin_py.net.reply import Reply
from larbin_py.outcomes import WITH_CONTENT, Outcome
from larbin_py.outputs.result import Rendered, Result, StagedFile
from larbin_py.scope.scope import Scope
from larbin_py.web import html
from larbin_py.web.href_list import HrefList

LINKS_A_STEP = 1000


@dataclass(slots=True, eq=False, repr=False)
class Document:
    """A reply to a request for a page, and the facts that have been found out about it so far."""

    entry: Entry
    scope: Scope
    settings: Settings
    reply: Reply = field(init=False)  # from when its head has come
    time: float = 0.0  # when all of it had, by the system clock
    outcome: Outcome = "success"
    detail: str = ""
    wanted: bool = True  # whether the reply is to be read and stored
    over_limit: bool = False  # whether it unpacks to more than maxDecodedSize
    is_sitemap: bool = False
    digest: str = ""
    same_as: Capture | None = None  # a stored body that this one repeats
    change: str = ""  # in a recrawl: "new", "changed", "unchanged" or "gone"
    redirect: str = ""  # where it points
    # These are filled in only if something asks for them.
    links: Sequence[str] | None = None
    body: bytes = b""
    staged_file: StagedFile | None = None
    # These are filled in only where pages are rendered.
    rendered: Rendered | None = None
    scripted_links: Sequence[str] = ()  # its routes, and the URLs that its scripts took or went to
    scripted_requisites: Sequence[str] = ()
    moved_to: str = ""  # where its scripts tried to go
    stored_as: Capture | None = None  # what the browser got at this URL

    @property
    def has_content(self) -> bool:
        """Whether the body is a page, or the start of one, that is not stored yet."""
        return self.outcome in WITH_CONTENT and self.wanted and not self.same_as

    def end_as(self, outcome: Outcome, detail: str = "") -> None:
        self.outcome, self.detail = outcome, detail

    def pieces(self) -> Iterator[bytes]:
        """The body with no content coding, up to maxDecodedSize. Or else the rendered document."""
        if self.rendered:
            yield self.rendered.html
            return
        try:
            yield from self.reply.decoded(self.settings.max_decoded_size)
        except DecodedTooBig:
            self.over_limit = True
            self.detail = "it unpacks to more than maxDecodedSize, so only its start was read"

    @property
    def charset(self) -> str | None:
        """That of `pieces`, if it is stated."""
        return "utf-8" if self.rendered else html.charset_of(self.reply.header(b"content-type"))

    @property
    def is_xhtml(self) -> bool:
        return self.reply.media_type == html.XHTML_TYPE and not self.rendered

    def start(self, size: int) -> bytes:
        """Of the body, at least this much if it has that."""
        start, pieces = b"", self.pieces()
        while len(start) < size and (piece := next(pieces, None)) is not None:
            start += piece
        return start

    def result(self, request: bytes, address: str, unverified: bool, *, ends: bool) -> Result:
        stored = self.stored_as if self.stored_as and self.stored_as.digest == self.digest else None
        return Result(
            self.entry,
            self.outcome,
            self.detail,
            self.time,
            self.reply,
            request,
            address,
            unverified,
            ends,
            self.wanted,
            self.has_content,
            self.redirect,
            self.digest,
            self.same_as or stored,
            self.change,
            self.links,
            self.body,
            self.staged_file,
            self.rendered,
        )

    def links_to(self, urls: Sequence[str], kind: int = PAGE) -> Links:
        """Links one hop on from here."""
        entry = self.entry
        return Links(urls, entry.target, entry.link_id, entry.hops + 1, entry.max_hops, kind)


class Hrefs(NamedTuple):
    """Links as a document spells them. Most have been met before, and are dropped without being resolved."""

    base: str
    hrefs: HrefList
    encoding: str
    kind: int


class Judged(NamedTuple):
    """Links that the reader has put to the scope itself."""

    links: Links


WIDER_SCOPE = object()  # The reader has made the scope take in more.
# A reader yields that, Hrefs, Links or Judged. All else that it yields is a step of chores.Work.
Findings = Iterator[Any]


class Reader(Protocol):
    """Each reader of a job sees the facts that those before it have set on the document."""

    def accepts(self, document: Document) -> bool: ...

    def read(self, document: Document) -> Findings: ...
