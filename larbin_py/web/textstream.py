"""Text and lines out of a stream of bytes, a bounded slice at a time."""

import codecs
import sys
import zlib
from collections.abc import Iterator

lazy import chardet

from larbin_py.web.urls import MAX_URL_LENGTH

SLICE = 64 * 1024
MAX_LINE_LENGTH = 2 * MAX_URL_LENGTH  # room for a URL and the rest of its row

_ASCII = bytes(range(128))
_HEAD_SIZE = 256
_SAMPLE_SIZE = 8 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_SLICE = 8 * 1024


class StreamError(ValueError):
    """Nothing more can be read."""


def encoding_of(sample: bytes, may_guess: bool) -> str:
    """The codec for a document that starts so: by its BOM or XML declaration, or else by its letters."""
    # One stray byte makes chardet rule out UTF-8, which would garble every other line.
    text = sample.decode(errors="replace")
    if 0 < 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore")) and "\0" not in text:
        return "utf-8"
    # Among all code pages, a few letters fit a forgotten one as well as any. XML may declare any.
    is_open = not may_guess or sample.lstrip().startswith(b"<?xml")
    era = chardet.EncodingEra.ALL if is_open else chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(sample, encoding_era=era, prefer_superset=True, compat_names=False)
    encoding = found["encoding"] or "utf-8"
    is_declared = found["mime_type"] == "text/xml" or encoding.startswith(("utf-8", "utf-16", "utf-32"))
    return encoding if is_declared or may_guess else "utf-8"


class Unpacker:
    """The bytes of a document that is gzipped up to twice, or not at all."""

    def __init__(self, max_size: int = sys.maxsize) -> None:
        self._outer, self._inner = _Gunzip(max_size), _Gunzip(max_size)

    @property
    def is_gzip(self) -> bool:
        return bool(self._outer.is_gzip)

    @property
    def unfinished(self) -> bool:
        """Whether it holds back input, or is in the middle of a gzip member."""
        return self._outer.unfinished or self._inner.unfinished

    def feed(self, data: bytes, final: bool = False) -> Iterator[bytes]:
        """Each step is bounded work and may give b"". Raises StreamError."""
        for once in self._outer.feed(data):
            yield from self._inner.feed(once)
        if final:
            yield self._outer.close() + self._inner.close()


class TextStream:
    """The text of a document, with "\\n" for every line end.

    Leading white space is left out and its lines are counted, since XML allows none.
    """

    def __init__(self, may_guess: bool = True) -> None:
        self._may_guess = may_guess  # the code page of text that declares none
        self.is_markup: bool | None = None  # known before any text comes out
        self.first_line = 1
        self.after_cr = False
        # ASCII reads the same in any encoding, so the choice is put off until a byte depends on it.
        self.encoding = ""
        self._decoder: codecs.IncrementalDecoder | None = None
        self._head = b""  # the ASCII at the start, which may declare the encoding
        self._sample = b""
        self._opening = ""

    @classmethod
    def resumed(cls, after_cr: bool, encoding: str) -> TextStream:
        """A stream that starts in the middle of a resumable one."""
        stream = cls()
        stream.is_markup, stream.after_cr, stream._head = False, after_cr, b"\n"
        if encoding:
            stream._use(encoding)
        return stream

    @property
    def is_resumable(self) -> bool:
        """Whether it is lines that a new decoder can take up at any line."""
        return self.is_markup is False and not self.encoding.startswith(("utf-16", "utf-32"))

    @property
    def unfinished(self) -> bool:
        """Whether it holds back input."""
        return bool(self._opening or (self._decoder.getstate()[0] if self._decoder else self._sample))

    def decode(self, data: bytes, *, final: bool = False, flush: bool = False) -> str:
        """With `flush`, whole lines are not held back for a larger sample."""
        text = self._decoder.decode(data, final) if self._decoder else self._decode_first(data, final, flush)
        if text:
            if self.after_cr:
                text = text.removeprefix("\n")
            self.after_cr = text.endswith("\r")
            if "\r" in text:
                text = text.replace("\r\n", "\n").replace("\r", "\n")
        return self._open(text, final) if self.is_markup is None else text

    def _decode_first(self, data: bytes, final: bool, flush: bool) -> str:
        data = self._sample + data
        if not self._head and (b"\0" in data[:2] or len(data) < 2) and not (final and len(data) < 2):
            plain = 0  # UTF-16 writes ASCII with NULs between
        else:
            plain = len(data) if data.isascii() else len(data) - len(data.lstrip(_ASCII))
        text, self._sample = data[:plain].decode(), data[plain:]
        self._head += data[: min(plain, _HEAD_SIZE - len(self._head))]
        sample = self._sample[:_SAMPLE_SIZE]
        has_line = b"\n" in sample or b"\r" in sample
        if len(sample) == _SAMPLE_SIZE or (final and sample) or (flush and has_line):
            text += self._use(encoding_of(self._head + sample, self._may_guess)).decode(self._sample, final)
        return text

    def _use(self, encoding: str) -> codecs.IncrementalDecoder:
        self.encoding, self._decoder = encoding, codecs.getincrementaldecoder(encoding)("replace")
        return self._decoder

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
