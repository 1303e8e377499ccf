"""A request's bytes, and the copy of them that may be stored."""

import re
from collections.abc import Sequence

from larbin_py.conf.settings import Settings
from larbin_py.fetcher.messages import Field, Request
from larbin_py.net.http import encode_request
from larbin_py.net.proxy import basic
from larbin_py.web.domains import registrable_domain
from larbin_py.web.urls import host_of, origin_of

EVERY_SITE = "*"
_NOT_CREDENTIALS = re.compile(r"accept(-.*)?|user-agent|from|referer|cache-control|dnt", re.IGNORECASE)


def site_of(url: str) -> str:
    """The widest domain that a cookie from the URL could name."""
    return registrable_domain(host_of(url))


class RequestWriter:
    def __init__(self, settings: Settings, accept_encoding: bytes) -> None:
        self._proxy = settings.proxy if settings.proxy and not settings.proxy.socks else None
        self._common: list[Field] = [
            (b"User-Agent", settings.agent.encode()),
            (b"Accept", b"text/html,application/xhtml+xml,*/*;q=0.8"),
            (b"Accept-Encoding", accept_encoding),
        ]
        if "@" in settings.contact:
            self._common.append((b"From", settings.contact.encode()))
        self._after_host = encode_request("/", [(b"Host", b"h"), *self._common]).split(b"\r\n", 2)[-1]
        self._secrets: dict[str, list[Field]] = {}  # by origin
        self.sites_with_credentials: set[str] = set()
        for origin, name, value in settings.headers:
            self._secrets.setdefault(origin, []).append((name.encode(), value.encode()))
            if not _NOT_CREDENTIALS.fullmatch(name):  # a site may take its key in a header of any name
                self.sites_with_credentials.add(origin if origin == EVERY_SITE else site_of(origin))
        for origin, credentials in settings.logins:
            self.add_login(origin, credentials)

    def add_login(self, origin: str, credentials: str) -> None:
        self.sites_with_credentials.add(site_of(origin))
        fields = self._secrets.setdefault(origin, [])
        if not any(name.lower() == b"authorization" for name, _ in fields):
            fields.append((b"Authorization", basic(credentials)))

    def write(self, request: Request) -> tuple[bytes, list[Field]]:
        """Returns its bytes, and those of its fields that are secret."""
        origin = origin_of(request.url)
        target, authority = request.url[len(origin) :], origin.partition("//")[-1].encode()
        secrets = self._secrets.get(origin, [])
        if EVERY_SITE in self._secrets and origin_of(request.first_url) == origin:
            secrets = self._secrets[EVERY_SITE] + secrets
        if self._proxy and not request.endpoint.secure:
            target, secrets = request.url, secrets + self._proxy.headers()
        if not (request.fields or secrets):  # a URL in normal form holds nothing that h11 would refuse
            return b"GET %b HTTP/1.1\r\nHost: %b\r\n%b" % (
                target.encode(),
                authority,
                self._after_host,
            ), secrets
        fields = [*self._common, *request.fields]
        replaced = {name.lower() for name, _ in secrets}
        fields = [(name, value) for name, value in fields if name.lower() not in replaced]
        return encode_request(target, [(b"Host", authority), *fields, *secrets]), secrets


def without_secrets(sent: bytes, secrets: Sequence[Field]) -> bytes:
    for name, value in secrets:
        sent = sent.replace(b"\r\n%b: %b\r\n" % (name, value), b"\r\n")
    return sent
