"""The file that `cookieFile` names."""

import logging
import time
from collections.abc import Iterable

from larbin_py.conf.settings import Settings
from larbin_py.conf.user_file import read_user_file
from larbin_py.errors import UsageError
from larbin_py.text import timestamp
from larbin_py.web.cookie_file import read_cookies
from larbin_py.web.cookies import Cookie, jar_name
from larbin_py.web.domains import registrable_domain

log = logging.getLogger(__name__)


def load_cookies(settings: Settings, start_hosts: Iterable[str]) -> dict[str, list[Cookie]]:
    """By the name of their jar. A file that cannot log in is refused, or the crawl would go on logged out."""
    if not (file := settings.cookie_file):
        return {}
    if not settings.use_cookies:
        raise UsageError("cookieFile has no effect with `useCookies no`")
    try:
        by_line = read_cookies(read_user_file(file, 16, "which no cookie file is"))
    except ValueError as error:
        raise UsageError(f"{file}, {error}") from None
    if not by_line:
        raise UsageError(f"{file} holds no cookies; log in, and export them again")
    sites = {registrable_domain(host) for host in start_hosts}
    own = {line: cookie for line, (host, cookie) in by_line.items() if registrable_domain(host) in sites}
    # A browser's whole jar has live cookies of other sites, which are of no help.
    needed = own or {line: cookie for line, (_, cookie) in by_line.items()}
    last = max(needed, key=lambda line: needed[line].expires)
    if (expires := needed[last].expires) <= time.time():
        raise UsageError(
            f"{file}, line {last}: this cookie expired at {timestamp(expires)}, and no other"
            f"{' for the site' * bool(own)} is still good; log in, and export them again"
        )
    if sites and not own:
        log.warning("%s has no cookie for %s", file, ", ".join(sorted(sites)[:5]))
    jars: dict[str, list[Cookie]] = {}
    for host, cookie in by_line.values():
        jars.setdefault(jar_name(host, shared=bool(cookie.domain)), []).append(cookie)
    return jars
