"""Tells whether two copies of a page differ only in what a server makes anew for each request.

That is comments, the server's clock, the time that it took, one-off tokens, and a trail of the visitor's own
way through the site. Without those the copies must match piece for piece, so any other difference counts,
whether in text, a link or a script's data.
"""

import itertools
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import NamedTuple

_WORK_A_STEP = 5000  # in pieces that are equal
_MAX_LINE = 20_000  # A difference in a longer one is not looked into.
_CLOCK_SECONDS = 5
_ZONE_SECONDS = 900  # Every time zone is a whole number of quarter hours from UTC.

# What is left open runs to the end, so that no byte is scanned twice.
_PIECE = re.compile(
    rb"""(?: <!--(?:-?>|.*?(?:--!?>|\Z))
        | <span[ ]class="bchead">(?:[^<]++|</?(?:span|bdi|a)\b[^>]*+>?)*+  # DokuWiki's trail
    )*+
    (?P<piece> [^<]++ | \Z
    | <(?P<raw>script|style|textarea|title|xmp|iframe|noembed|noframes)\b.*?(?:</(?P=raw)\b|\Z)
    | <!\[CDATA\[.*?(?:]]>|\Z) | <plaintext\b.*
    | </?[a-z](?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?+)*+>?
    | <(?:[!?/][^>]*+)?)""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_LINE = re.compile(rb"[^\n}]++[\n}]?|[\n}]")  # Scripts often come with no line breaks.
_SHOWN_AS_WRITTEN = (b"<textarea", b"<title", b"<xmp", b"<![cdata[", b"<plaintex")
_EPOCH = re.compile(rb"(?<![\w.])(\d{10})(?:\d{3}|\d{6}|\.\d{1,9})?(?!\w)")
_TIME = rb"\d\d?:(?P<minute>\d\d):(?P<second>\d\d)(?:\.\d{1,9})?(?: ?[ap]m)?"
_DAY = (
    rb"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    rb"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?\.? [a-z]{3,9} \d{4}|[a-z]{3,9}  ?\d\d?(?:,? \d{4})?)"
)
_MOMENT = re.compile(rb"\b(?:%b(?:T|,? (?:at )?))?%b" % (_DAY, _TIME), re.IGNORECASE)
_COMPACT_MOMENT = re.compile(rb"\b20\d{8}(?P<minute>\d\d)(?P<second>\d\d)\b")
_MADE = re.compile(
    rb"\b(?:generated|rendered|cached)(?: on| at)?:? (?:%b|\d{4}-\d\d-\d\d)"
    % _MOMENT.pattern
    + rb"|\b(?:(?:generated|rendered|created|served|loaded) in|quer(?:y|ies) took):? "
    rb"(?:\d{1,5}(?:\.\d{1,20})? ?ms|\d\d?\.\d{1,20} ?s(?:ec(?:ond)?s?)?)\b",
    re.IGNORECASE,
)
_TOKEN = rb"(?=[a-z+/=_:.\\-]{0,40}\d)[\w+/=:.\\-]{8,2000}+"
_TOKEN_NAME = rb"(?:nonce|[cx]srf|token|sectok|(?:request|trace|build|dom)_?id|viewstate|eventvalidation)"
_VALUE_OF = rb"""[\w-]{0,20}+["'](?: type="hidden")? (?:value|content)"""
# In tags and scripts. The group of each is what comes before the noise.
_IN_CODE = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rb"""(%b(?:%b|[_-]?(?:value|key))?\\?["']? ?[=:] ?\\?["']?)%b""" % (_TOKEN_NAME, _VALUE_OF, _TOKEN),
        rb"""((?:backendresponse|render|elapsed|cpu|wall)_?time["']? ?: ?["']?)[\d.]{1,20}""",
        rb"""("timingprofile":)\[[^\]]{0,2000}+""",
        rb"""( (?:id|class|for|aria-\w{1,20})=["'][\w -]{0,200}?)[\da-f]{13,64}""",
    )
]


class Copy(NamedTuple):
    body: bytes
    clock: float  # the server's, when it sent the body


def differ_only_in_noise(old: Copy, new: Copy, *, html: bool) -> Generator[None, None, bool]:
    """Of text that is not HTML, only the clock and the time taken are noise. Yields between steps."""
    work = 0
    for before, now in _side_by_side(_pieces if html else lambda body: [body], old.body, new.body):
        code = html and before.startswith(b"<") and not before[:9].lower().startswith(_SHOWN_AS_WRITTEN)
        for one, other in _side_by_side(_lines, before, now) if before != now else [(b"", b"")]:
            work += 1
            if one != other:
                work += len(one) // 5
                if max(len(one), len(other)) > _MAX_LINE:
                    return False
                if _blanked(one, old.clock, code=code) != _blanked(other, new.clock, code=code):
                    return False
            if work > _WORK_A_STEP:
                work = 0
                yield
    return True


def _side_by_side(
    split: Callable[[bytes], Iterable[bytes]], one: bytes, other: bytes
) -> Iterator[tuple[bytes, bytes]]:
    return itertools.zip_longest(split(one), split(other), fillvalue=b"")


def _pieces(markup: bytes) -> Iterator[bytes]:
    """Tags, the text between them, and whole scripts. Comments and trails are left out."""
    return (found["piece"] for found in _PIECE.finditer(markup))


def _lines(piece: bytes) -> Iterator[bytes]:
    return (found[0] for found in _LINE.finditer(piece))


def _blanked(piece: bytes, clock: float, *, code: bool) -> bytes:
    def unless_epoch(found: re.Match[bytes]) -> bytes:
        return b"\0" if abs(int(found[1]) - clock) <= _CLOCK_SECONDS else found[0]

    def unless_clock(found: re.Match[bytes]) -> bytes:
        shown = (int(found["minute"]) * 60 + int(found["second"])) % _ZONE_SECONDS
        apart = (shown - clock + _CLOCK_SECONDS) % _ZONE_SECONDS
        # A nightly job starts on the hour, and so does an event that a page announces.
        return b"\0" if shown and apart <= 2 * _CLOCK_SECONDS else found[0]

    piece = _EPOCH.sub(unless_epoch, _MADE.sub(b"\0", piece))
    piece = _COMPACT_MOMENT.sub(unless_clock, _MOMENT.sub(unless_clock, piece))
    for pattern in _IN_CODE if code else ():
        piece = pattern.sub(rb"\1", piece)
    return piece
