"""An HTTP reply as it was received."""

from collections.abc import Generator, Iterator
from functools import lru_cache

from larbin_py.net.body import Body, Framing
from larbin_py.net.codings import MAX_AT_ONCE, DamagedCoding, DecodedTooBig, decode, decode_at_once, is_packed

_MAX_KEPT = 8_000_000  # a body that unpacks to more is unpacked again for each reader


@lru_cache(maxsize=256)
def _media_type(content_type: bytes) -> str:
    return content_type.decode("latin-1").partition(";")[0].partition(",")[0].strip().lower()


class Reply:
    __slots__ = (
        "_plain",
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
        self.chunks: Framing | None = None  # the body with its framing, if it was chunked
        self.limit = limit  # where to cut the body off; 0 is nowhere
        self.truncated = ""  # or why, in WARC's words: "length", "time", "disconnect" or "unspecified"
        self._plain: bytes | None = None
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
        """As much of the body as can be unpacked. Reading it to its end brings `truncated` up to date."""
        plain = self._plain
        if plain is None or 0 < limit < len(plain):
            plain = self._at_once(limit)
        return self._unpack(limit) if plain is None else iter((plain,))

    def check_coding(self, limit: int) -> Generator[None, None, bool]:
        """Bring `truncated` up to date, in slices. Returns whether the body unpacks to more than the limit.

        A page of usual size is kept for `decoded`.
        """
        self._plain = self._at_once(limit)
        if self._plain is not None:
            return False
        kept, size = [], 0
        try:
            for piece in self._unpack(limit):
                size += len(piece) or 10_000  # input that unpacks to nothing takes time too
                if size <= _MAX_KEPT:
                    kept.append(piece)
                if size > MAX_AT_ONCE:
                    yield  # From here on it is a large page, and those are in memory one at a time.
        except DecodedTooBig:
            return True
        if size <= _MAX_KEPT:
            self._plain = b"".join(kept)
        return False

    def _at_once(self, limit: int) -> bytes | None:
        if self.body.file or self.truncated:
            return None
        return decode_at_once(self.body.whole(), self.content_encoding, limit)

    def _unpack(self, limit: int) -> Iterator[bytes]:
        size = 0
        try:
            for piece in decode(self.body.pieces(), self.content_encoding, limit):
                size += len(piece)
                yield piece
        except DamagedCoding:
            self.truncated = self.truncated or "unspecified"
            return
        if self.truncated == "disconnect" and self.header(b"content-length") == str(size) and not self.chunks:
            self.truncated = ""  # the server gave the unpacked size as its length
        elif not self.body.size and self._ends_with_connection() and is_packed(self.content_encoding):
            self.truncated = self.truncated or "disconnect"  # even an empty page packs to some bytes

    def _ends_with_connection(self) -> bool:
        return not (b"content-length" in self.headers or self.chunks or self.status in (204, 205, 304))

    def discard(self) -> None:
        self.body.discard()
