"""Rewrites what h11 refused into what a browser would have understood, for h11 to read again."""

import re

from larbin_py.net.failure import Failure

HEAD_END = re.compile(rb"\n\r?\n")
# What a body with no head at all is given.
PLAIN_HEAD = b"HTTP/1.0 200 OK\r\n\r\n"

_START = re.compile(
    rb"[\s\0\xef\xbb\xbf]*+(?:(?P<markup><)|.{0,4}?(?P<status>HTTP|ICY))", re.IGNORECASE | re.DOTALL
)
_STATUS = re.compile(rb"(?:HTTP|ICY)(?P<version>\S*)[ \t]*(?P<code>\d*)", re.IGNORECASE)
_NAME = re.compile(rb"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_FOLD = re.compile(rb"\n[ \t]+")
_BLANKS = bytes.maketrans(b"\0\r\v\f", b"    ")
_CHUNK_SIZE = re.compile(rb"\s*([0-9A-Fa-f]{1,16})[ \t]*(?:;.*)?\r?", re.DOTALL)


def find_start(received: bytes) -> int | None:
    """Where the status line starts: None if it is too early to say, -1 if the body came with no head."""
    if found := _START.match(received):
        return -1 if found["markup"] else found.start("status")
    if len(received.lstrip(b" \t\r\n\0\xef\xbb\xbf")) >= 8:
        raise Failure("badResponse", "the reply is not HTTP")
    return None


def repair_head(head: bytes) -> bytes:
    """The head, from its status line on, with nothing that h11 refuses."""
    status_line, _, rest = head.partition(b"\n")
    status = _STATUS.match(status_line)
    if not status or not 100 <= (code := int(status["code"][:4] or 200)) <= 999 or code == 101:
        raise Failure("badResponse", "the status line is not usable")
    reusable = status["version"] == b"/1.1"
    lines, lengths, transfer_codings = [], set(), []
    for line in _FOLD.sub(b" ", rest).translate(_BLANKS).split(b"\n"):
        written, colon, value = line.partition(b":")
        name, value = written.strip(), value.strip()
        if not colon or not _NAME.fullmatch(name):
            continue
        if name.lower() == b"content-length":
            lengths |= {length.strip() for length in value.split(b",")}
            reusable &= written == name and value.isdigit()
        elif name.lower() == b"transfer-encoding":
            transfer_codings += [coding.strip() for coding in value.lower().split(b",")]
            reusable &= written == name and transfer_codings == [b"chunked"]
        else:
            lines.append(name + b": " + value)
    sizes = {int(length) for length in lengths if length.isdigit() and len(length) < 20}
    if b"chunked" in transfer_codings:
        lines.append(b"Transfer-Encoding: chunked")
    elif len(sizes) > 1:
        raise Failure("badResponse", "conflicting Content-Length headers")
    elif sizes:
        lines.append(b"Content-Length: %d" % sizes.pop())
    lines += [
        b"Content-Encoding: " + coding for coding in transfer_codings if coding in (b"gzip", b"deflate")
    ]
    if not reusable:
        lines.append(b"Connection: close")
    return b"\r\n".join([b"HTTP/1.1 %d" % code, *lines, b"\r\n"])


class ChunkMender:
    """Frames chunks afresh when they came with bare line feeds, stray blanks or a bad trailer."""

    def __init__(self) -> None:
        self._line = b""
        self._left = 0

    def mend(self, data: bytes) -> bytes:
        data, self._line = self._line + data, b""
        mended, at = [], 0
        while at < len(data):
            if self._left:
                piece = data[at : at + self._left]
                mended.append(b"%x\r\n%b\r\n" % (len(piece), piece))
                self._left -= len(piece)
                at += len(piece)
                continue
            end = data.find(b"\n", at)
            if end < 0 and len(data) - at < 4096:
                self._line = data[at:]
                break
            line, at = data[at:end], end + 1
            if end >= 0 and not line.strip():
                continue
            if end < 0 or not (size := _CHUNK_SIZE.fullmatch(line)):
                return b"".join(mended) + b"?\r\n"  # beyond repair, as h11 will say
            self._left = int(size[1], 16)
            if not self._left:
                return b"".join(mended) + b"0\r\n\r\n"
        return b"".join(mended)
