"""Text and lines out of a stream of bytes, a bounded slice at a time."""

import codecs
import sys
import zlib
from collections.abc import Iterator

from larbin_py.web.urls import MAX_URL_LENGTH

SLICE = 64 * 1024
MAX_LINE_LENGTH = 2 * MAX_URL_LENGTH  # room for a URL and the rest of its row

_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_SLICE = 8 * 1024


class StreamError(ValueError):
    """Nothing more can be read."""


class TextStream:
    """The text of a document that is gzipped up to twice, with "\\n" for every line end.

    Leading white space is left out and its lines are counted, since XML allows none.
    """

    def __init__(self, max_size: int = sys.maxsize) -> None:
        self.is_markup: bool | None = None  # known before any text comes out
        self.first_line = 1
        self.after_cr = False
        self._outer, self._inner = _Gunzip(max_size), _Gunzip(max_size)
        self._encoding = "utf-8"
        self._decoder: codecs.IncrementalDecoder | None = None
        self._head = b""
        self._opening = ""

    @classmethod
    def resumed(cls, after_cr: bool) -> "TextStream":
        """A stream that starts in the middle of a plain one."""
        stream = cls()
        stream.is_markup = stream._outer.is_gzip = stream._inner.is_gzip = False
        stream.after_cr = after_cr
        stream._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        return stream

    @property
    def is_plain(self) -> bool:
        """Whether it is uncompressed UTF-8 lines, which can be resumed at any line."""
        return self.is_markup is False and not self._outer.is_gzip and self._encoding == "utf-8"

    @property
    def unfinished(self) -> bool:
        """Whether it holds back input, or is in the middle of a gzip member."""
        undecoded = self._decoder.getstate()[0] if self._decoder else self._head
        return bool(self._outer.unfinished or self._inner.unfinished or self._opening or undecoded)

    def feed(self, data: bytes, final: bool = False) -> Iterator[str]:
        """Each step is bounded work and may give "". Raises StreamError."""
        for once in self._outer.feed(data):
            for twice in self._inner.feed(once):
                yield self._decode(twice, final=False)
        if final:
            yield self._decode(self._outer.close() + self._inner.close(), final=True)

    def _decode(self, data: bytes, final: bool) -> str:
        if self._decoder is None:
            data, self._head = self._head + data, b""
            if len(data) < len(codecs.BOM_LE) and not final:
                self._head = data
                return ""
            self._encoding = "utf-16" if data[:2] in (codecs.BOM_LE, codecs.BOM_BE) else "utf-8"
            self._decoder = codecs.getincrementaldecoder(self._encoding)("replace")
        if text := self._decoder.decode(data, final):
            if self.after_cr:
                text = text.removeprefix("\n")
            self.after_cr = text.endswith("\r")
            if "\r" in text:
                text = text.replace("\r\n", "\n").replace("\r", "\n")
        return self._open(text, final) if self.is_markup is None else text

    def _open(self, text: str, final: bool) -> str:
        text = self._opening + text
        opening = text.lstrip(" \t\n\ufeff")
        self.first_line += text.count("\n", 0, len(text) - len(opening))
        if len(opening) < len("<http") and "\n" not in opening and not final:
            self._opening = opening
            return ""
        self._opening = ""
        self.is_markup = opening.startswith("<") and not opening.startswith("<http")
        return opening


class _Gunzip:
    """Inflates a stream if it is gzip, and otherwise passes it on."""

    def __init__(self, max_size: int) -> None:
        self.is_gzip: bool | None = None
        self._max_size = max_size
        self._size = 0
        self._head = b""
        self._member: zlib._Decompress | None = None

    @property
    def unfinished(self) -> bool:
        return bool(self._head or self._member)

    def feed(self, data: bytes) -> Iterator[bytes]:
        if self.is_gzip is None:
            data, self._head = self._head + data, b""
            if len(data) < len(_GZIP_MAGIC):
                data, self._head = b"", data
            else:
                self.is_gzip = data.startswith(_GZIP_MAGIC)
        if not data:
            yield b""
        step = _GZIP_SLICE if self.is_gzip else SLICE
        for start in range(0, len(data), step):
            piece = data[start : start + step]
            for output in self._inflate(piece) if self.is_gzip else [piece]:
                self._size += len(output)
                if self._size > self._max_size:
                    raise StreamError(f"larger than {self._max_size >> 20} MiB")
                yield output

    def close(self) -> bytes:
        if self._member:
            raise StreamError("the gzip data is cut short")
        return self._head

    def _inflate(self, data: bytes) -> Iterator[bytes]:
        while True:
            if self._member is None:
                if not (data := data.lstrip(b"\0\r\n")):  # padding after a member
                    yield b""
                    return
                self._member = zlib.decompressobj(wbits=31)
            try:
                output = self._member.decompress(data, SLICE)
            except zlib.error as error:
                raise StreamError(f"the gzip data is corrupt ({str(error).rpartition(': ')[2]})") from None
            if self._member.eof:
                data, self._member = self._member.unused_data, None
            else:
                data = self._member.unconsumed_tail
            yield output
            if not data and len(output) < SLICE:
                return


class LineSplitter:
    """Whole lines out of slices of text. Of a line above MAX_LINE_LENGTH, one character more is kept."""

    def __init__(self) -> None:
        self.partial = ""

    def split(self, text: str, final: bool = False) -> list[str]:
        lines = text.split("\n")
        lines[0] = (self.partial + lines[0])[: MAX_LINE_LENGTH + 1]
        self.partial = "" if final and lines[-1] else lines.pop()
        return lines
