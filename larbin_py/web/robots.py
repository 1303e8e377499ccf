"""robots.txt by RFC 9309, and the nofollow of robots meta tags and headers.

protego says whether a pattern matches a URL. It is shown one rule at a time, and only rules that might
match, because it departs from the RFC in choosing groups and in ranking rules, and because it parses and
scans a large file too slowly for one turn of the loop.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from protego import Protego

from larbin_py.web.urls import target_of

MAX_ROBOTS_SIZE = 500 * 1024
# What rule_for gives when a URL is refused because judging it would hold up the loop.
TOO_MANY_WILDCARDS = "(more wildcard rules than can be checked against this URL)"

# The work allowed for one check, in characters: searched for a rule's literal text; handed to protego.
_MAX_SEARCHED = 8_000_000
_COST_OF_A_STEP = 100  # a step in Python takes as long as searching this many
_MAX_MATCHED = 30_000
_NEEDLE_LENGTH = 24
_MAX_RULES_A_PREFIX = 500  # more are quicker to look up by their needles than to try in turn

# Common misspellings and a missing colon are forgiven, since the owner's wish is plain.
_RECORD = re.compile(
    r"^[ \t]*+(?:(user[- ]?agent)|(allow)|(diss?all?ow|diasllow|disallaw)|(crawl[- ]delay)|site-?maps?)"
    r"(?:[ \t]*+:|[ \t])[ \t]*+([^#\n]*+)",
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)
_SECONDS = re.compile(r"[0-9]{1,15}(?:\.[0-9]*)?(?![0-9])|\.[0-9]+")
_TOKEN = re.compile(r"\*(?!\S)|\*?([a-z0-9_-]*)")
_DOTTED_VERSION = re.compile(r"[_-]v?[0-9]++\.[0-9]")
_BROWSER_PARTS = re.compile(
    r"\([^()]*\)|(?<![\w-])(?:mozilla|applewebkit|gecko|chrome|firefox|version|mobile|safari)(?![\w-])\S*"
)
# What the index takes as "*" and leaves to protego: anchors, and text with no one spelling in bytes.
_GAP = re.compile(r"[$\ufffd]|%0[Aa]|%(?![0-9A-Fa-f]{2})")
_NEEDLES = re.compile(rb"[^*]{1,%d}" % _NEEDLE_LENGTH)
_STARS = re.compile(r"\*\*+")
_DOLLAR = re.compile(r"\$|%24")
_DIRECTIVES_WITH_VALUES = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}


class _Rule(NamedTuple):
    length: int
    allows: bool
    pattern: str
    outline: bytes  # the pattern unescaped, with "*" for each gap
    needle: bytes  # text that every matching URL holds


_UNDECIDED = _Rule(0, False, "", b"", b"")
_PRECEDENCE = attrgetter("length", "allows")  # the greatest rule decides


def robots_text(body: bytes) -> str:
    """The text of a robots.txt, up to the last whole line within MAX_ROBOTS_SIZE."""
    if len(body) > MAX_ROBOTS_SIZE:
        end = max(body.rfind(newline, 0, MAX_ROBOTS_SIZE + 1) for newline in (b"\n", b"\r"))
        body = body[: max(end, 0)]
    return body.decode("utf-8-sig", "replace")


class Robots:
    """What one robots.txt asks of the crawler that sends this User-Agent value."""

    __slots__ = ("_index", "crawl_delay", "sitemaps", "text")

    def __init__(self, text: str, agent: str) -> None:
        self.text = text
        self.sitemaps: list[str] = []
        group = self._read_groups(text, product_token(agent))
        self.crawl_delay = group.crawl_delay
        self._index = _Index(group.allows) if group.allows else None

    def allows(self, url: str) -> bool:
        rule = self._deciding_rule(url)
        return rule is None or rule.allows

    def rule_for(self, url: str) -> str | None:
        """The line that decides for this URL, such as "Disallow: /private/"."""
        if (rule := self._deciding_rule(url)) is None:
            return None
        if rule is _UNDECIDED:
            return TOO_MANY_WILDCARDS
        return f"{'Allow' if rule.allows else 'Disallow'}: {rule.pattern}"

    def _read_groups(self, text: str, token: str) -> _Group:
        """The groups that name us, merged, or else those for everyone. Collects the sitemaps on the way."""
        groups: dict[str, _Group] = {}
        current: set[_Group] = set()
        delayed: set[_Group] = set()  # those of `current` that a Crawl-delay here is meant for
        in_rules = after_delay = False
        lines = text.lstrip("\ufeff\ufffd").replace("\r", "\n")  # a BOM may be doubled or damaged
        for agent, allow, disallow, delay, value in _RECORD.findall(lines):
            value = value.rstrip(" \t")
            if allow or disallow:
                in_rules = True
                if value.startswith(("/", "*")):
                    for group in current:
                        group.allows[value] = bool(allow) or group.allows.get(value, False)
            elif agent:
                # Only a rule ends a group (RFC 9309, 2.2.4), but each Crawl-delay is for the names above it.
                if in_rules or after_delay:
                    delayed, after_delay = set(), False
                if in_rules:
                    current, in_rules = set(), False
                if (name := _leading_token(value.lower())) in (token, "*") and name:
                    current.add(groups.setdefault(name, _Group()))
                    delayed.add(groups[name])
            elif delay:
                after_delay = True
                if seconds := _SECONDS.match(value):
                    for group in delayed:
                        group.crawl_delay = max(group.crawl_delay, float(seconds[0]))
            elif value:
                self.sitemaps.append(value)
        return groups.get(token) or groups.get("*") or _Group()

    def _deciding_rule(self, url: str) -> _Rule | None:
        if self._index is None:
            return None
        if "#" in url:  # A route is a part of its document.
            url = url.partition("#")[0]
        target = target_of(url)
        path = unquote_to_bytes(target) if "%" in target else target.encode()
        candidates: list[_Rule] = []
        searched = 0
        for rules in self._index.rules_for(path):
            searched += len(rules) * len(path)
            for rule in rules:
                if searched > _MAX_SEARCHED:
                    return _UNDECIDED
                if path.find(rule.needle) >= 0:
                    searched += _COST_OF_A_STEP * min(rule.outline.count(b"*"), len(path))
                    if _fits(rule, path):
                        candidates.append(rule)
        if not candidates or target == "/robots.txt":
            return None

        candidates.sort(key=_PRECEDENCE, reverse=True)
        if b"$" in path:
            url = _hide_dollars(url)
        matched = 0
        for rule in candidates:
            if matched > _MAX_MATCHED:
                return _UNDECIDED
            parse = _parse_short_rule if len(rule.pattern) < 200 else _parse_rule
            if not parse(rule.pattern).can_fetch(url, "*"):
                return rule
            matched += 100 + len(target) + len(rule.pattern)
        return None


class _Group:
    def __init__(self) -> None:
        self.allows: dict[str, bool] = {}  # by pattern
        self.crawl_delay = 0.0


class _Index:
    """Rules by the literal text that they start with, or by their needle if many start alike."""

    __slots__ = ("_by_needle", "_by_prefix", "_needle_lengths", "_prefix_lengths")

    def __init__(self, allows: dict[str, bool]) -> None:
        self._by_prefix: dict[bytes, list[_Rule]] = {}
        self._by_needle: dict[bytes, list[_Rule]] = {}
        outlines = unquote_to_bytes(_GAP.sub("*", "\n".join(allows)).encode(errors="replace")).split(b"\n")
        for (pattern, allow), outline in zip(allows.items(), outlines, strict=True):
            prefix, _, rest = outline.partition(b"*")
            needle = max(rest.split(b"*"), key=len)[-_NEEDLE_LENGTH:] if rest else rest
            rule = _Rule(len(outline), allow, pattern, outline, needle)
            self._by_prefix.setdefault(prefix, []).append(rule)
        for prefix, rules in list(self._by_prefix.items()):
            if len(rules) > _MAX_RULES_A_PREFIX:
                self._add_by_rarest_needle(self._by_prefix.pop(prefix))
        self._prefix_lengths = sorted(set(map(len, self._by_prefix)))
        self._needle_lengths = sorted(set(map(len, self._by_needle)))

    def _add_by_rarest_needle(self, rules: list[_Rule]) -> None:
        choices = [_NEEDLES.findall(rule.outline) or [b""] for rule in rules]
        uses = Counter(needle for needles in choices for needle in needles)
        for rule, needles in zip(rules, choices, strict=True):
            self._by_needle.setdefault(min(needles, key=uses.__getitem__), []).append(rule)

    def rules_for(self, path: bytes) -> Iterator[list[_Rule]]:
        """Every rule that matches is among these."""
        for length in self._prefix_lengths:
            if length > len(path):
                break
            if rules := self._by_prefix.get(path[:length]):
                yield rules
        for length in self._needle_lengths:
            texts = {path[at : at + length] for at in range(len(path) - length + 1)}
            yield [
                rule for needle in sorted(self._by_needle.keys() & texts) for rule in self._by_needle[needle]
            ]


def _fits(rule: _Rule, path: bytes) -> bool:
    """Whether the path holds the rule's literal text in order. Only then can the rule match."""
    prefix, *pieces = rule.outline.split(b"*")
    at = len(prefix)
    for piece in filter(None, pieces):
        if (at := path.find(piece, at)) < 0:
            return False
        at += len(piece)
    if rule.pattern.endswith("$") and not path.endswith(rule.outline[:-1].rpartition(b"*")[2]):
        return False
    return path.startswith(prefix)


def _parse_rule(pattern: str) -> Protego:
    anchor = "$" if pattern.endswith("$") else ""
    pattern = _hide_dollars(_STARS.sub("*", pattern.removesuffix(anchor)))
    # protego would end the line at a form feed, U+2028 and the like.
    escaped = quote(pattern, safe="/%*=", errors="replace")
    return Protego.parse(f"User-agent: *\nDisallow: {escaped}{anchor}")


_parse_short_rule = lru_cache(maxsize=2048)(_parse_rule)


def _hide_dollars(text: str) -> str:
    """protego lets the "$" that ends a pattern match a literal one too, so it is shown none."""
    return _DOLLAR.sub("%00", text)


@lru_cache(maxsize=64)
def product_token(agent: str) -> str:
    """The name that robots.txt knows us by: "foobot" for "Mozilla/5.0 (compatible; FooBot/1.0)"."""
    agent = agent.lower()
    own_part = _BROWSER_PARTS.sub("", agent).strip()
    compatible = agent.partition("compatible;")[2].strip() if agent.startswith("mozilla") else ""
    return _leading_token(compatible) or _leading_token(own_part) or _leading_token(agent)


def _leading_token(value: str) -> str:
    if version := _DOTTED_VERSION.search(value):  # as in "larbin_2.6.3"
        value = value[: version.start()]
    token = _TOKEN.match(value)
    return token[1] or token[0] if token else ""


def forbids_following(value: str, agent: str) -> bool:
    """Whether one X-Robots-Tag value, or the content of a robots meta tag, says to follow no links."""
    return forbids("nofollow", value, agent)


def forbids(word: str, value: str, agent: str) -> bool:
    """The same for `nofollow` or `noindex`."""
    value = value.lower()
    if word not in value and "none" not in value:
        return False
    for_us = True
    for directive in value[:4096].replace(";", ",").split(","):
        name, colon, rest = directive.strip().partition(":")
        # "otherbot:" holds for the directives after it. The time in a date has colons too.
        if colon and name.strip() not in _DIRECTIVES_WITH_VALUES and len(name.split()) == 1:
            for_us = _leading_token(name) in (product_token(agent), "*", "robots")
            directive = rest
        words = directive.split()
        if for_us and (word in words or words == ["none"]):
            return True
    return False
