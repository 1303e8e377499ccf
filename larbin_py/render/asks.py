"""Which of the browser's requests are sent, and in what form."""

import base64
import json
import re
from typing import NamedTuple

from larbin_py.fetcher.messages import Field
from larbin_py.render.devtools import Json
from larbin_py.web.urls import resolve

_MAX_BODY, _MAX_DEPTH, _MAX_HEADERS = 100_000, 50, 16_000
_MAX_URL = 16_384
_NEEDED = {"Script", "Stylesheet", "XHR", "Fetch", "Preflight"}
_SHOWN = {"Image", "Font", "Media", "Manifest", "TextTrack", "Document"}
# The fetcher writes these itself, or they would get a reply that cannot be shared.
_NOT_PASSED_ON = re.compile(
    r"host|cookie|referer|user-agent|from|accept-encoding|connection|te|expect|upgrade.*|content-length"
    r"|transfer-encoding|range|if-.*|cache-control|pragma|sec-.*|proxy-.*|x-(?:http-)?method.*|x-devtools.*"
)
_HEADER_NAME, _HEADER_VALUE = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII), re.compile(r"[!-~]+(?: +[!-~]+)*")
_GRAPHQL_READ = re.compile(r"(?:\s|#[^\r\n]*+)*+(?:query\b|fragment\b|\{)")
# An operation begins the text or follows another, with only commas and comments between.
_GRAPHQL_WRITE = re.compile(r"\}[\s,\ufeff]*+(?:mutation|subscription)\b|[\r\n][ \t,\ufeff]*+mutation\b")


class Ask(NamedTuple):
    """A request of the browser's."""

    id: str
    url: str  # "" if it is none that can be fetched
    method: str
    kind: str  # as DevTools names it
    headers: dict[str, str]  # by their names in lower case
    body: bytes

    @classmethod
    def of(cls, paused: Json) -> Ask:
        request, kind = paused["request"], paused["resourceType"]
        url = (
            next(iter(resolve(request["url"], [request["url"]])), "")
            if len(request["url"]) < _MAX_URL
            else ""
        )
        headers = {name.lower(): value for name, value in request["headers"].items()}
        body = b"".join(
            base64.b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ())
        )
        # A worker's script has no kind of its own, and nor has the tab's icon.
        if kind == "Other" and not headers.get("accept", "").startswith("image/"):
            kind = "Script"
        return cls(paused["requestId"], url, request["method"], kind, headers, body)

    @property
    def is_data(self) -> bool:
        return self.kind in ("XHR", "Fetch")

    @property
    def is_needed(self) -> bool:
        """Whether the document may depend on it. Beacons, reports and streams of events are not."""
        return self.kind in _NEEDED and self.headers.get("accept") != "text/event-stream"

    @property
    def is_shown(self) -> bool:
        """Whether it is a requisite that no script waits for."""
        return self.kind in _SHOWN and self.method == "GET"

    @property
    def is_preflight(self) -> bool:
        return self.method == "OPTIONS" and "access-control-request-method" in self.headers

    @property
    def only_reads(self) -> bool:
        """A crawler must change nothing, and only of a GraphQL query does a POST itself say that."""
        return self.method in ("GET", "HEAD") or (
            self.method == "POST" and self.is_data and _is_query(self.body)
        )

    def fields(self) -> tuple[Field, ...]:
        """The headers that go along."""
        fields = tuple(
            (name.title().encode(), value.encode())
            for name, value in sorted(self.headers.items())
            if _HEADER_NAME.fullmatch(name)
            and _HEADER_VALUE.fullmatch(value)
            and not _NOT_PASSED_ON.fullmatch(name)
        )
        return fields if sum(len(name + value) for name, value in fields) <= _MAX_HEADERS else ()


def _is_too_deep(value: object, depth: int = 0) -> bool:
    """The WARC's index reads the body again, and must not run out of stack."""
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > _MAX_DEPTH or any(_is_too_deep(each, depth + 1) for each in inner)


def _is_query(body: bytes) -> bool:
    try:
        parsed = json.loads(body) if len(body) <= _MAX_BODY else None
    except ValueError, RecursionError:
        return False
    if _is_too_deep(parsed):
        return False
    operations = parsed if isinstance(parsed, list) and parsed else [parsed]
    texts = [each.get("query") if isinstance(each, dict) else None for each in operations]
    return all(
        isinstance(text, str) and _GRAPHQL_READ.match(text) and not _GRAPHQL_WRITE.search(text)
        for text in texts
    )
