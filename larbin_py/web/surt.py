"""The key under which web archives sort and look up a URL, as pywb and the Wayback Machine make it."""

import re
from functools import lru_cache
from urllib.parse import quote, unquote_to_bytes

_AUTHORITY = re.compile(r"(\[[^]]*]|[^:]*)(?::0|(:\d+))?")
_WWW = re.compile(r"^www\d*\.")
_KEPT = "!\"$&'()*+,/:;<=>?@[\\]^`{|}"
_ESCAPED_PERCENT = re.compile(rb"%(?:25)+")
_MAX_ESCAPE_LAYERS = 8
# Of each kind of session id, only the last one goes.
_PATH_SESSIONS = [
    re.compile(rf"(.*/)\({id}\)/(?=[^?]+\.aspx)") for id in (r"(?:[a-z]\([0-9a-z]{24}\))+", "[0-9a-z]{24}")
]
_QUERY_SESSIONS = [
    re.compile(f"(.*){pair}(?:&|$)")
    for pair in (
        *(f"{name}=[0-9a-z]{{32}}" for name in ("jsessionid", "phpsessid", "sid")),
        "aspsessionid[a-z]{8}=[a-z]{24}",
        "cfid=[^&]++&cftoken=[^&]++",
    )
]


def surt(url: str) -> str:
    _, _, authority, target = url.lower().split("/", 3)
    path, _, query = f"/{target}".partition("?")
    if "%" in path or "//" in path or "(" in path:
        path = _without(_PATH_SESSIONS, _collapse(_one_escaping(path)))
    key = _site_key(authority) + (path.removesuffix("/") or "/")
    if "%" in query:
        query = _one_escaping(query)
    if "id=" in query or "aspsessionid" in query:
        query = _without(_QUERY_SESSIONS, query)
    if query:
        key += "?" + "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))
    return key


@lru_cache(maxsize=4096)
def _site_key(authority: str) -> str:
    parts = _AUTHORITY.match(authority)
    assert parts
    host = _WWW.sub("", parts[1].strip("[]").replace("..", ".").strip("."))
    return f"{','.join(host.split('.')[::-1])}{parts[2] or ''})"


def _without(sessions: list[re.Pattern[str]], text: str) -> str:
    for session in sessions:
        if found := session.match(text):
            text = found[1] + text[found.end() :]
    return text


def _one_escaping(text: str) -> str:
    data = text.encode()
    for _ in range(_MAX_ESCAPE_LAYERS):
        if data == (data := unquote_to_bytes(_ESCAPED_PERCENT.sub(b"%", data))):
            break
    return quote(data, _KEPT).lower()


def _collapse(path: str) -> str:
    segments: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == ".." and segments:
            segments.pop()
        elif segment != ".":
            segments.append(segment)
    return "/" + "/".join(filter(None, segments))
