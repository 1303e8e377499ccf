"""A result as programs see it: in callbacks, in the Python API and on standard output."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from larbin_py.outcomes import Outcome
from larbin_py.outputs.result import Result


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
    body: bytes = field(default=b"", repr=False)  #: with no content coding
    links: list[str] = field(default_factory=list, repr=False)  #: filled with `linksInfo`

    @property
    def ok(self) -> bool:
        return self.outcome == "success"

    @property
    def text(self) -> str:
        """The body, decoded as a browser would."""
        from larbin_py.web.html import decode_text

        return decode_text(self.body, self.headers.get("content-type", ""))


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
    )
