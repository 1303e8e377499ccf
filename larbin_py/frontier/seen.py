"""The C extension's face: fingerprints, the seen set and the href cache. All work in batches."""

import sys
from array import array
from collections.abc import Sequence

from larbin_py._native import ffi, lib
from larbin_py.web.href_list import HrefList

KEY_SIZE = 16
type Fingerprints = array[int]

_ZERO = array("q", [0])
_scratch = ffi.new("uint32_t[]", 4096)
_bytes_unset = ffi.new_allocator(should_clear_after_alloc=False)


def fingerprints(key: bytes, texts: Sequence[str]) -> Fingerprints:
    if len(key) != KEY_SIZE:
        raise ValueError(f"a key has {KEY_SIZE} bytes")
    text, result = "\0".join(texts).encode(), _ZERO * len(texts)
    if lib.fingerprint_all(key, text, len(text), len(texts), ffi.from_buffer("int64_t[]", result)):
        raise ValueError("text to fingerprint cannot hold a NUL")
    return result


def pack(values: Fingerprints) -> bytes:
    if sys.byteorder == "big":
        values = array("q", values)
        values.byteswap()
    return values.tobytes()


def unpack(packed: bytes) -> Fingerprints:
    return array("q", pack(array("q", packed)))


def _room_for(count: int) -> object:
    return _scratch if count <= len(_scratch) else ffi.new("uint32_t[]", count)


class SeenSet:
    def __init__(self) -> None:
        if not (handle := lib.seen_new()):
            raise MemoryError
        self._set = ffi.gc(handle, lib.seen_free)

    def __len__(self) -> int:
        return int(lib.seen_count(self._set))

    @property
    def memory(self) -> int:
        return int(lib.seen_bytes(self._set))

    def add(self, values: Fingerprints) -> list[int]:
        """Add them all, and return the indexes of those that were new."""
        picked = _room_for(len(values))
        count = self._add(values, picked)
        indexes: list[int] = ffi.unpack(picked, count)
        return indexes

    def load(self, values: Fingerprints) -> None:
        self._add(values, ffi.NULL)

    def missing(self, values: Fingerprints) -> list[int]:
        """The indexes of those that are not in the set."""
        picked = _room_for(len(values))
        count = lib.seen_missing(self._set, ffi.from_buffer("int64_t[]", values), len(values), picked)
        indexes: list[int] = ffi.unpack(picked, count)
        return indexes

    def _add(self, values: Fingerprints, picked: object) -> int:
        count: int = lib.seen_add(self._set, ffi.from_buffer("int64_t[]", values), len(values), picked)
        if count < 0:
            raise MemoryError
        return count


class HrefCache:
    """Drops hrefs that were met before with the same meaning, so that they need not be resolved."""

    def __init__(self, key: bytes, bits: int = 20) -> None:
        if len(key) != KEY_SIZE or not (handle := lib.hrefs_new(key, bits)):
            raise ValueError("the key or the size is not usable")
        self._cache = ffi.gc(handle, lib.hrefs_free)

    def fresh(self, context: str, base: str, hrefs: HrefList) -> HrefList:
        """`context` must hold all else that decides what becomes of an href."""
        # The base is joined to hrefs as they are packed, so it must be spelled alike.
        page, packed = f"{context}\0{base.replace('&', '&amp;')}".encode(), hrefs.packed
        kept = _bytes_unset("char[]", len(packed))
        size = lib.hrefs_keep(self._cache, page, len(page), packed, len(packed), kept)
        return hrefs if size < 0 else HrefList(ffi.unpack(kept, size))
