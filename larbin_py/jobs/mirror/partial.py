"""Transfers that can be resumed, and are never spliced from two versions of a file."""

import json
import os
import re
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from larbin_py.net.body import Body
from larbin_py.net.reply import Reply
from larbin_py.web.dates import http_date

_CONTENT_RANGE = re.compile(r"bytes (\d{1,19})-(\d{1,19})/(\d{1,19})")
_WRITE_BACK_SIZE = 4_000_000
# A file that was modified this shortly before it was sent may change again under the same date.
_SETTLED_SECONDS = 60


class Version(NamedTuple):
    validator: str
    total: int  # 0 if the server did not say

    @classmethod
    def of(cls, reply: Reply) -> Version | None:
        """None unless the reply has a validator that RFC 9110 13.1.5 allows in If-Range."""
        size = declared_size(reply) or 0
        if etag := reply.header(b"etag"):  # a weak one rules out the date too
            return cls(etag, size) if etag.startswith('"') else None
        modified, sent = http_date(reply.header(b"last-modified")), http_date(reply.header(b"date"))
        if modified is None or sent is None or sent - modified < _SETTLED_SECONDS:
            return None
        return cls(reply.header(b"last-modified"), size)

    def is_continued_by(self, reply: Reply) -> bool:
        """Some servers ignore If-Range, so a 206 has to show that it is of this version."""
        if self.validator.startswith('"'):
            return reply.header(b"etag") == self.validator
        # Unlike ETag, Last-Modified may be left out of a 206 (RFC 9110 15.3.7).
        return b"etag" not in reply.headers and reply.header(b"last-modified") in ("", self.validator)


def declared_size(reply: Reply) -> int | None:
    return (
        int(reply.headers[b"content-length"])
        if b"content-length" in reply.headers and not reply.chunks
        else None
    )


class PartialBody(Body):
    """A body that stays on disk if its transfer is cut. It touches the disk only once it has to."""

    def __init__(self, partials: Partials, url: str, version: Version, reply: Reply) -> None:
        super().__init__(partials.spool, partials.path(url) if reply.status == 206 else None)
        self._partials, self._url, self.version = partials, url, version
        self._is_coded = bool(reply.content_encoding)
        self.resumed_at = self._written_back = self.size
        self._released = False

    def flush(self) -> Path:
        if self.file is None and not self._released:
            self.file = self._partials.begin(self._url, self.version)
        path = super().flush()
        if self.size - self._written_back > _WRITE_BACK_SIZE and hasattr(os, "posix_fadvise"):
            self._written_back = self.size
            with path.open("rb") as file:  # starts the disk writing, so that the last sync is short
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return path

    def release(self) -> Path:
        self._released = True
        if self.file:
            self.file = self.flush().rename(self._new_file())
        return super().release()

    def give_up(self) -> None:
        """Nothing of it is kept for another try."""
        self._released = True
        self._partials.forget(self._url)

    def discard(self) -> None:
        if self._released:
            return
        if self._is_coded and self.size >= self.version.total:
            self.give_up()  # its coding may be damaged, which no further bytes would mend
        elif self.size:
            self.flush()


def _key(url: str) -> str:
    return sha256(url.encode()).hexdigest()[:32]


def _note(path: Path) -> Path:
    return path.with_suffix(".json")


class Partials:
    def __init__(self, folder: Path, spool: Path) -> None:
        self._folder, self.spool = folder, spool
        folder.mkdir(exist_ok=True)
        self._present = {path.stem for path in folder.iterdir()}  # saves asking the disk about every file

    def path(self, url: str) -> Path:
        return self._folder / _key(url)

    def begin(self, url: str, version: Version) -> Path:
        (path := self.path(url)).write_bytes(b"")  # before the note, which must never describe older bytes
        _note(path).write_text(json.dumps(version))
        self._present.add(path.name)
        return path

    def _held(self, url: str) -> tuple[int, Version] | None:
        if not self._present or _key(url) not in self._present:
            return None
        path = self.path(url)
        try:
            return path.stat().st_size, Version(*json.loads(_note(path).read_text()))
        except FileNotFoundError, ValueError:
            return None

    def range_headers(self, url: str) -> list[tuple[bytes, bytes]]:
        if not (held := self._held(url)) or not held[0]:
            return []
        size, version = held
        if size >= version.total > 0:  # ask for the last byte again, which shows that it is still that file
            os.truncate(self.path(url), size := version.total - 1)
        return [(b"Range", b"bytes=%d-" % size), (b"If-Range", version.validator.encode("latin-1"))]

    def body_for(self, url: str, reply: Reply) -> PartialBody | None:
        """None for a 206 that does not continue what we hold, and for a 200 that could not be resumed."""
        if reply.status != 206:
            version = Version.of(reply)
            return version and PartialBody(self, url, version, reply)
        held, span = self._held(url), _CONTENT_RANGE.fullmatch(reply.header(b"content-range"))
        if not held or not span or int(span[1]) != held[0] or held[1].total not in (0, int(span[3])):
            return None
        if not held[1].is_continued_by(reply):
            return None
        return PartialBody(self, url, Version(held[1].validator, int(span[3])), reply)

    def forget(self, url: str) -> None:
        if self._present and (key := _key(url)) in self._present:
            self._present.remove(key)
            _note(self.path(url)).unlink(missing_ok=True)
            self.path(url).unlink(missing_ok=True)
