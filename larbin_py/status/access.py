"""Who may read the status page, and who may change the crawl."""

import os
import re
import secrets
from ipaddress import ip_address
from pathlib import Path

from larbin_py.errors import LarbinError
from larbin_py.status.local_user import user_at
from larbin_py.status.serving import Refusal, Request

_TOKEN = re.compile(rb"[A-Za-z0-9._~-]{16,200}")
# Only these cannot be a name that a foreign page has pointed at this machine.
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
# It holds only counts, and Prometheus runs as a user of its own.
_OPEN_TO_LOCAL_USERS = "/metrics"
CHALLENGE = {"WWW-Authenticate": "Bearer"}

# The browser's part: run nothing but our own files, and let no other page frame, load or sniff an answer.
GUARD_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def crawl_token(file: Path) -> str:
    """The crawl's secret, which is made on first use."""
    with open(file, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
        stream.seek(0)
        if not (token := stream.read().strip()):
            token = secrets.token_urlsafe(24).encode()
            stream.write(token + b"\n")
    if not _TOKEN.fullmatch(token):
        raise LarbinError(f"{file} must hold 16 to 200 letters, digits or ._~-; delete it to get a new token")
    return token.decode()


class Access:
    def __init__(self, token: str, listen_address: str) -> None:
        self._token = token.encode()
        self._on_loopback = ip_address(listen_address).is_loopback

    def has_token(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and secrets.compare_digest(token.strip().encode(), self._token)

    def may_read(self, request: Request) -> bool:
        if self.has_token(request):
            return True
        return self._is_local(request) and (request.path == _OPEN_TO_LOCAL_USERS or _is_from_owner(request))

    def _is_local(self, request: Request) -> bool:
        if not self._on_loopback or any(name in request.headers for name in _PROXY_HEADERS):
            return False
        return bool(_LOOPBACK_HOST.fullmatch(request.headers.get("host", "localhost")))

    def check(self, request: Request, *, changes: bool) -> None:
        if _from_another_page(request):
            raise Refusal(403, "requests from other web pages are refused")
        if not (self.has_token(request) if changes else self.may_read(request)):
            message = "this needs the header `Authorization: Bearer TOKEN`; the crawl's is in state/token"
            raise Refusal(401, message, CHALLENGE)


def _is_from_owner(request: Request) -> bool:
    """That user could read the token anyway."""
    try:
        ours, theirs = request.stream.ends()
        return user_at(theirs, ours) == os.geteuid()
    except OSError:
        return False


def _from_another_page(request: Request) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
