"""A result as programs see it: in callbacks, in the Python API and on standard output."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from larbin_py.frontier.captures import RENDERED_TYPE
from larbin_py.outcomes import Outcome
from larbin_py.outputs.result import Result
lazy from larbin_py.content.media import is_html, is_pdf, is_text, media_type_of
lazy from larbin_py.content.parsed import Parsed
lazy from larbin_py.content.pdf import pdf_text
lazy from larbin_py.content.selectors import selector_for
lazy from larbin_py.web.html import decode_text


@dataclass
class Link:
    """What `follow` is given, and may yield."""

    url: str
    text: str = ""
    rel: str = ""  #: in lower case
    priority: int = 0  #: higher goes first
    tag: str | None = None


@dataclass(frozen=True)
class Page:
    url: str  #: as it was given or found
    final_url: str  #: after redirects
    outcome: Outcome
    status: int | None  #: None without a reply
    time: datetime
    via: str | None = None  #: the page that led here
    depth: int = 0
    tag: str | None = None
    detail: str = ""  #: the cause of a failure
    headers: dict[str, str] = field(default_factory=dict)  #: names in lower case, repeats joined by commas
    body: bytes = field(default=b"", repr=False)  #: with no content coding; or else the rendered document
    links: list[str] = field(default_factory=list, repr=False)  #: filled with `linksInfo`
    rendered: bool = False  #: whether `body` is what its scripts made of it, in UTF-8

    @property
    def ok(self) -> bool:
        return self.outcome == "success"

    @property
    def text(self) -> str:
        """The body, decoded as a browser would."""
        return decode_text(self.body, self._content_type)

    @cached_property
    def title(self) -> str | None:
        return self._html.title() if self._html else None

    @cached_property
    def markdown(self) -> str | None:
        """The whole page. Other text and a PDF give their text, and anything else None."""
        return self._html.markdown() if self._html else self._plain_text()

    @cached_property
    def main_text(self) -> str | None:
        """Without menus, banners and footers. What is not HTML is as in `markdown`."""
        if not self._html:
            return self._plain_text()
        extract = self._html.extract()
        extract.keep_main()
        return extract.text()

    def select(self, selector: str) -> list[str]:
        """The text of each match of CSS, which may end in ::text or ::attr(name), or of XPath."""
        checked = selector_for(selector)
        return checked.strings(self._html.document()) if self._html else []

    @property
    def _content_type(self) -> str:
        return RENDERED_TYPE if self.rendered else self.headers.get("content-type", "")

    @cached_property
    def _html(self) -> Parsed | None:
        if not is_html(media_type_of(self._content_type), self.body):
            return None
        return Parsed(self.body, self._content_type, self.final_url)

    def _plain_text(self) -> str | None:
        if is_pdf(media_type := media_type_of(self._content_type), self.body):
            return pdf_text(self.body)
        return self.text if self.body and is_text(media_type, self.body) else None

    def __getstate__(self) -> dict[str, Any]:
        """A page that goes to another process leaves its tree behind."""
        return {name: value for name, value in vars(self).items() if name != "_html"}


def page_of(result: Result) -> Page:
    entry, reply = result.entry, result.reply
    headers = (
        {name.decode(): b", ".join(reply.every(name)).decode("latin-1") for name in reply.headers}
        if reply
        else {}
    )
    return Page(
        url=result.url,
        final_url=result.final_url,
        outcome=result.outcome,
        status=reply.status if reply else None,
        time=datetime.fromtimestamp(result.time, UTC),
        via=entry.via,
        depth=entry.hops,
        tag=entry.tag or None,
        detail=result.detail,
        headers=headers,
        body=result.body,
        links=list(result.links or ()),
        rendered=bool(result.rendered),
    )
