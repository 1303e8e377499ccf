"""URLs by the WHATWG rules.

Everywhere else a URL is a str in the form that this module returns: http or https, ASCII, with a
path, and with neither fragment nor credentials. The accessors rely on that form.
"""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from can_ada import URL, parse

SCHEMES = ("http://", "https://")
MAX_URL_LENGTH = 65536

_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_CREDENTIALS = re.compile(r"(?<=//)[^/?#\s]*@")
_ASCII = "".join(map(chr, range(128)))
# Python's codec for each WHATWG encoding that it spells otherwise, or knows only in part.
_CODECS = {
    "shift_jis": "cp932",
    "euc-kr": "cp949",
    "big5": "big5hkscs",
    "windows-874": "cp874",
    "iso-8859-8-i": "iso-8859-8",
    "x-mac-cyrillic": "mac-cyrillic",
}
_UTF8_QUERIES = {"utf-8", "utf-16le", "utf-16be", "replacement", "x-user-defined"}


def normalize(text: str) -> str:
    """The normal form of an absolute URL. Raises ValueError with the reason it has none."""
    if len(text) > MAX_URL_LENGTH:
        raise ValueError(f"longer than {MAX_URL_LENGTH} characters")
    try:
        parsed = parse(text)
    except (ValueError, TypeError):  # TypeError: lone surrogates
        raise ValueError("not a valid URL") from None
    url = _serialize(parsed)
    if not url.startswith(SCHEMES):
        raise ValueError("only http and https URLs can be fetched")
    return url


def login_of(text: str) -> str | None:
    """The "user:password" written into a valid absolute URL."""
    if "@" not in text or not (parsed := parse(text)).has_credentials():
        return None
    return f"{unquote(parsed.username)}:{unquote(parsed.password)}"


def without_login(text: str) -> str:
    """Any text that may be a URL, made fit to show or store."""
    return _CREDENTIALS.sub("", text, count=1) if "@" in text else text


def resolve(base: str, hrefs: Iterable[str], encoding: str = "utf-8") -> list[str]:
    """The fetchable URLs among the hrefs of a page in the given encoding."""
    page = parse(base)
    legacy = encoding not in _UTF8_QUERIES
    urls = []
    for href in hrefs:
        if legacy and not href.isascii():
            href = _encode_query(href, encoding)
        try:
            url = _serialize(page + href)
        except ValueError:
            continue
        if url.startswith(SCHEMES):
            urls.append(url)
    return urls


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def target_of(url: str) -> str:
    """The path and query."""
    return url[url.index("/", 8) :]


def host_of(url: str) -> str:
    """The host name or address, with no port, brackets or final dot: the unit of politeness."""
    host = url.split("/", 3)[2]
    if ":" in host:
        host = host[1 : host.index("]")] if host[0] == "[" else host[: host.index(":")]
    return host[:-1] or host if host[-1] == "." else host


def port_of(url: str) -> int:
    return int(parse(url).port or (443 if url.startswith("https") else 80))


def fold_escapes(text: str) -> str:
    """One spelling for percent-escapes that RFC 3986 calls equal, for comparing and never for sending."""
    return _ESCAPE.sub(_fold_escape, text) if "%" in text else text


def _fold_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if _UNRESERVED.match(character) else escape[0].upper()


def _serialize(parsed: URL) -> str:
    url = parsed.href
    if "@" in url and parsed.has_credentials():
        parsed.username = parsed.password = ""
        url = parsed.href
    return url.partition("#")[0] if "#" in url else url


def _encode_query(href: str, encoding: str) -> str:
    """Browsers send the path as UTF-8, but the query in the page's own encoding."""
    path, mark, query = href.partition("#")[0].partition("?")
    codec = _CODECS.get(encoding, encoding)
    pieces = []
    for character in query:
        try:
            pieces.append(character if character in _ASCII else quote(character.encode(codec)))
        except UnicodeEncodeError:
            pieces.append(f"%26%23{ord(character)}%3B")
    return path + mark + "".join(pieces)
