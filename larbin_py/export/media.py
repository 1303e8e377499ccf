"""What a stored Content-Type says."""

from functools import lru_cache

from larbin_py.net.body import Body
from larbin_py.net.reply import Reply

_TEXT_ENDINGS = ("/json", "+json", "/xml", "+xml", "javascript", "/x-ndjson", "/yaml", "/x-sh")


def is_text(media_type: str, start: bytes = b"") -> bool:
    """A body with no type is judged by its start."""
    if not media_type:
        return b"\0" not in start[:1024]
    return media_type.startswith("text/") or media_type.endswith(_TEXT_ENDINGS)


@lru_cache(maxsize=256)
def media_type_of(content_type: str) -> str:
    return Reply(0, [(b"content-type", content_type.encode("latin-1"))], b"", Body(), 0).media_type
