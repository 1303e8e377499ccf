"""Searches a URL for any of thousands of regular expressions, trying only those that could match."""

import re
from collections.abc import Iterable, Iterator, Sequence
from re import _parser as syntax  # type: ignore[attr-defined]
from typing import Any
from urllib.parse import unquote

_FEW = 8  # up to this many, trying them all is quicker than the index
_KEY_LENGTH = 4
_LIKE_I = str.maketrans("ıİ", "ii")  # re.IGNORECASE takes these for an i, and casefold does not


class Patterns:
    """Each pattern is indexed under a few characters that all its matches hold."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._compiled = [re.compile(pattern) for pattern in patterns]
        self._by_key: dict[str, list[int]] = {}
        self._unindexed: list[int] = []
        for index, pattern in enumerate(patterns):
            keys = self._best_keys(syntax.parse(pattern)) if len(patterns) > _FEW else []
            for key in keys:
                self._by_key.setdefault(key, []).append(index)
            if not keys:
                self._unindexed.append(index)

    def matching(self, url: str) -> str | None:
        """A pattern that the URL holds a match for, with its percent-escapes or without."""
        for spelling in (url, unquote(url)) if "%" in url else (url,):
            for index in self._candidates(spelling):
                if self._compiled[index].search(spelling):
                    return self._compiled[index].pattern or "(?:)"  # even the empty pattern is an answer
        return None

    def _candidates(self, text: str) -> list[int]:
        if not self._by_key:
            return self._unindexed
        keys = self._by_key.keys() & _keys_in(text)
        return sorted({index for key in keys for index in self._by_key[key]}) + self._unindexed

    def _best_keys(self, items: Iterable[Any]) -> list[str]:
        """Keys of which each match holds at least one, shared with as few patterns as may be."""
        return min(
            self._choices(items),
            key=lambda keys: sum(1 + len(self._by_key.get(key, ())) for key in keys),
            default=[],
        )

    def _choices(self, items: Iterable[Any]) -> Iterator[list[str]]:
        literals = [""]
        for operator, value in items:
            if operator is syntax.LITERAL:
                literals[-1] += chr(value)
                continue
            literals.append("")
            if operator is syntax.SUBPATTERN:
                *_, group = value
                yield from self._choices(group)
            elif operator is syntax.BRANCH:
                _, branches = value
                if all(keys := [self._best_keys(branch) for branch in branches]):
                    yield [key for branch_keys in keys for key in branch_keys]
        for literal in reversed(literals):  # the start of a URL is the part that most URLs share
            yield from ([key] for key in reversed(_keys_in(literal)))


def _keys_in(text: str) -> list[str]:
    text = text.lower() if text.isascii() else text.translate(_LIKE_I).casefold()
    return [text[at : at + _KEY_LENGTH] for at in range(len(text) - _KEY_LENGTH + 1)]
