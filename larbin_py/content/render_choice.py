"""Which pages `render auto` renders: the shells, and then what each site has shown to be worth it."""

import re
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import NamedTuple

from larbin_py.content.shells import MAX_SIZE, SCRIPT, TEXT, shell_reason

SCRIPTED_SITE = "scriptedSite"  # the reason for a page that is no shell itself
_MAX_SITES, _MAX_LOOKS = 10_000, 16
_PATIENCE, _RETRY_EVERY = 5, 20
_SCRIPT_SOURCE = re.compile(rb"""<script\s[^<>]{0,300}?src=["']?([^"'\s<>?]*+)""")
_HREF = re.compile(rb"""\shref=["']?([^"'\s<>]*+)""")


class Choice(NamedTuple):
    site: str
    reason: str
    look: int  # pages that look alike share it


@dataclass(slots=True)
class _Look:
    in_vain: int = 0
    passed_over: int = 0
    has_gained: bool = False


@dataclass(slots=True)
class _Site:
    looks: dict[int, _Look] = field(default_factory=dict)
    has_gained: bool = False


class RenderChoice:
    def __init__(self) -> None:
        self._sites: OrderedDict[str, _Site] = OrderedDict()

    def choose(self, site: str, markup: bytes) -> Choice | None:
        """None if the page is to be taken as it was sent."""
        known = self._sites.get(site)
        reason: str | None = shell_reason(markup)
        if not reason and known and known.has_gained and SCRIPT.search(markup, 0, MAX_SIZE):
            reason = SCRIPTED_SITE
        if not reason:
            return None
        choice = Choice(site, reason, hash((reason, *_SCRIPT_SOURCE.findall(markup, 0, MAX_SIZE))))
        look = self._look(choice)
        if reason == "blank" or look.has_gained or look.in_vain < _PATIENCE:
            return choice
        look.passed_over += 1
        return None if look.passed_over % _RETRY_EVERY else choice

    def learn(self, choice: Choice, sent: bytes, rendered: bytes) -> None:
        """Only for a page that was rendered to its end: a failure says nothing about its site."""
        look = self._look(choice)
        if look.has_gained:
            return
        if _words_and_links(rendered) - _words_and_links(sent):
            look.has_gained = self._sites[choice.site].has_gained = True
        else:
            look.in_vain += 1

    def _look(self, choice: Choice) -> _Look:
        looks = self._sites.setdefault(choice.site, _Site()).looks
        self._sites.move_to_end(choice.site)
        if len(self._sites) > _MAX_SITES:
            self._sites.popitem(last=False)
        look = looks[choice.look] = looks.pop(choice.look, _Look())
        if len(looks) > _MAX_LOOKS:
            del looks[next(iter(looks))]
        return look


def _words_and_links(markup: bytes) -> set[bytes]:
    return {*b" ".join(TEXT.findall(markup, 0, MAX_SIZE)).split(), *_HREF.findall(markup, 0, MAX_SIZE)}
