"""An HTTP reply as it was received."""

from collections.abc import Iterator
from functools import lru_cache

from larbin_py.net.body import Body
from larbin_py.net.codings import decode, decode_at_once


@lru_cache(maxsize=256)
def _media_type(content_type: bytes) -> str:
    return content_type.decode("latin-1").partition(";")[0].partition(",")[0].strip().lower()


class Reply:
    __slots__ = (
        "body",
        "chunks",
        "fields",
        "head",
        "headers",
        "limit",
        "media_type",
        "repaired",
        "status",
        "truncated",
    )

    def __init__(
        self, status: int, fields: list[tuple[bytes, bytes]], head: bytes, body: Body, limit: int
    ) -> None:
        self.status = status
        self.fields = fields
        self.headers = {name.lower(): value for name, value in fields}  # the last of each name
        self.media_type = _media_type(self.headers.get(b"content-type", b"")[:200])
        self.head = head  # byte for byte
        self.body = body  # with no chunk framing, but still in its content coding
        self.chunks: Body | None = None  # the body with its framing, if it was chunked
        self.limit = limit  # where to cut the body off; 0 is nowhere
        self.truncated = ""  # or why, in WARC's words: "length", "time" or "disconnect"
        self.repaired = False

    def every(self, name: bytes) -> list[bytes]:
        """All values of a header, by its name in lower case."""
        if name not in self.headers:
            return []
        if len(self.headers) == len(self.fields):
            return [self.headers[name]]
        return [value for written, value in self.fields if written.lower() == name]

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode("latin-1")

    @property
    def content_encoding(self) -> bytes:
        return b",".join(self.every(b"content-encoding"))

    def decoded(self, limit: int = 0) -> Iterator[bytes]:
        coding = self.content_encoding
        if not self.body.file and (plain := decode_at_once(self.body.whole(), coding, limit)) is not None:
            return iter((plain,))
        return decode(self.body.pieces(), coding, limit)

    def discard(self) -> None:
        self.body.discard()
        if self.chunks:
            self.chunks.discard()
