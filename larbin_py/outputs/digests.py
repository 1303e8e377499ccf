"""SHA-1 digests as web archives write them."""

from collections.abc import Generator, Iterable
from hashlib import sha1

_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".ljust(256)


def _mask(bits: int, every: int) -> int:
    return sum(((1 << bits) - 1) << at for at in range(0, 256, every))


_LOW_80, _LOW_40, _LOW_20, _LOW_10, _LOW_5 = (_mask(5 << step, 16 << step) for step in (4, 3, 2, 1, 0))


def label(digest: bytes) -> str:
    """Base32, several times faster than the standard library's: every 5 bits are spread out to a byte."""
    n = int.from_bytes(digest)
    n = (n >> 80 & _LOW_80) << 128 | n & _LOW_80
    n = (n >> 40 & _LOW_40) << 64 | n & _LOW_40
    n = (n >> 20 & _LOW_20) << 32 | n & _LOW_20
    n = (n >> 10 & _LOW_10) << 16 | n & _LOW_10
    n = (n >> 5 & _LOW_5) << 8 | n & _LOW_5
    return "sha1:" + n.to_bytes(32).translate(_ALPHABET).decode()


def digest_of(data: bytes, more: bytes = b"") -> str:
    hasher = sha1(data)
    if more:
        hasher.update(more)
    return label(hasher.digest())


def digest_in_slices(pieces: Iterable[bytes], start: bytes = b"") -> Generator[None, None, str]:
    hasher = sha1(start)
    for piece in pieces:
        hasher.update(piece)
        yield
    return label(hasher.digest())
