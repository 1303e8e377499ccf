"""A stored page as the crawl saw it: its head repaired, and its chunks and content codings undone."""

from collections.abc import Iterator
from pathlib import Path

from larbin_py.export.archive import Unreadable
from larbin_py.frontier.captures import Capture
from larbin_py.net.failure import Failure
from larbin_py.net.http import HttpReader, read_stored
from larbin_py.net.reply import Reply


class Content:
    """Gives the page's bytes in pieces, once."""

    def __init__(
        self, capture: Capture, stored: Iterator[bytes], limit: int, spool: Path | None = None
    ) -> None:
        """At most `limit` bytes, or all for 0. A large body waits in `spool`, or else in memory."""
        self._limit = limit
        try:
            self.reply = _reply(stored, limit, spool) if capture.length else None
        except Failure:
            raise Unreadable(f"{capture.file} holds a reply that cannot be read") from None
        self._pieces = self.reply.decoded() if self.reply else stored
        self.over_limit = bool(self.reply and self.reply.truncated == "length")  # final once all is read

    @property
    def cut(self) -> bool:
        return self.over_limit or bool(self.reply and self.reply.truncated)

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for piece in self._pieces:
            size += len(piece)
            if size > self._limit > 0:
                self.over_limit = True
                yield piece[: self._limit - size]
                return
            yield piece


def _reply(block: Iterator[bytes], limit: int, spool: Path | None) -> Reply:
    first, second = next(block, b""), next(block, b"")
    if not second:
        return read_stored(first)
    reader = HttpReader(max_body=limit, spool=spool)
    if not (reader.feed(first) or reader.feed(second) or any(map(reader.feed, block))):
        reader.feed(b"")
    assert reader.reply
    return reader.reply
