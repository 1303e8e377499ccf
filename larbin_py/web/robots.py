"""robots.txt by RFC 9309, and the nofollow of robots meta tags and headers.

protego says whether a pattern matches a URL. It is shown one rule at a time, and only rules that might
match, because it departs from the RFC in choosing groups and in ranking rules, and because it parses and
scans a large file too slowly for one turn of the loop.
"""

import re
from functools import lru_cache
from operator import itemgetter
from urllib.parse import quote, unquote_to_bytes

from protego import Protego

from larbin_py.web.urls import target_of

MAX_ROBOTS_SIZE = 500 * 1024
# What rule_for gives when a URL is refused because judging it would hold up the loop.
TOO_MANY_WILDCARDS = "(more wildcard rules than can be checked against this URL)"

# The work allowed for one check, in characters: searched for a rule's literal text; handed to protego.
_MAX_SEARCHED = 4_000_000
_MAX_MATCHED = 30_000
_NEEDLE_LENGTH = 24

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
    r"\([^()]*\)|\b(?:mozilla|applewebkit|gecko|chrome|firefox|version|mobile|safari)\b\S*"
)
# What the index takes as "*" and leaves to protego: anchors, and text with no one spelling in bytes.
_GAP = re.compile(r"[$\ufffd]|%0[Aa]|%(?![0-9A-Fa-f]{2})")
_STARS = re.compile(r"\*\*+")
_DOLLAR = re.compile(r"\$|%24")
_DIRECTIVES_WITH_VALUES = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}

# Length, whether it allows, pattern, and text that every matching URL holds. The greatest rule decides.
_Rule = tuple[int, bool, str, bytes]


def robots_text(body: bytes) -> str:
    """The text of a robots.txt, up to the last whole line within MAX_ROBOTS_SIZE."""
    if len(body) > MAX_ROBOTS_SIZE:
        end = max(body.rfind(newline, 0, MAX_ROBOTS_SIZE + 1) for newline in (b"\n", b"\r"))
        body = body[: max(end, 0)]
    return body.decode("utf-8-sig", "replace")


class Robots:
    """What one robots.txt asks of the crawler that sends this User-Agent value."""

    __slots__ = ("_by_prefix", "_prefix_lengths", "crawl_delay", "sitemaps", "text")

    def __init__(self, text: str, agent: str) -> None:
        self.text = text
        self.sitemaps: list[str] = []
        group = self._read_groups(text, product_token(agent))
        self.crawl_delay = group.crawl_delay
        self._by_prefix = _index(group.allows)
        self._prefix_lengths = sorted(set(map(len, self._by_prefix)))

    def allows(self, url: str) -> bool:
        if not self._by_prefix:
            return True
        rule = self._deciding_rule(url)
        return rule is None or rule[1]

    def rule_for(self, url: str) -> str | None:
        """The line that decides for this URL, such as "Disallow: /private/"."""
        if (rule := self._deciding_rule(url)) is None:
            return None
        if rule is _UNDECIDED:
            return TOO_MANY_WILDCARDS
        return f"{'Allow' if rule[1] else 'Disallow'}: {rule[2]}"

    def _read_groups(self, text: str, token: str) -> "_Group":
        """The groups that name us, merged, or else those for everyone. Collects the sitemaps on the way."""
        groups: dict[str, _Group] = {}
        current: set[_Group] = set()
        in_rules = False
        lines = text.lstrip("\ufeff\ufffd").replace("\r", "\n")  # a BOM may be doubled or damaged
        for agent, allow, disallow, delay, value in _RECORD.findall(lines):
            value = value.rstrip(" \t")
            if allow or disallow:
                in_rules = True
                if value.startswith(("/", "*")):
                    for group in current:
                        group.allows[value] = bool(allow) or group.allows.get(value, False)
            elif agent:
                # Only a rule ends a run of user-agent lines: Crawl-delay and unknown lines do not.
                if in_rules:
                    current, in_rules = set(), False
                if (name := _leading_token(value.lower())) in (token, "*") and name:
                    current.add(groups.setdefault(name, _Group()))
            elif delay:
                if seconds := _SECONDS.match(value):
                    for group in current:
                        group.crawl_delay = max(group.crawl_delay, float(seconds[0]))
            elif value:
                self.sitemaps.append(value)
        return groups.get(token) or groups.get("*") or _Group()

    def _deciding_rule(self, url: str) -> _Rule | None:
        target = target_of(url)
        path = unquote_to_bytes(target) if "%" in target else target.encode()
        size = len(path)
        candidates: list[_Rule] = []
        searched = 0
        for length in self._prefix_lengths:
            if length > size:
                break
            if rules := self._by_prefix.get(path[:length]):
                searched += len(rules) * size
                if searched > _MAX_SEARCHED:
                    return _UNDECIDED
                candidates += [rule for rule in rules if path.find(rule[3]) >= 0]
        if not candidates or target == "/robots.txt":
            return None

        candidates.sort(key=_PRECEDENCE, reverse=True)
        if b"$" in path:
            url = _hide_dollars(url)
        matched = 0
        for rule in candidates:
            if matched > _MAX_MATCHED:
                return _UNDECIDED
            pattern = rule[2]
            # A pattern with more literal text than the path cannot match, and may be very long.
            if rule[0] <= size or rule[0] - _gaps(pattern) <= size:
                parse = _parse_short_rule if len(pattern) < 200 else _parse_rule
                if not parse(pattern).can_fetch(url, "*"):
                    return rule
            matched += 100 + len(target) + len(pattern)
        return None


class _Group:
    def __init__(self) -> None:
        self.allows: dict[str, bool] = {}  # by pattern
        self.crawl_delay = 0.0


_UNDECIDED: _Rule = (0, False, "", b"")
_PRECEDENCE = itemgetter(0, 1)


def _index(allows: dict[str, bool]) -> dict[bytes, list[_Rule]]:
    """The rules by the literal text that they start with, unescaped."""
    by_prefix: dict[bytes, list[_Rule]] = {}
    outlines = unquote_to_bytes(_GAP.sub("*", "\n".join(allows)).encode(errors="replace")).split(b"\n")
    for (pattern, allow), outline in zip(allows.items(), outlines, strict=False):
        prefix, _, rest = outline.partition(b"*")
        needle = max(rest.split(b"*"), key=len) if rest else rest
        by_prefix.setdefault(prefix, []).append((len(outline), allow, pattern, needle[-_NEEDLE_LENGTH:]))
    return by_prefix


def _gaps(pattern: str) -> int:
    return pattern.count("*") + pattern.endswith("$")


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
    name = agent.partition("compatible;")[2].strip() or _BROWSER_PARTS.sub("", agent).strip() or agent
    return _leading_token(name)


def _leading_token(value: str) -> str:
    if version := _DOTTED_VERSION.search(value):  # as in "larbin_2.6.3"
        value = value[: version.start()]
    token = _TOKEN.match(value)
    return token[1] or token[0] if token else ""


def forbids_following(value: str, agent: str) -> bool:
    """Whether one X-Robots-Tag value, or the content of a robots meta tag, says to follow no links."""
    value = value.lower()
    if "nofollow" not in value and "none" not in value:
        return False
    for_us = True
    for directive in value[:4096].replace(";", ",").split(","):
        name, colon, rest = directive.strip().partition(":")
        # "otherbot:" holds for the directives after it. The time in a date has colons too.
        if colon and name.strip() not in _DIRECTIVES_WITH_VALUES and len(name.split()) == 1:
            for_us = _leading_token(name) in (product_token(agent), "*", "robots")
            directive = rest
        words = directive.split()
        if for_us and ("nofollow" in words or words == ["none"]):
            return True
    return False
