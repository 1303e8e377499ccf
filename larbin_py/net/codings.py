"""Undoes content codings a bounded piece at a time. A false label is forgiven, and damage is not."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import cast
lazy from compression import zstd

from isal import igzip_lib, isal_zlib
lazy import brotli

ACCEPT_ENCODING = b"gzip, deflate, br, zstd"
PIECE_SIZE = 256 * 1024
MAX_AT_ONCE = 2_000_000
MAX_LAYERS = 4
_GZIP_MAGIC, _ZSTD_MAGIC = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_ZSTD_FRAME = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # the second kind is skippable


_InflateError = cast(type[Exception], isal_zlib.error)  # its stub calls the class an instance


class DecodedTooBig(Exception):
    pass


class DamagedCoding(Exception):
    """The stream is cut short or corrupt."""


def decode(pieces: Iterable[bytes], content_encoding: bytes, limit: int = 0) -> Iterator[bytes]:
    """Yield what can be decoded, and then raise DamagedCoding if that is not all. Pieces may be empty.

    Raises DecodedTooBig after yielding `limit` bytes of a compressed body.
    """
    stream = plain = iter(pieces)
    for name in content_encoding.lower().split(b",")[: -MAX_LAYERS - 1 : -1]:
        if decoder := _DECODERS.get(name.strip()):
            stream = decoder(stream)
    return _limited(stream, limit) if limit and stream is not plain else stream


def is_packed(content_encoding: bytes) -> bool:
    return any(name.strip() in _DECODERS for name in content_encoding.lower().split(b","))


def decode_at_once(body: bytes, content_encoding: bytes, limit: int) -> bytes | None:
    """The usual case: no coding, or one sound gzip member of a page's size. None for any other."""
    if content_encoding != b"gzip":
        return None if content_encoding else body
    # A member ends with its unpacked size, so the room for it can be taken once, and never has to be moved.
    size = int.from_bytes(body[-4:], "little")
    if not 0 < size <= min(limit or MAX_AT_ONCE, MAX_AT_ONCE):
        return None
    inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
    try:
        plain = inflater.decompress(body, size)
    except _InflateError:
        return None
    return plain if inflater.eof and not inflater.unused_data else None


def _limited(pieces: Iterator[bytes], limit: int) -> Iterator[bytes]:
    for piece in pieces:
        if len(piece) > limit:
            yield piece[:limit]
            raise DecodedTooBig
        limit -= len(piece)
        yield piece


def _start(pieces: Iterator[bytes], data: bytes = b"") -> bytes:
    """Enough of the stream to tell its format."""
    while len(data) < 4 and (piece := next(pieces, None)) is not None:
        data += piece
    return data


def _refuse_cut_magic(data: bytes, magic: bytes) -> None:
    if 0 < len(data) < len(magic) and magic.startswith(data):
        raise DamagedCoding


def _gzip(pieces: Iterator[bytes]) -> Iterator[bytes]:
    data = _start(pieces)
    _refuse_cut_magic(data, _GZIP_MAGIC)
    if not data.startswith(_GZIP_MAGIC):  # a false label
        yield data
        yield from pieces
    while data.startswith(_GZIP_MAGIC):  # every member, and none of the junk after the last
        inflater = isal_zlib.decompressobj(31)
        yield from _inflate(inflater, data, pieces)
        data = _start(pieces, inflater.unused_data)
        _refuse_cut_magic(data, _GZIP_MAGIC)


def _deflate(pieces: Iterator[bytes]) -> Iterator[bytes]:
    data = _start(pieces)
    wrapped = len(data) > 1 and data[0] & 0x8F == 8 and int.from_bytes(data[:2]) % 31 == 0
    window = 31 if data.startswith(_GZIP_MAGIC) else 15 if wrapped else -15
    return _or_as_is(_inflate(isal_zlib.decompressobj(window), data, pieces), data, pieces)


def _inflate(inflater: isal_zlib.Decompress, first: bytes, pieces: Iterator[bytes]) -> Iterator[bytes]:
    try:
        for piece in itertools.chain((first,), pieces):
            # What may be the checksum goes in apart: a wrong one must not cost the text before it.
            for data in (piece[:-8], piece[-8:]):
                while True:
                    yield (plain := inflater.decompress(data, PIECE_SIZE))
                    data = inflater.unconsumed_tail
                    if inflater.eof or not (data or len(plain) == PIECE_SIZE):
                        break
            if inflater.eof:
                return
    except _InflateError as error:
        raise DamagedCoding from error
    raise DamagedCoding


def _brotli(pieces: Iterator[bytes]) -> Iterator[bytes]:
    def unpack(first: bytes) -> Iterator[bytes]:
        unpacker = brotli.Decompressor()
        try:
            for piece in itertools.chain((first,), pieces):
                while plain := unpacker.process(piece, output_buffer_limit=PIECE_SIZE):
                    yield plain
                    if unpacker.is_finished():
                        return
                    piece = b""
                if unpacker.is_finished():
                    return
                yield b""
        except brotli.error as error:
            raise DamagedCoding from error
        raise DamagedCoding

    data = _start(pieces)
    return _or_as_is(unpack(data), data, pieces)


def _or_as_is(decoded: Iterator[bytes], first: bytes, rest: Iterator[bytes]) -> Iterator[bytes]:
    """These formats have no magic number: markup that decodes to nothing had a false label."""
    size = 0
    try:
        for piece in decoded:
            size += len(piece)
            yield piece
    except DamagedCoding:
        if size or (first and not first.lstrip().startswith(b"<")):
            raise
        yield first
        yield from rest


def _zstd(pieces: Iterator[bytes]) -> Iterator[bytes]:
    data = _start(pieces)
    _refuse_cut_magic(data, _ZSTD_MAGIC)
    if not _ZSTD_FRAME.match(data):
        yield data
        yield from pieces
    while _ZSTD_FRAME.match(data):
        # RFC 9659 holds the window to 8 MiB.
        unpacker = zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 23})
        try:
            yield unpacker.decompress(data, PIECE_SIZE)
            while not unpacker.eof:
                if (piece := next(pieces, None) if unpacker.needs_input else b"") is None:
                    raise DamagedCoding
                yield unpacker.decompress(piece, PIECE_SIZE)
        except zstd.ZstdError as error:
            raise DamagedCoding from error
        data = _start(pieces, unpacker.unused_data)
        _refuse_cut_magic(data, _ZSTD_MAGIC)


_DECODERS: dict[bytes, Callable[[Iterator[bytes]], Iterator[bytes]]] = {
    b"gzip": _gzip,
    b"x-gzip": _gzip,
    b"deflate": _deflate,
    b"br": _brotli,
    b"zstd": _zstd,
}
