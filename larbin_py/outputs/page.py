"""A result as programs see it: in callbacks, in the Python API and on standard output."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from larbin_py.chores import Work
from larbin_py.net.reply import Reply
from larbin_py.outcomes import Outcome
from larbin_py.outputs.result import Output, Result, decode_into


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


class PageOutput(Output):
    """Hands over each URL's end before it is committed, and so at least once."""

    def __init__(self, deliver: Callable[[Page, Result], None], max_decoded: int) -> None:
        self._deliver, self._max_decoded = deliver, max_decoded
        self._bodies: dict[Result, bytes] = {}

    def prepare(self, result: Result) -> Work | None:
        return self._decode(result, result.reply) if result.reply and result.ends and result.wanted else None

    def _decode(self, result: Result, reply: Reply) -> Work:
        pieces: list[bytes] = []
        yield from decode_into(pieces.append, result, reply, self._max_decoded)
        self._bodies[result] = b"".join(pieces)

    def keep(self, result: Result) -> None:
        if not result.ends:
            return
        entry, reply = result.entry, result.reply
        headers = (
            {name.decode(): b", ".join(reply.every(name)).decode("latin-1") for name in reply.headers}
            if reply
            else {}
        )
        page = Page(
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
            body=self._bodies.pop(result, b""),
            links=list(result.links or ()),
        )
        self._deliver(page, result)
