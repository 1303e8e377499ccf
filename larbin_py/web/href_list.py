"""A page's hrefs as one block of bytes. Most are dropped as known, and never need to become strings."""

import re
from collections.abc import Iterable, Iterator
from typing import Self


class HrefList:
    __slots__ = ("_count", "packed")

    def __init__(self, packed: bytes = b"") -> None:
        self.packed = packed  # UTF-8, with a NUL after each href. As in markup, "&amp;" stands for "&".
        self._count = 0

    @classmethod
    def of(cls, hrefs: Iterable[str]) -> Self:
        text = "".join([href.replace("\0", "%00") + "\0" for href in hrefs])
        return cls(text.replace("&", "&amp;").encode())

    def __iter__(self) -> Iterator[str]:
        return iter(self.packed.decode(errors="replace").replace("&amp;", "&").split("\0")[:-1])

    def __bool__(self) -> bool:
        return bool(self.packed)

    def __len__(self) -> int:
        self._count = self._count or self.packed.count(0)
        return self._count

    def __add__(self, other: HrefList) -> HrefList:
        return HrefList(self.packed + other.packed)

    def in_parts(self, size: int) -> Iterable[HrefList]:
        """Of at most so many hrefs each."""
        if len(self) <= size:
            return (self,)
        return (HrefList(part[0]) for part in re.finditer(rb"(?:[^\0]*+\0){1,%d}" % size, self.packed))
