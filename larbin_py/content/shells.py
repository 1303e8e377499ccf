"""Tells a shell, which scripts fill in the browser, from a page that is whole as it was sent.

No tree is built. Every pattern moves forward only, so any markup is read in linear time.
"""

import re
from typing import Literal

Reason = Literal["blank", "noscript", "emptyRoot", "noContent"]
FEW_LINKS = 25
MAX_SIZE = 1_000_000
# In bytes of text outside links and menus. A page with more has content of its own.
_NO_CONTENT, _LITTLE_CONTENT = 200, 1000

_UNSEEN = b"script style noscript template svg title textarea select iframe".split()
_FURNITURE = b"nav header footer aside dialog a button label".split()


def _text_outside(names: list[bytes]) -> re.Pattern[bytes]:
    """Each match ends with the next run of text that is not in one of these elements."""
    elements = (rb"%b(?=[\s>])(?:[^<]*+<(?!/%b[\s>]))*+[^<]*+<?[^>]*+" % (name, name) for name in names)
    comment = rb"!--(?:[^-]*+-(?!->))*+[^>]*+"
    tag = rb"""(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?+)*+"""
    return re.compile(rb"(?:\s*+<(?:%b)>?)*+([^<]*+)" % b"|".join((*elements, comment, tag)), re.IGNORECASE)


TEXT, _CONTENT = _text_outside(_UNSEEN), _text_outside(_UNSEEN + _FURNITURE)
SCRIPT = re.compile(rb"<(?i:script)(?![^<>]{0,200}?json[\"'])[\s>]")
_ASKS_FOR_SCRIPTS = re.compile(
    rb"<noscript[^<>]*+>(?:[^<]{0,300}+<[^<>]*+>){0,4}?[^<]{0,300}?(?i:javascript)"
)
_EMPTY_ROOT = re.compile(
    rb"""<(?:main|app-root|router-view|[\w-]++\s[^<>]{0,200}?\bid=["']?(?:root|app|__next|__nuxt)["'\s>])"""
    rb"[^<>]*+>?\s*+</"
)


def shell_reason(markup: bytes, links: int = 0) -> Reason | None:
    """Why the page looks like a shell, if it does.

    Given the number of its links, it passes over a page that has many, unread. That misses a shell with a
    large menu, but leaves next to no cost on ordinary pages.
    """
    if links > FEW_LINKS or not SCRIPT.search(markup, 0, MAX_SIZE):
        return None
    markup = markup[:MAX_SIZE]
    content = _size(_CONTENT, markup)
    if content >= _LITTLE_CONTENT:
        return None
    if not content and not _size(TEXT, markup):
        return "blank"
    if _EMPTY_ROOT.search(markup):
        return "emptyRoot"
    if _ASKS_FOR_SCRIPTS.search(markup):
        return "noscript"
    return "noContent" if content < _NO_CONTENT else None


def _size(runs: re.Pattern[bytes], markup: bytes) -> int:
    """Counting stops once there is enough."""
    size = 0
    for run in runs.finditer(markup):
        size += len(b" ".join(run[1].split()))
        if size >= _LITTLE_CONTENT:
            break
    return size
