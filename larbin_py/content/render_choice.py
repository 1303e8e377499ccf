"""Which pages `render auto` renders: the shells, and then what each site has shown to be worth it."""

import html
import re
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import NamedTuple

from larbin_py.content.shells import can_be_scripted, page_text, shell_reason
from larbin_py.web.html import decode_as, text_encoding

SCRIPTED_SITE = "scriptedSite"  # the reason for a page that is no shell itself
_MAX_SITES, _MAX_LOOKS, _MAX_ADDITIONS = 10_000, 16, 100_000
_MAX_TEXT, _MAX_LINKS = 50_000, 2000  # of a page, to compare
_PATIENCE, _RETRY_EVERY = 5, 20
# Pages look alike if they load the same scripts and leave the same blocks empty.
_LOOK = re.compile(
    rb"""<script\s[^<>]{0,300}?src=["']?([^"'\s<>?]*+)"""
    rb"""|<(?:div|section)\s(?>[^<>]{0,200}?\bid=)["']?+([a-zA-Z_-]*+)[^<>]*+>\s*+</"""
)
_HREF = re.compile(rb"""<[aA]\s[^<>]{0,300}?(?i:href)=["']?([^"'\s<>]*+)""")


class Choice(NamedTuple):
    site: str
    reason: str
    look: int  # pages that look alike share it


@dataclass(slots=True)
class _Look:
    gains: int = 0
    in_vain: int = 0
    passed_over: int = 0


@dataclass(slots=True)
class _Site:
    looks: dict[int, _Look] = field(default_factory=dict)
    has_gained: bool = False


class RenderChoice:
    def __init__(self) -> None:
        self._sites: OrderedDict[str, _Site] = OrderedDict()
        self._additions: set[int] = set()

    def choose(self, site: str, markup: bytes) -> Choice | None:
        """None if the page is to be taken as it was sent."""
        known = self._sites.get(site)
        reason: str | None = shell_reason(markup)
        if not reason and known and known.has_gained and can_be_scripted(markup):
            reason = SCRIPTED_SITE
        if not reason:
            return None
        choice = Choice(site, reason, hash((reason, frozenset(_LOOK.findall(markup)))))
        look = self._look(choice)
        if _is_proven(choice, look) or look.in_vain < _PATIENCE:
            return choice
        look.passed_over += 1
        return None if look.passed_over % _RETRY_EVERY else choice

    def learn(self, choice: Choice, sent: bytes, rendered: bytes, content_type: str = "") -> None:
        """Only for a page that was rendered to its end: a failure says nothing. `rendered` is in UTF-8."""
        look, site = self._look(choice), self._sites[choice.site]
        if site.has_gained and _is_proven(choice, look):
            return
        before = _words_and_links(sent, text_encoding(sent, content_type))
        # What scripts add to every page, such as a cookie notice, is a gain only the first time.
        added = {
            hash((choice.site, choice.look, one)) for one in _words_and_links(rendered, "utf-8") - before
        }
        if added <= self._additions:
            look.in_vain += 1
            return
        if len(self._additions) > _MAX_ADDITIONS:
            self._additions.clear()
        self._additions |= added
        look.gains, look.in_vain, site.has_gained = look.gains + 1, 0, True

    def _look(self, choice: Choice) -> _Look:
        looks = self._sites.setdefault(choice.site, _Site()).looks
        self._sites.move_to_end(choice.site)
        if len(self._sites) > _MAX_SITES:
            self._sites.popitem(last=False)
        look = looks[choice.look] = looks.pop(choice.look, _Look())
        if len(looks) > _MAX_LOOKS:
            del looks[next(iter(looks))]
        return look


def _is_proven(choice: Choice, look: _Look) -> bool:
    """Such pages are rendered from here on. The less a page has of its own, the less proof it takes."""
    return look.gains >= {"blank": 0, SCRIPTED_SITE: 3, "noContent": 2}.get(choice.reason, 1)


def _words_and_links(markup: bytes, encoding: str) -> set[str]:
    parts = [page_text(markup, _MAX_TEXT)[:_MAX_TEXT], *_HREF.findall(markup)[:_MAX_LINKS]]
    return set(html.unescape(decode_as(b" ".join(parts), encoding)).split())
