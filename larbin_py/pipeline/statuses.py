"""What a response means for its host, and for its URL."""

import time

from larbin_py.fetcher.messages import Response
from larbin_py.frontier.health import OVERLOADED
from larbin_py.frontier.tickets import Answer
from larbin_py.net.reply import Reply
from larbin_py.readers.reader import Document
from larbin_py.web.dates import retry_after

_TRANSIENT_STATUSES = {408, 425, *range(500, 600)} - {501, 505, *OVERLOADED}
_CUT_SHORT = {
    "length": "cut off at maxPageSize",
    "time": "too slow for minSpeed or fetchTimeout",
    "disconnect": "the connection ended within the body",
    "unspecified": "its compression is cut short or corrupt",
}


def asked_wait(reply: Reply) -> float:
    if reply.status < 300 or b"retry-after" not in reply.headers:
        return 0
    return retry_after(reply.header(b"retry-after"), reply.header(b"date"), time.time())


def answer_in(response: Response) -> Answer:
    reply = response.reply
    return Answer(
        reply.status,
        response.latency,
        response.received,
        asked_wait(reply),
        bool(response.challenge),
        response.kept_open,
    )


def read_status(document: Document, response: Response) -> bool:
    """Set the outcome that the head decides. Returns whether it is a transient error."""
    reply, status = document.reply, document.reply.status
    if response.challenge:  # its status says nothing about the page
        document.end_as("challenge", response.challenge)
        document.wanted = False
    elif status >= 400:
        document.end_as("proxyError" if status == 407 else "err50X" if status >= 500 else "err40X")
        return status in _TRANSIENT_STATUSES
    elif status >= 300 and status != 304:
        document.end_as("err30X")
    elif not document.wanted:
        document.end_as("badType", reply.media_type[:100])
    return False


def read_truncation(document: Document, response: Response) -> bool:
    """The same for a body that is not whole. Our own limits would cut it again."""
    document.end_as("truncated", _CUT_SHORT[document.reply.truncated])
    return document.reply.truncated != "length" and not response.out_of_time
