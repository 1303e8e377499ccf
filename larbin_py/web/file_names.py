"""File names for URLs: as the server has them, but never able to leave their folder."""

import hashlib
import os
import re
from collections.abc import Iterable
from urllib.parse import unquote, unquote_to_bytes

MAX_NAME, MAX_PATH = 255, 2048  # bytes
MAX_DEPTH = 200  # many tools walk a tree by recursion, and fail on a much deeper one
_UNSAFE = re.compile(rb"[/\x00-\x1f\x7f]")


def tree_path(url: str) -> str:
    """host/path, with the query in the name. It is always text: a name that is not UTF-8 stays encoded."""
    address, mark, query = url.partition("?")
    *folders, name = address.split("/")[2:]
    segments = [*folders, (name or "index.html") + mark + query.replace("%", "%25")]
    return decoded_path(part.replace("%", "%25") if "\ufffd" in unquote(part) else part for part in segments)


def decoded_path(segments: Iterable[str]) -> str:
    """A relative path from segments of a URL's path."""
    return safe_path(map(unquote_to_bytes, segments))


def safe_path(segments: Iterable[bytes]) -> str:
    names = [_safe_name(segment) for segment in segments]
    if len(whole := b"/".join(names)) > MAX_PATH or len(names) > MAX_DEPTH:
        start = b"/".join(names[:MAX_DEPTH])
        whole = start[: start.rindex(b"/", 0, MAX_PATH - 300)] + b"/" + _shortened(names[-1], whole, MAX_NAME)
    return os.fsdecode(whole)


def portable_name(path: str) -> str:
    """One short name that stands for the whole path, and that any file system can hold."""
    whole = os.fsencode(path)
    return _shortened(re.sub(rb"[^\w.-]", b"_", whole.rpartition(b"/")[2]), whole, 64).decode()


def with_suffix(path: str, suffix: str) -> str:
    folder, slash, name = os.fsencode(path).rpartition(b"/")
    if len(name) + len(suffix) > MAX_NAME:
        name = _shortened(name, name, MAX_NAME - len(suffix))
    return os.fsdecode(folder + slash + name) + suffix


def _safe_name(name: bytes) -> bytes:
    if name in (b"", b".", b".."):
        return b"%2E" * len(name) or b"%2F"
    name = _UNSAFE.sub(lambda found: b"%%%02X" % found[0][0], name)
    return name if len(name) <= MAX_NAME else _shortened(name, name, MAX_NAME - 15)


def _shortened(name: bytes, whole: bytes, size: int) -> bytes:
    """The start and the extension of a name, around a digest of all that it stands for."""
    extension = os.path.splitext(name)[1]
    tail = (
        b"~" + hashlib.sha256(whole).hexdigest()[:16].encode() + (extension if len(extension) <= 16 else b"")
    )
    return name[: size - len(tail)].decode(errors="ignore").encode() + tail
