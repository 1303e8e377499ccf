"""The request for an entry, and the copy of it that may be stored."""

from larbin_py.conf.settings import Settings
from larbin_py.engine.signed_in import EVERY_SITE, is_credential, site_of
from larbin_py.frontier.entry import Entry
from larbin_py.frontier.site import Origin
from larbin_py.net.codings import ACCEPT_ENCODING
from larbin_py.net.http import encode_request
from larbin_py.net.proxy import basic
from larbin_py.web.urls import origin_of

Fields = list[tuple[bytes, bytes]]


class Requests:
    def __init__(self, settings: Settings, *, accept_encoding: bool) -> None:
        self._proxy = settings.proxy if settings.proxy and not settings.proxy.socks else None
        self._common: Fields = [
            (b"User-Agent", settings.agent.encode()),
            (b"Accept", b"text/html,application/xhtml+xml,*/*;q=0.8"),
            (b"Accept-Encoding", ACCEPT_ENCODING if accept_encoding else b"identity"),
        ]
        if "@" in settings.contact:
            self._common.append((b"From", settings.contact.encode()))
        self._secrets: dict[str, Fields] = {}
        self.sites_with_credentials: set[str] = set()
        for site, name, value in settings.headers:
            if is_credential(name):
                self.sites_with_credentials.add(site if site == EVERY_SITE else site_of(site))
            self._secrets.setdefault(site, []).append((name.encode(), value.encode()))
        for origin, credentials in settings.logins:
            self.add_login(origin, credentials)

    def add_login(self, origin: str, credentials: str) -> None:
        self.sites_with_credentials.add(site_of(origin))
        fields = self._secrets.setdefault(origin, [])
        if not any(name.lower() == b"authorization" for name, _ in fields):
            fields.append((b"Authorization", basic(credentials)))

    def build(self, entry: Entry, origin: Origin, extra: Fields) -> tuple[bytes, Fields]:
        """Returns the request, and those of its fields that are secret."""
        target, secrets = entry.target[len(origin.name) :], self._secrets.get(origin.name, [])
        if "*" in self._secrets and origin_of(entry.chain[0] if entry.chain else entry.url) == origin.name:
            secrets = self._secrets["*"] + secrets
        if self._proxy and not origin.name.startswith("https"):
            target, secrets = entry.target, secrets + self._proxy.headers()
        plain = not (extra or secrets)
        if plain and origin.headers_by is self:  # a URL in normal form holds nothing that h11 would refuse
            return b"GET %b %b" % (target.encode(), origin.headers), secrets
        replaced = {name.lower() for name, _ in secrets}
        fields = [(b"Host", origin.name.partition("//")[2].encode())]
        fields += [field for field in self._common + extra if field[0].lower() not in replaced] + secrets
        request = encode_request(target, fields)
        if plain:
            origin.headers_by, origin.headers = self, request.split(b" ", 2)[2]
        return request, secrets


def without_secrets(sent: bytes, secrets: Fields) -> bytes:
    for name, value in secrets:
        sent = sent.replace(b"\r\n%b: %b\r\n" % (name, value), b"\r\n")
    return sent
