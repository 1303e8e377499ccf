"""Larbin's grammar: one stream of words, in which lines only serve to place errors."""

import re
from collections import deque

from larbin_py.errors import UsageError

_PIECE = re.compile(r'(?P<newline>\r\n?|\n)|#[^\r\n]*|"(?P<quoted>[^"]*)(?P<closed>"?)|(?P<word>[^\s#]+)')


class Tokens:
    def __init__(self, text: str, source: str, *, numbered: bool = True) -> None:
        self._source = source
        self._numbered = numbered
        self._rest: deque[tuple[str, int]] = deque()
        self.line = 1
        for piece in _PIECE.finditer(text):
            if piece["word"]:
                self._rest.append((piece["word"], self.line))
            elif piece["quoted"] is not None:
                if not piece["closed"]:
                    raise UsageError(f"{self.place()}: this quote is never closed")
                self._rest.append((piece["quoted"], self.line))
            self.line += bool(piece["newline"]) + (piece["quoted"] or "").count("\n")

    def __bool__(self) -> bool:
        return bool(self._rest)

    def place(self, line: int | None = None) -> str:
        return f"{self._source}:{line or self.line}" if self._numbered else self._source

    def peek(self) -> str:
        return self._rest[0][0] if self._rest else ""

    def take(self) -> str:
        if not self._rest:
            raise ValueError("a value is missing")
        word, self.line = self._rest.popleft()
        if "\ufffd" in word or "\0" in word:
            raise ValueError("this is not UTF-8 text")
        return word

    def take_key(self) -> str:
        """The next word, allowing for `key = value`, `key=value` and `key: value`."""
        key, *value = re.split("[=:]", self.take(), maxsplit=1)
        if value and value[0]:
            self._rest.appendleft((value[0], self.line))
        elif not value and self.peek() in ("=", ":"):
            self.take()
        return key
