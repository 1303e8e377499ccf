"""A WARC file in the archive, read by range."""

from larbin_py.outputs.archiving.places import place_at
from larbin_py.outputs.archiving.receipts import ArchiveError, Receipt

_NEAR, _MOST_AHEAD = 64 * 1024, 2 * 1024 * 1024


class ArchivedFile:
    def __init__(self, name: str, receipt: Receipt) -> None:
        self.name, self.receipt, self.url = name, receipt, f"{receipt.archive}/{name}"
        self._start, self._held, self._ahead = 0, b"", 0

    def read(self, offset: int, length: int) -> bytes:
        """It blocks. Raises FileNotFoundError if the archive lacks the file, or else ArchiveError."""
        if (length := min(length, self.receipt.size - offset)) <= 0:
            return b""
        end = self._start + len(self._held)
        if offset < self._start or offset + length > end:
            # Each request takes a round trip, so a reader that goes on in order gets more each time.
            in_order = self._held and self._start <= offset <= end + _NEAR
            self._ahead = min(self._ahead * 2 + _NEAR, _MOST_AHEAD) if in_order else 0
            self._start, self._held = offset, self._fetch(offset, length + self._ahead)
        return self._held[offset - self._start : offset - self._start + length]

    def _fetch(self, offset: int, length: int) -> bytes:
        try:
            return place_at(self.receipt.archive, self.receipt.endpoint).read(self.name, offset, length)
        except FileNotFoundError:
            raise
        except (OSError, ArchiveError) as error:
            raise ArchiveError(f"cannot read {self.url}: {getattr(error, 'strerror', error)}") from None

    def close(self) -> None:
        self._held = b""
