"""URLs by the WHATWG rules.

Everywhere else a URL is a str in the form that this module returns: http or https, ASCII, with a
path, and with neither fragment nor credentials. The accessors rely on that form. Only where pages are
rendered may it end in a route: a fragment such as #/about, for which a script shows a page of its own.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote, unquote

from ada_url import join_url, normalize_url

SCHEMES = ("http://", "https://")
MAX_URL_LENGTH = 65536

# All escapes but the commonest, which have no other spelling: of a reserved character, or a byte past ASCII.
_ESCAPE = re.compile(r"%(?!2[0-9A-CF]|3[A-F]|[89A-F][0-9A-F])[0-9A-Fa-f]{2}")
_ASCII = bytes(range(128))
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
# Encoding an international name takes time that grows with the square of its length.
_ENDLESS_HOST = re.compile(r"[\x00- ]*(?:[A-Za-z\t\r\n]+:[/\\\t\r\n]*|[/\\\t\r\n]{2,})[^/\\?#]{1000}")
_CREDENTIALS = re.compile(r"^(\s*[A-Za-z]+:[/\\]{1,2})?([^/\\?#]*)@")
# Most hrefs are already as the parser would write them, but for a fragment and perhaps the origin.
_PLAIN_HREF = re.compile(
    r"""(?: (https?:// (?:(?!xn--)[a-z0-9-]++\.)++ [a-z]++) | (?!//) )
        (?: / (?!\.|%2[Ee]) [\w!$%&()*+,.:;=@~-]*+ )++
        (?: \? [\w!$%&()*+,./:;=?@~-]*+ )?
        (?= \# | \Z )""",
    re.ASCII | re.VERBOSE,
)
_ROUTE = re.compile(r"(?:!/?+|/)[^#]+")
_ROUTE_KEEPS = _ASCII[0x21:0x7F].translate(None, b'"<>`')  # as a browser does in a fragment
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
        url = normalize_url(text)
    except ValueError:
        raise ValueError("not a valid URL") from None
    if not url.startswith(SCHEMES):
        raise ValueError("only http and https URLs can be fetched")
    return _trim(url) if "#" in url or "@" in url else url


def login_of(text: str) -> str | None:
    """The "user:password" written into a valid absolute URL."""
    if "@" not in text or not (found := _CREDENTIALS.match(normalize_url(text))):
        return None
    user, _, password = found[2].partition(":")
    return f"{unquote(user)}:{unquote(password)}"


def without_login(text: str) -> str:
    """Any text that may be a URL, made fit to show or store."""
    return _CREDENTIALS.sub(r"\1", text) if "@" in text else text


def resolve(base: str, hrefs: Iterable[str], encoding: str = "utf-8") -> list[str]:
    """The fetchable URLs among the hrefs of a page in the given encoding."""
    legacy = encoding not in _UTF8_QUERIES
    origin, urls = _origin_if_any(base), []
    for href in hrefs:
        if len(href) > 1000 and _ENDLESS_HOST.match(href):
            continue
        if origin and (plain := _PLAIN_HREF.match(href)):
            urls.append(plain[0] if plain[1] else origin + plain[0])
            continue
        if legacy and not href.isascii():
            href = _encode_query(href, encoding)
        try:
            url = join_url(base, href)
        except ValueError:
            continue
        if url.startswith(SCHEMES):
            urls.append(_trim(url) if "#" in url or "@" in url else url)
    return urls


def route_of(href: str) -> str:
    """Its route, from the "#" on, or "". An app's root is the document itself, and an anchor is left off."""
    found = _ROUTE.match(href.strip().partition("#")[2])
    return f"#{quote(found[0], _ROUTE_KEEPS, errors='replace')}" if found else ""


def without_route(url: str) -> str:
    """What a server is asked for."""
    return url.partition("#")[0]


def resolve_with_routes(base: str, hrefs: Iterable[str], encoding: str = "utf-8") -> list[str]:
    return [url + route_of(href) for href in hrefs for url in resolve(base, [href], encoding)]


@lru_cache(maxsize=1)  # Some callers ask for one href at a time.
def _origin_if_any(base: str) -> str | None:
    if (plain := _PLAIN_HREF.match(base)) and (origin := plain[1]):
        return origin
    try:
        root = join_url(base, "/")
    except ValueError:
        return None
    return without_login(root)[:-1] if root.startswith(SCHEMES) else None


def redirect_target(url: str, locations: list[bytes]) -> str | None:
    """Where the Location headers of a reply lead. Bytes outside ASCII go back as they came."""
    hrefs = [quote(location, _ASCII) for location in locations[:1] if location]
    return next(iter(resolve(url, hrefs)), None)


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
    port = origin_of(url).rpartition(":")[2]
    return int(port) if port.isdigit() else 443 if url.startswith("https") else 80


def fold_escapes(text: str) -> str:
    """One spelling for percent-escapes that RFC 3986 calls equal, for comparing and never for sending."""
    return _ESCAPE.sub(_fold_escape, text) if "%" in text else text


def _fold_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if _UNRESERVED.match(character) else escape[0].upper()


def _trim(url: str) -> str:
    return without_login(url.partition("#")[0])


def _encode_query(href: str, encoding: str) -> str:
    """Browsers send the path as UTF-8, but the query in the page's own encoding."""
    path, mark, query = href.partition("#")[0].partition("?")
    codec = _CODECS.get(encoding, encoding)
    pieces = []
    for character in query:
        try:
            pieces.append(
                character if character.isascii() else quote(character.encode(codec), _ASCII[0x24:0x7F])
            )
        except UnicodeEncodeError:
            pieces.append(f"%26%23{ord(character)}%3B")
    return path + mark + "".join(pieces)
