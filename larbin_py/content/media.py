"""What a stored Content-Type says."""

from functools import lru_cache

from larbin_py.net.body import Body
from larbin_py.net.reply import Reply
lazy from larbin_py.web.html import HTML_TYPES, looks_like_html

_TEXT_ENDINGS = ("/json", "+json", "/xml", "+xml", "javascript", "/x-ndjson", "/yaml", "/x-sh")
_UNTOLD_TYPES = ("", "application/octet-stream", "binary/octet-stream")


def is_html(media_type: str, start: bytes) -> bool:
    return media_type in HTML_TYPES if media_type else looks_like_html(start)


def is_pdf(media_type: str, start: bytes) -> bool:
    return start.startswith(b"%PDF-") if media_type in _UNTOLD_TYPES else media_type.endswith("pdf")


def is_text(media_type: str, start: bytes = b"") -> bool:
    """A body with no type is judged by its start."""
    if not media_type:
        return b"\0" not in start[:1024]
    return media_type.startswith("text/") or media_type.endswith(_TEXT_ENDINGS)


@lru_cache(maxsize=256)
def media_type_of(content_type: str) -> str:
    return Reply(0, [(b"content-type", content_type.encode("latin-1"))], b"", Body(), 0).media_type
