"""The framing of chat packets, and their compressed batches."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import brotli

from larbin_py.rooms.terms import Garbage

HEARTBEAT, HEARTBEAT_REPLY, MESSAGE, AUTH, AUTH_REPLY = 2, 3, 5, 7, 8
BATCH = -1  # not the service's: marks where a batch was unpacked, so that a reader can take a break
VERSIONS = {"zlib": 2, "brotli": 3}
MAX_SIZE = 4 * 1024 * 1024  # of a packet, and of a batch once unpacked; 40 times the largest known
_MAX_DEPTH = 2
_HEADER = struct.Struct(">IHHII")

Packet = tuple[int, bytes]  # operation and body


class _Header(NamedTuple):
    size: int  # of the whole packet
    header_size: int
    version: int
    operation: int
    sequence: int


def encode(operation: int, body: bytes = b"") -> bytes:
    return _HEADER.pack(_HEADER.size + len(body), _HEADER.size, 1, operation, 1) + body


def unpack(data: bytes, depth: int = 0) -> Iterator[Packet]:
    """The packets of a WebSocket message or a batch. Raises Garbage after those that are sound."""
    start, operation = 0, 0
    while start < len(data):
        try:
            if not (header := _whole_packet(data, start)):
                raise Garbage("a packet is cut short")
        except Garbage:
            if operation == HEARTBEAT_REPLY:  # the service echoes bytes after it that it does not count
                return
            raise
        operation, body = header.operation, data[start + header.header_size : start + header.size]
        start += header.size
        if operation != MESSAGE or header.version < 2:
            yield operation, body
        elif depth == _MAX_DEPTH:
            raise Garbage("batches are nested too deeply")
        else:
            yield BATCH, b""
            yield from unpack(_expand(body, header.version), depth + 1)


class Splitter:
    """Finds the packets in a TCP stream, which splits and merges them freely."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def unpack(self, data: bytes) -> Iterator[Packet]:
        buffer = self._buffer
        buffer += data
        while header := _whole_packet(buffer, 0):
            packet = bytes(buffer[: header.size])
            del buffer[: header.size]
            yield from unpack(packet)


def _whole_packet(data: bytes | bytearray, start: int) -> _Header | None:
    """Its header, if all of the packet is there."""
    if len(data) - start < _HEADER.size:
        return None
    header = _Header._make(_HEADER.unpack_from(data, start))
    if not _HEADER.size <= header.header_size <= header.size <= MAX_SIZE:
        raise Garbage(f"a packet claims {header.size} bytes with a header of {header.header_size}")
    return header if start + header.size <= len(data) else None


def _expand(body: bytes, version: int) -> bytes:
    """Unlike a page, a damaged batch is not worth a guess, so net.codings will not do."""
    try:
        if version == VERSIONS["zlib"]:
            inflater = zlib.decompressobj()
            plain, whole = inflater.decompress(body, MAX_SIZE + 1), inflater.eof
        elif version == VERSIONS["brotli"]:
            unpacker = brotli.Decompressor()
            plain, whole = unpacker.process(body, output_buffer_limit=MAX_SIZE + 1), unpacker.is_finished()
        else:
            raise Garbage(f"a packet has the unknown version {version}")
    except zlib.error, brotli.error:
        plain, whole = b"", False
    if len(plain) > MAX_SIZE:
        raise Garbage(f"a batch unpacks to over {MAX_SIZE} bytes")
    if not whole:
        raise Garbage(f"a {'zlib' if version == VERSIONS['zlib'] else 'brotli'} batch is damaged")
    return plain
