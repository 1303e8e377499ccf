"""The selectors that users write: CSS with Scrapy's ::text and ::attr(name), or XPath."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import turbohtml
from turbohtml import Element, Node
from turbohtml.convert import SelectorError, css_to_xpath

from larbin_py.content.visible import text_of
from larbin_py.errors import UsageError
from larbin_py.text import printable

_FAULTS = (ValueError, TypeError, SelectorError, RecursionError, re.error)
_TOKEN = re.compile(r"""\\.|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|.""", re.DOTALL)
_PSEUDO_ELEMENT = re.compile(r"""::(?:text|attr\(\s*+["']?([^\s"'()]++)["']?\s*+\))$""", re.IGNORECASE)


class Selector:
    def __init__(self, source: str) -> None:
        """Raises UsageError if it is no selector."""
        self.source = source = source.strip()
        empty = turbohtml.parse("")
        try:
            path = source if source.startswith(("/", "(")) else _as_xpath(source)
            self._xpath = turbohtml.XPath(path) if path else None
            # A fault within a predicate shows only once something reaches it.
            for predicate in _predicates(source) if path == source else ():
                empty.xpath(f"/*{predicate}")
        except _FAULTS as error:
            raise self._refusal(error) from None
        self._matches(empty)
        # What XPath gives is only known once it has run, but these endings never give an element.
        self.gives_text = bool(path and re.search(r"/(text\(\)|@[\w:-]+|@\*.*)$", path))

    def _refusal(self, error: Exception) -> UsageError:
        return UsageError(printable(f"bad selector '{self.source[:200]}': {str(error)[:400]}"))

    def _matches(self, tree: Node) -> list[Any]:
        try:
            found = self._xpath(tree) if self._xpath else tree.select(self.source)
        except _FAULTS as error:
            raise self._refusal(error) from None
        return found if isinstance(found, list) else [str(found)]

    def elements(self, tree: Node) -> list[Element]:
        return [match for match in self._matches(tree) if isinstance(match, Element)]

    def strings(self, tree: Node) -> list[str]:
        """Text nodes and attributes as they are, and the text of elements on one line."""
        return list(map(_text, self._matches(tree)))

    def first(self, tree: Node) -> str | None:
        """The first match that is not blank, trimmed. It is "" if all are blank."""
        matches = self._matches(tree)
        return next(filter(None, (_text(match).strip() for match in matches)), "") if matches else None


selector_for = lru_cache(maxsize=256)(Selector)


def _text(match: Node | str) -> str:
    if isinstance(match, Element):
        return text_of(match)
    return match if isinstance(match, str) else match.text


def _predicates(path: str) -> Iterator[str]:
    """Of an XPath whose syntax is right."""
    starts = []
    for token in re.finditer(r""" "[^"]*" | '[^']*' | [][] """, path, re.VERBOSE):
        if token[0] == "[":
            starts.append(token.start())
        elif token[0] == "]":
            yield path[starts.pop() : token.end()]


def _as_xpath(css: str) -> str | None:
    """None for plain CSS, which runs faster as it is."""
    arms = _arms(css)
    return " | ".join(map(_arm_as_xpath, arms)) if any(map(_PSEUDO_ELEMENT.search, arms)) else None


def _arm_as_xpath(arm: str) -> str:
    if not (pseudo := _PSEUDO_ELEMENT.search(arm)):
        return css_to_xpath(arm)
    css, step = arm[: pseudo.start()], f"@*[name() = '{pseudo[1].lower()}']" if pseudo[1] else "text()"
    if not css or css.rstrip().endswith((">", "+", "~")):
        css += "*"
    # As in Scrapy, a space before the colons takes in all that lies within.
    return f"{css_to_xpath(css)}{'//' if css[-1].isspace() else '/'}{step}"


def _arms(css: str) -> list[str]:
    """Splits at the commas that are outside strings and brackets."""
    arms, depth = [""], 0
    for token in _TOKEN.findall(css):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if token == "," and not depth:
            arms.append("")
        else:
            arms[-1] += token
    return [arm.strip() for arm in arms]
