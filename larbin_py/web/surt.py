"""The key under which web archives sort and look up a URL, as pywb and the Wayback Machine make it."""

import re
from urllib.parse import quote, unquote_to_bytes

_PARTS = re.compile(r"https?://(?:www\d*\.)?(\[[^]]*]|[^/:]*)(:\d+)?([^?]*)\??(.*)")
_KEPT = "!\"$&'()*+,/:;<=>?@[\\]^`{|}"
_MAX_ESCAPE_LAYERS = 8
_PATH_SESSION = re.compile(r"(?<=/)\((?:(?:[a-z]\([0-9a-z]{24}\))+|[0-9a-z]{24})\)/(?=[^?]+\.aspx)")
_QUERY_SESSION = re.compile(
    r"(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24}|cfid=[^&]+&cftoken=[^&]+)(?:&|$)"
)


def surt(url: str) -> str:
    parts = _PARTS.match(url)
    assert parts
    host, port, path, query = parts.groups("")
    if "%" in path or "//" in path or "(" in path:
        path = _PATH_SESSION.sub("", _collapse(_one_escaping(path)))
    key = f"{','.join(host.strip('[].').split('.')[::-1])}{port}){path.removesuffix('/') or '/'}".lower()
    if query := query and _QUERY_SESSION.sub("", _one_escaping(query)):
        key += "?" + "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))
    return key


def _one_escaping(text: str) -> str:
    data = text.encode()
    for _ in range(_MAX_ESCAPE_LAYERS):
        if data == (data := unquote_to_bytes(data)):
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
