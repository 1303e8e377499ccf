"""Cookies, by RFC 6265."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from larbin_py.web.dates import http_date
from larbin_py.web.domains import domains_of, in_domains, registrable_domain
from larbin_py.web.urls import host_of, target_of

MAX_COOKIES, MAX_COOKIE_SIZE, MAX_HEADER_SIZE = 180, 4096, 8000
FOR_EVER = 1e11
CONTROLS = re.compile(r"[\x00-\x1f\x7f]")
_site_of = lru_cache(maxsize=16384)(registrable_domain)


class Cookie(NamedTuple):
    name: str
    value: str
    domain: str  # "" if it is for the host alone
    path: str
    secure: bool
    expires: float
    for_scripts: bool = False  # whether it is known not to be HttpOnly


class Jar:
    def __init__(self, stored: Iterable[Sequence[Any]] = ()) -> None:
        self.cookies = [Cookie(*cookie) for cookie in stored]

    def adopt(self, cookies: Iterable[Cookie], now: float) -> bool:
        """Returns whether anything that is sent changed."""
        before = {cookie[:4] for cookie in self.cookies}
        kept = {(cookie.name, cookie.domain, cookie.path): cookie for cookie in self.cookies}
        kept |= {(cookie.name, cookie.domain, cookie.path): cookie for cookie in cookies}
        self.cookies = [cookie for cookie in kept.values() if cookie.expires > now][-MAX_COOKIES:]
        return before != {cookie[:4] for cookie in self.cookies}

    def shared_with(self, host: str) -> list[Cookie]:
        """Those whose Domain covers another host, to go along on a redirect there."""
        return [cookie for cookie in self.cookies if cookie.domain and _covers(cookie.domain, host)]

    def header_for(self, url: str, now: float) -> bytes:
        path, secure = target_of(url).partition("?")[0], url.startswith("https")
        header, domains = "", {"", *domains_of(host_of(url))}
        for cookie in sorted(self.cookies, key=lambda cookie: -len(cookie.path)):
            beneath = path == cookie.path or path.startswith(cookie.path.removesuffix("/") + "/")
            pair = f"{cookie.name}={cookie.value}" if cookie.name else cookie.value
            if (
                beneath
                and cookie.domain in domains
                and cookie.expires > now
                and secure >= cookie.secure
                and len(header + pair) < MAX_HEADER_SIZE
            ):
                header += f"; {pair}"
        return header[2:].encode("latin-1")


def jar_name(host: str, *, shared: bool) -> str:
    """Where the host keeps its own cookies, or those with a Domain, which its whole site shares."""
    return f".{_site_of(host)}" if shared else host


def cookies_set_by(url: str, set_cookie: Sequence[bytes], now: float) -> list[Cookie]:
    parsed = (_parse(url, header.decode("latin-1"), now) for header in set_cookie[:MAX_COOKIES])
    return list(filter(None, parsed))


def _covers(domain: str, host: str) -> bool:
    """A Domain never spans several owners, as "co.uk" or the end of an address would."""
    return in_domains(host, {domain}) and in_domains(domain, {registrable_domain(host)})


def _parse(url: str, header: str, now: float) -> Cookie | None:
    pair, *rest = header.split(";")
    name, _, value = pair.partition("=") if "=" in pair else ("", "", pair)
    if not pair.strip(" \t=") or len(pair) > MAX_COOKIE_SIZE or CONTROLS.search(name.strip() + value.strip()):
        return None
    attributes = {
        key.strip().lower(): text.strip() for key, _, text in (part.partition("=") for part in rest)
    }
    host, domain = host_of(url), attributes.get("domain", "").strip(".").lower()
    if domain and domain != host and not _covers(domain, host):
        return None
    path = attributes.get("path", "")
    if not path.startswith("/"):
        path = target_of(url).partition("?")[0].rpartition("/")[0] or "/"
    if re.fullmatch(r"-?[0-9]{1,18}", max_age := attributes.get("max-age", "")):
        expires = now + int(max_age)
    else:
        date = http_date(attributes.get("expires", ""))
        expires = FOR_EVER if date is None else date
    name, value, secure = name.strip(" \t"), value.strip(" \t"), "secure" in attributes
    return Cookie(name, value, domain, path[:1024], secure, expires, "httponly" not in attributes)
