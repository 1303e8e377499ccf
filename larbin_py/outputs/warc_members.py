"""Walks the gzip members of one of our WARC files, where the database cannot guide the way."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from isal import isal_zlib

_READ_SIZE = 16 * 1024
_START_SIZE = 256 * 1024  # room for a record's head and the reply's


class Member(NamedTuple):
    offset: int
    end: int
    start: bytes  # the first of its bytes, unpacked

    def fields(self) -> dict[str, str]:
        """Of the record's own head."""
        head = self.start.partition(b"\r\n\r\n")[0].decode(errors="replace")
        return dict(line.partition(": ")[::2] for line in head.split("\r\n"))


class DamagedMember(Exception):
    """The bytes are not gzip. Sound members may still follow them."""


def members(file: Path, offset: int = 0) -> Iterator[Member]:
    with file.open("rb") as stream:
        yield from members_in(lambda at, size: os.pread(stream.fileno(), size, at), offset, str(file))


def members_in(read: Callable[[int, int], bytes], offset: int, name: str) -> Iterator[Member]:
    """Each whole member from the offset on. A last one that breaks off is left out."""
    while True:
        inflater, start, end = isal_zlib.decompressobj(31), b"", offset
        while not inflater.eof:
            if not (packed := read(end, _READ_SIZE)):
                return
            end += len(packed)
            try:
                start += inflater.decompress(packed)[: _START_SIZE - len(start)]
            except isal_zlib.error:  # type: ignore[misc]  # its stub calls the class an instance
                raise DamagedMember(f"{name} is damaged at byte {offset:,}") from None
        end -= len(inflater.unused_data)
        yield Member(offset, end, start)
        offset = end
