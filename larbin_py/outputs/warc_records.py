"""WARC 1.1 records, each packed as one gzip member."""

import itertools
import os
import re
import struct
import zlib
from collections.abc import Generator
from typing import BinaryIO

from isal import isal_zlib

from larbin_py.frontier.captures import RENDERED_TYPE
from larbin_py.net.repair import repair_head
from larbin_py.net.reply import Reply
from larbin_py.outputs.digests import digest_in_slices, digest_of
from larbin_py.outputs.posts import query_of_post
from larbin_py.outputs.result import Rendered, Result
from larbin_py.text import timestamp
from larbin_py.version import __version__
from larbin_py.web.urls import without_route

#: Fields of a rendered page's conversion or revisit record: its URL, and each that the browser asked for.
RENDERED, REQUESTED = "Larbin-Rendered", "Larbin-Requested"
#: A field of the response to a POST, so that it can be indexed without its request.
POSTED = "Larbin-Posted"
_END = b"\r\n\r\n"
_GZIP = 31
_GZIP_HEAD = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_MAX_BLOCK = 0xFFFF
_BLOCK_HEAD, _GZIP_END = struct.Struct("<?HH").pack, struct.Struct("<II").pack
_PROFILE = "http://netpreserve.org/warc/1.1/revisit/"
# The start of a header that says where the body ends.
_FRAMING = re.compile(rb"\n(?=(?:transfer-encoding|content-length):)", re.IGNORECASE)
_LINE_END = re.compile(rb"\r?\n")
_PACKED_TYPES = (
    "image/jpeg",
    "image/png",
    "image/gif",
    "image/webp",
    "image/avif",
    "video/",
    "audio/",
    "font/woff",
)


class Records:
    def __init__(self) -> None:
        # Random UUIDs but for their last 48 bits, which count.
        random = os.urandom(9).hex()
        self._id_start = f"<urn:uuid:{random[:8]}-{random[8:12]}-4{random[12:15]}-a{random[15:]}-"
        self._serial = itertools.count(1)

    def new_id(self) -> str:
        return f"{self._id_start}{next(self._serial):012x}>"

    def info(self, file_name: str, now: float, fields: dict[str, str]) -> bytes:
        fields = {"software": f"larbin-py/{__version__}", "format": "WARC File Format 1.1"} | fields
        block = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value).encode()
        head = (
            f"WARC/1.1\r\nWARC-Type: warcinfo\r\nWARC-Record-ID: {self.new_id()}\r\n"
            f"WARC-Date: {timestamp(now)}\r\n"
            f"WARC-Filename: {file_name}\r\nWARC-Block-Digest: {digest_of(block)}\r\n"
            f"Content-Type: application/warc-fields\r\nContent-Length: {len(block)}\r\n\r\n"
        )
        return isal_zlib.compress(head.encode() + block + _END, 1, _GZIP)

    def request(self, result: Result, date: str, reply_id: str) -> bytes:
        block = result.request
        head = (
            f"WARC/1.1\r\nWARC-Type: request\r\nWARC-Record-ID: {self.new_id()}\r\nWARC-Date: {date}\r\n"
            f"WARC-Target-URI: {without_route(result.entry.target)}\r\nWARC-Concurrent-To: {reply_id}\r\n"
            f"WARC-Block-Digest: {digest_of(block)}\r\n"
            f"Content-Type: application/http; msgtype=request\r\nContent-Length: {len(block)}\r\n\r\n"
        )
        return _stored(head.encode() + block + _END)

    def response(self, result: Result, reply: Reply, date: str, id: str) -> bytes:
        """A response record, or a revisit record if the body is stored already."""
        if result.same_as:
            reply_head, body = b"" if has_empty_block(result, reply) else stored_head(reply), b""
        else:
            reply_head, body = stored_head(reply), reply.body.whole()
        head = _head(result, reply, date, id, digest_of(reply_head, body), len(reply_head) + len(body))
        record = b"".join((head, reply_head, body, _END))
        return _stored(record) if _is_packed(reply) else isal_zlib.compress(record, 1, _GZIP)

    def conversion(self, url: str, rendered: Rendered, date: str, reply_id: str) -> bytes:
        """Of a page's records, only this one has a route in its target, since no server is sent that."""
        head = (
            f"WARC/1.1\r\nWARC-Type: conversion\r\nWARC-Record-ID: {self.new_id()}\r\nWARC-Date: {date}\r\n"
            f"WARC-Target-URI: {url}\r\nWARC-Refers-To: {reply_id}\r\n"
            f"WARC-Payload-Digest: {rendered.digest}\r\nWARC-Block-Digest: {rendered.digest}\r\n"
            f"Content-Type: {RENDERED_TYPE}\r\nContent-Length: {len(rendered.html)}\r\n"
            f"{_rendering(url, rendered)}\r\n"
        )
        return isal_zlib.compress(head.encode() + rendered.html + _END, 1, _GZIP)

    def write_response(
        self, file: BinaryIO, result: Result, reply: Reply, date: str, id: str
    ) -> Generator[None]:
        """The same for a body of any size."""
        body, reply_head = reply.body, stored_head(reply)
        digest = yield from digest_in_slices(body.pieces(), reply_head)
        packer = (
            zlib.compressobj(0, wbits=_GZIP) if _is_packed(reply) else isal_zlib.compressobj(1, wbits=_GZIP)
        )
        head = _head(result, reply, date, id, digest, len(reply_head) + body.size)
        for count, piece in enumerate(itertools.chain((head, reply_head), body.pieces(), (_END,))):
            file.write(packer.compress(piece))
            if count % 16 == 15:  # as it goes, so that no checkpoint has gigabytes to sync
                file.flush()
                os.fsync(file.fileno())
            yield
        file.write(packer.flush())


def has_empty_block(result: Result, reply: Reply) -> bool:
    """Replay tools serve the head that a revisit holds, so a 304 would hide the page that it confirms."""
    return reply.status == 304 and result.same_as is not None


def stored_head(reply: Reply) -> bytes:
    """A head with which every reader finds the body that we found, which is stored without chunk framing."""
    head, size = reply.head, b"%d" % reply.body.size
    if reply.repaired:
        head = repair_head(head)
    elif head.count(b"\n") != head.count(b"\r\n"):
        head = _LINE_END.sub(b"\r\n", head)
    if b"transfer-encoding" in reply.headers or reply.headers.get(b"content-length", size) != size:
        # These are the names that Common Crawl gives the server's own headers.
        head = _FRAMING.sub(b"\nX-Crawler-", head)[:-2] + b"Content-Length: %b\r\n\r\n" % size
    return head


def _stored(record: bytes) -> bytes:
    """A gzip member with no compression (RFC 1951, 3.2.4), in a fraction of the time that zlib takes."""
    parts: list[bytes | memoryview] = [_GZIP_HEAD]
    rest: bytes | memoryview = record
    while len(rest) > _MAX_BLOCK:
        rest = memoryview(rest)
        parts += _BLOCK_HEAD(False, _MAX_BLOCK, 0), rest[:_MAX_BLOCK]
        rest = rest[_MAX_BLOCK:]
    end = _GZIP_END(isal_zlib.crc32(record), len(record))
    return b"".join((*parts, _BLOCK_HEAD(True, len(rest), len(rest) ^ 0xFFFF), rest, end))


def _rendering(url: str, rendered: Rendered) -> str:
    requested = "".join(f"{REQUESTED}: {each}\r\n" for each in dict.fromkeys(rendered.requested))
    return f"{RENDERED}: {url}\r\n{requested}"


def _is_packed(reply: Reply) -> bool:
    return b"content-encoding" in reply.headers or reply.media_type.startswith(_PACKED_TYPES)


def _head(result: Result, reply: Reply, date: str, id: str, block_digest: str, length: int) -> bytes:
    kind, more = "response", f"WARC-IP-Address: {result.address}\r\n" if result.address else ""
    if original := result.same_as:
        kind = "revisit"
        profile = "server-not-modified" if reply.status == 304 else "identical-payload-digest"
        more += (
            f"WARC-Profile: {_PROFILE}{profile}\r\n"
            f"WARC-Refers-To-Target-URI: {without_route(original.url)}\r\n"
            f"WARC-Refers-To-Date: {timestamp(original.time)}\r\n"
        )
    if truncated := ("length" if length else "") if original else reply.truncated:
        more += f"WARC-Truncated: {truncated}\r\n"  # WARC counts a body that is left out as one cut off
    if length:
        more += "Content-Type: application/http; msgtype=response\r\n"
    if result.request.startswith(b"POST "):
        more += f"{POSTED}: {query_of_post(result.request)}\r\n"
    if result.unverified:
        more += "Larbin-TLS-Verified: no\r\n"
    rendering = _rendering(result.entry.target, result.rendered) if original and result.rendered else ""
    return (
        f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: {id}\r\nWARC-Date: {date}\r\n"
        f"WARC-Target-URI: {without_route(result.entry.target)}\r\n{more}"
        f"WARC-Payload-Digest: {result.digest}\r\nWARC-Block-Digest: {block_digest}\r\n"
        f"Content-Length: {length}\r\n{rendering}\r\n"
    ).encode()
