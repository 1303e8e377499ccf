"""Bytes of any size, at flat memory."""

import os
from collections.abc import Iterator
from pathlib import Path

MEMORY_LIMIT = 256 * 1024
PIECE_SIZE = 1024 * 1024
_TAIL_SIZE = 4096
_FREED_A_STEP = 64_000_000


class Body:
    """In memory while small, then in a file in `spool`. It holds no descriptor between writes."""

    __slots__ = ("_held", "_pieces", "_spool", "file", "size")

    def __init__(self, spool: Path | None = None, file: Path | None = None) -> None:
        """Given a `file`, the body goes on from the end of it."""
        self._spool, self.file = spool, file
        self._pieces: list[bytes] = []
        self._held = 0
        self.size = file.stat().st_size if file else 0

    def append(self, data: bytes) -> None:
        self._pieces.append(data)
        self.size += len(data)
        self._held += len(data)
        if self._held > MEMORY_LIMIT and (self._spool or self.file):
            self.flush()
        elif len(self._pieces) > 1024:  # a dripping peer must not cost an object a byte
            self._pieces = [b"".join(self._pieces)]

    def flush(self) -> Path:
        """Put all of it in its file."""
        if self.file is None:
            self.file = self._new_file()
            self._pieces.append(b"")  # an empty body gets its file too
        if self._pieces:
            with open(self.file, "ab", buffering=1024) as stream:  # a set size saves asking about the file
                stream.writelines(self._pieces)
            self._pieces, self._held = [], 0
        return self.file

    def _new_file(self) -> Path:
        assert self._spool
        return self._spool / os.urandom(12).hex()

    def whole(self) -> bytes:
        if self.file:
            return self.flush().read_bytes()
        if len(self._pieces) != 1:
            self._pieces = [b"".join(self._pieces)]
        return self._pieces[0]

    def pieces(self) -> Iterator[bytes]:
        if not self.file:
            yield self.whole()
            return
        with self.flush().open("rb") as stream:
            while piece := stream.read(PIECE_SIZE):
                yield piece

    def release(self) -> Path:
        """Hand over its file, which `discard` then leaves alone."""
        file, self.file = self.flush(), None
        return file

    def shrink(self) -> Iterator[None]:
        """Call it before `discard`, as the system takes a tenth of a second to free each gigabyte."""
        if self.file and self.file.parent == self._spool:  # A file elsewhere is kept for another try.
            for size in range(self.size - self._held - _FREED_A_STEP, 0, -_FREED_A_STEP):
                os.truncate(self.file, size)
                yield

    def discard(self) -> None:
        if self.file:
            self.file.unlink(missing_ok=True)
            self.file = None


class Framing:
    """A chunked body as it came, for mending. Past `keep` bytes, only its size and its end are kept."""

    __slots__ = ("_keep", "kept", "size", "tail")

    def __init__(self, keep: float) -> None:
        self._keep = keep
        self.kept: Body | None = Body()
        self.size = 0
        self.tail = b""

    def append(self, data: bytes) -> None:
        self.size += len(data)
        if self.kept is None:
            self.tail = (self.tail + data[-_TAIL_SIZE:])[-_TAIL_SIZE:]
            return
        self.kept.append(data)
        if self.size > self._keep:
            self.tail, self.kept = self.kept.whole()[-_TAIL_SIZE:], None
