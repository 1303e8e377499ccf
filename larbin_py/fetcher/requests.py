"""A request's bytes, and the copy of them that may be stored."""

from collections.abc import Mapping, Sequence

from larbin_py.conf.settings import Settings
from larbin_py.fetcher.messages import Field, Request
from larbin_py.net.http import encode_request
from larbin_py.net.proxy import basic
from larbin_py.web.cookies import Cookie
from larbin_py.web.domains import registrable_domain
from larbin_py.web.urls import host_of, origin_of, without_route

EVERY_SITE = "*"
_MAX_REFERRER = 4096


def site_of(url: str) -> str:
    """The widest domain that a cookie from the URL could name."""
    return registrable_domain(host_of(url))


def referrer_for(via: str, url: str, chain: Sequence[str]) -> str:
    """By the browsers' default policy, strict-origin-when-cross-origin. Each redirect can only narrow it."""
    root = f"{origin_of(via)}/"
    referrer = root if len(via) > _MAX_REFERRER else without_route(via) if "#" in via else via
    for hop in (*chain, url):
        if not hop.startswith(root):
            if root.startswith("https") and not hop.startswith("https"):
                return ""
            referrer = root
    return referrer


class RequestWriter:
    def __init__(
        self, settings: Settings, accept_encoding: bytes, given_cookies: Mapping[str, list[Cookie]]
    ) -> None:
        """`given_cookies` are those of the cookieFile, by the name of their jar."""
        self.given_cookies = given_cookies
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
        self.sites_with_credentials = {registrable_domain(name.lstrip(".")) for name in given_cookies}
        for header in settings.headers:
            origin, name, value = header
            self._secrets.setdefault(origin, []).append((name.encode(), value.encode()))
            if header.is_credential:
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
        origin = origin_of(url := without_route(request.url) if "#" in request.url else request.url)
        target, authority = url[len(origin) :], origin.partition("//")[-1]
        secrets = [] if request.anonymous else self._secrets.get(origin, [])
        if EVERY_SITE in self._secrets and origin_of(request.first_url) == origin and not request.anonymous:
            secrets = self._secrets[EVERY_SITE] + secrets
        if self._proxy and not request.endpoint.secure:
            target, secrets = url, secrets + self._proxy.headers()
        # A URL in normal form holds nothing that h11 would refuse.
        if not (request.fields or secrets or request.body):
            referrer = request.referrer and f"Referer: {request.referrer}\r\n"
            start = f"GET {target} HTTP/1.1\r\nHost: {authority}\r\n{referrer}"
            return start.encode() + self._after_host, secrets
        fields = [*dict([*self._common, *request.fields]).items()]
        if request.body:
            fields.append((b"Content-Length", b"%d" % len(request.body)))
        if request.referrer:
            fields.append((b"Referer", request.referrer.encode()))
        replaced = {name.lower() for name, _ in secrets}
        fields = [(name, value) for name, value in fields if name.lower() not in replaced]
        fields = [(b"Host", authority.encode()), *fields, *secrets]
        return encode_request(target, fields, "POST" if request.body else "GET") + request.body, secrets


def without_secrets(sent: bytes, secrets: Sequence[Field]) -> bytes:
    for name, value in secrets:
        sent = sent.replace(b"\r\n%b: %b\r\n" % (name, value), b"\r\n")
    return sent
