"""Tells a shell, which scripts fill in the browser, from a page that is whole as it was sent.

No tree is built, and any markup is read in linear time.
"""

import re
from typing import Literal

Reason = Literal["blank", "emptyRoot", "noscript", "placeholder", "noContent"]
FEW_LINKS = 25  # A page with more is seldom a shell.
MAX_SIZE, _MAX_TAGS = 4_000_000, 100_000  # A larger page is taken to be whole.
# In bytes of text. Content is what lies outside menus, links and footers, which have a bound of their own.
_NO_CONTENT, _LITTLE_CONTENT, _LARGEST_FURNITURE = 200, 1000, 5000

# <noscript> is not here: forums put the whole page in it, and then rendering has nothing to add.
_UNSEEN = (b"script", b"style", b"template", b"svg", b"title", b"textarea", b"select", b"iframe")
_FURNITURE = (b"nav", b"header", b"footer", b"aside", b"dialog", b"a", b"button", b"label")


def _text_outside(names: tuple[bytes, ...]) -> re.Pattern[bytes]:
    """Each match ends with the next run of text that is not in one of these elements."""
    element = rb"""NAME(?=[\s>])(?![^<>]*+(?<=["'\s]/)>)(?:[^<]*+<(?!/NAME[\s>]))*+[^<]*+[^>]*+"""
    elements = (element.replace(b"NAME", name) for name in names)
    comment = rb"!--(?:[^>]*+(?<!--)>++)*+[^>]*+"
    tag = rb"""(?:[^>=]*+=\s*+(?:"[^"]*+"?|'[^']*+'?)?+){0,100}+[^>]*+"""
    return re.compile(rb"(?is)(?:\s*+<(?:%b)>?)*+([^<]*+)" % b"|".join((*elements, comment, tag)))


_TEXT, _CONTENT = _text_outside(_UNSEEN), _text_outside(_UNSEEN + _FURNITURE)
_SCRIPT = re.compile(rb"""<(?i:script)(?![^<>]{0,200}?json["'])[\s>]""")
# Frameworks mount an app in these. An empty root says enough by itself, however much text is around it.
_ROOT = re.compile(rb"""id=(?<=\sid=)["']?(?:root|app|_+(?:next|nuxt))(?=["'\s>])[^<>]*+(>\s*+</)?""")
_EMPTY_VIEW = re.compile(
    rb"<(?:main|[\w-]*-(?:root|app|view)|div [^<>]{0,200}?\b(?:ng|ui)-view)(?![\w-])[^<>]*+>\s*+</"
)
_ASKS_FOR_SCRIPTS = re.compile(rb"(?i)javascript")
_REFRESH = re.compile(rb"""(?<!<noscript>)<meta http-equiv=["']?refresh["']? content=["']?0""")
_PLACEHOLDER = re.compile(rb"(?im)^(?:loading|please wait)\b.{0,30}$|\{\{[^{}]{1,80}\}\}")


def shell_reason(markup: bytes) -> Reason | None:
    """Why the page looks like a shell, if it does."""
    if not can_be_scripted(markup):
        return None
    content = _text(_CONTENT, markup, _LITTLE_CONTENT)
    has_empty_root = any(_ROOT.findall(markup))
    if len(content) >= _LITTLE_CONTENT:
        return "emptyRoot" if has_empty_root else None
    text = _text(_TEXT, markup, _LARGEST_FURNITURE)
    if not text:
        return "blank"
    if has_empty_root or _EMPTY_VIEW.search(markup):
        return "emptyRoot"
    if _ASKS_FOR_SCRIPTS.search(content) and b"<noscript" in markup:
        return "noscript"
    if _PLACEHOLDER.search(content):
        return "placeholder"
    if _REFRESH.search(markup):  # a stub for a page that has moved
        return None
    # So much text in links or in a header is a list of headlines, or an article in the wrong element.
    return "noContent" if len(content) < _NO_CONTENT and len(text) < _LARGEST_FURNITURE else None


def can_be_scripted(markup: bytes) -> bool:
    if len(markup) > MAX_SIZE or not _SCRIPT.search(markup):
        return False
    return len(markup) <= _MAX_TAGS or markup.count(b"<") <= _MAX_TAGS


def page_text(markup: bytes, enough: int) -> bytes:
    return _text(_TEXT, markup, enough)


def _text(runs: re.Pattern[bytes], markup: bytes, enough: int) -> bytes:
    """A line for each run of text, until there is enough."""
    lines = []
    for run in runs.finditer(markup):
        if line := b" ".join(run[1].split(None, enough)):
            lines.append(line)
            if (enough := enough - len(line)) <= 0:
                break
    return b"\n".join(lines)
