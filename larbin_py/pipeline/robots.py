"""What a reply to a request for robots.txt means, by RFC 9309."""

import contextlib
from typing import NamedTuple

from larbin_py.fetcher.messages import Response
from larbin_py.frontier.tickets import RobotsTicket
from larbin_py.net.codings import DecodedTooBig
from larbin_py.net.failure import Failure
from larbin_py.net.reply import Reply
from larbin_py.web.robots import MAX_ROBOTS_SIZE, robots_text
from larbin_py.web.urls import redirect_target

MAX_REDIRECTS = 5
MAX_SITEMAPS = 1000


class Moved(NamedTuple):
    target: str


def limit_size(reply: Reply) -> None:
    reply.limit = MAX_ROBOTS_SIZE + 1


def read(ticket: RobotsTicket, response: Response) -> str | Moved | Failure:
    """The text is empty, and so allows everything, if there is no such file."""
    reply, status = response.reply, response.reply.status
    if response.challenge:
        return Failure("challenge", f"at robots.txt, {response.challenge}")
    if status >= 500 or status == 429:
        return Failure("robotsUnreachable", f"robots.txt answered {status}")
    if status >= 300:
        may_move = status < 400 and len(ticket.chain) < MAX_REDIRECTS
        target = redirect_target(ticket.url, reply.every(b"location")) if may_move else None
        return Moved(target) if target else ""
    body = b""
    with contextlib.suppress(DecodedTooBig):
        for piece in reply.decoded(MAX_ROBOTS_SIZE + 1):
            body += piece
    if reply.truncated not in ("", "length"):  # Only unpacking it may have shown this.
        return Failure("robotsUnreachable", "robots.txt was cut short")
    return robots_text(body)
