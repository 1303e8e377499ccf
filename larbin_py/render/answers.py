"""A reply in the form that the browser takes."""

import base64
from collections.abc import Generator, Iterable, Iterator

from larbin_py.net.reply import Reply
from larbin_py.render.asks import Ask
from larbin_py.render.devtools import Json
from larbin_py.web import html
from larbin_py.web.cookies import CONTROLS

# All others are about the transfer, the jar, or connections and reports that the browser must not make.
_PASSED_ON = (
    b"content-type",
    b"content-language",
    b"content-security-policy",
    b"location",
    b"link",
    b"etag",
    b"last-modified",
    b"date",
    b"referrer-policy",
    b"access-control-",
    b"x-",
)
_KEEP_IN_MEMORY = ("Cache-Control", "max-age=3600")  # The tab then keeps its compiled code too.


def fulfilment(
    ask: Ask, reply: Reply, pieces: Iterator[bytes], cookies: Iterable[str]
) -> Generator[None, None, Json]:
    """The parameters of Fetch.fulfillRequest. Yields between slices."""
    headers = [
        (name.decode(), CONTROLS.sub(" ", value.decode("latin-1")))
        for name, value in reply.fields
        if name.lower().startswith(_PASSED_ON) and (ask.is_data or name.lower() != b"link")
    ]
    headers += [("Set-Cookie", f"{pair}; Path=/") for pair in cookies]
    body = bytearray()
    for piece in () if ask.method == "HEAD" else pieces:  # It was sent as a GET.
        body += piece
        yield
    if ask.kind == "Document" and reply.media_type == "text/html":
        # Where the page names no charset, the browser would guess less well than the crawl's other readers.
        charset = html.encoding_of(bytes(body), html.charset_of(reply.header(b"content-type")))
        headers = [(name, value) for name, value in headers if name.lower() != "content-type"]
        headers.append(("Content-Type", f"text/html; charset={charset}"))
    elif ask.kind in ("Script", "Stylesheet") and reply.status == 200:
        headers.append(_KEEP_IN_MEMORY)
    encoded = base64.b64encode(body).decode()
    yield
    return _params(ask, reply.status, headers) | {"body": encoded}


def preflight(ask: Ask) -> Json:
    """The request itself is judged when it comes, and its reply must still allow the page to read it."""
    headers = [
        ("Access-Control-Allow-Origin", ask.headers.get("origin", "*")),
        ("Access-Control-Allow-Methods", "GET, POST"),
        ("Access-Control-Allow-Headers", ask.headers.get("access-control-request-headers", "*")),
        ("Access-Control-Allow-Credentials", "true"),
    ]
    return _params(ask, 204, headers)


def _params(ask: Ask, status: int, headers: list[tuple[str, str]]) -> Json:
    return {
        "requestId": ask.id,
        "responseCode": status,
        "responsePhrase": "-",  # Without one, a status that Chromium does not know is refused.
        "responseHeaders": [{"name": name, "value": value} for name, value in headers],
    }
