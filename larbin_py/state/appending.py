"""Adds lines to a file so that it can be tried again after a crash, and never removes a line."""

import os
from pathlib import Path
from typing import NamedTuple


class End(NamedTuple):
    offset: int
    line_end: bytes  # what must come before new lines, if the last line has no end


def end_of(path: Path) -> End:
    try:
        with path.open("rb") as stream:
            size = stream.seek(0, os.SEEK_END)
            return End(size, b"\n" if size and os.pread(stream.fileno(), 1, size - 1) != b"\n" else b"")
    except OSError:  # if it is more than a missing file, `append` will meet it too
        return End(0, b"")


def append(path: Path, offset: int, data: bytes, *, written_before: bool) -> None:
    """`offset` is where the file ended when the data was committed. It may have been rotated since."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as stream:
        size = stream.tell()
        found = os.pread(stream.fileno(), len(data) + 1, offset)
        if b"\0" in found and len(found) <= len(data):  # a power cut kept the size, and not the bytes
            size, found = stream.truncate(offset), b""
        if found.startswith(data):
            return
        if size and size >= offset and data.startswith(found):
            stream.write(data[len(found) :])
        elif not written_before:
            stream.write(data)
