"""A Netscape cookies.txt, as browser extensions, curl and wget write it."""

import math
import re

from larbin_py.web.cookies import CONTROLS, FOR_EVER, MAX_COOKIE_SIZE, Cookie
from larbin_py.web.urls import host_of, normalize

_HTTP_ONLY = "#httponly_"
_FIELDS = "domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name and value"
# Pasting turns tabs into spaces, and an editor drops the tab before an empty value.
_LINE = re.compile(
    r"""(?P<domain>\S++) [ \t]++ (?P<subdomains>true|false) [ \t]++ (?P<path>/[^\t]*?) [ \t]++
        (?P<secure>true|false) (?: \t(?=\t) | [ \t]++ (?P<expiry>\S++) ) (?P<pair>[ \t].*)""",
    re.IGNORECASE | re.VERBOSE,
)


def read_cookies(text: str) -> dict[int, tuple[str, Cookie]]:
    """Each cookie and its host, by line. Raises ValueError, which names the line and never quotes it."""
    if re.match(r"\s*(\{|\[\s*[{\]])", text):
        raise ValueError("line 1: this is JSON; export the cookies in the Netscape format (cookies.txt)")
    cookies = {}
    for number, line in enumerate(text.split("\n"), 1):
        if http_only := (line := line.strip()).lower().startswith(_HTTP_ONLY):
            line = line[len(_HTTP_ONLY) :]
        if line and not line.startswith("#"):
            try:
                host, cookie = _read_line(line)
                cookies[number] = host, cookie._replace(for_scripts=not http_only)
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
    return cookies


def _read_line(line: str) -> tuple[str, Cookie]:
    if len(line) > 2 * MAX_COOKIE_SIZE:
        raise ValueError(f"it is longer than a cookie may be ({MAX_COOKIE_SIZE} bytes)")
    if not (fields := _LINE.fullmatch(line)):
        raise ValueError(f"a cookie needs these fields, with tabs between them: {_FIELDS}")
    pair = fields["pair"][1:]
    name, _, value = pair.partition("\t") if "\t" in pair else pair.strip().partition(" ")
    name, value = name.strip(), value.strip()
    if CONTROLS.search(name + value):
        raise ValueError("it has more than seven fields, or a control character")
    try:
        expires = float(fields["expiry"] or 0)
    except ValueError:
        expires = math.nan
    if not math.isfinite(expires):
        raise ValueError("the expiry must be seconds since 1970, or 0")
    host = _host_in(fields["domain"].removeprefix("."))
    domain = host if fields["subdomains"].lower() == "true" else ""
    # A jar holds a header's bytes as Latin-1.
    name, value = (part.encode(errors="surrogateescape").decode("latin-1") for part in (name, value))
    secure = fields["secure"].lower() == "true"
    return host, Cookie(name, value, domain, fields["path"], secure, expires if expires > 0 else FOR_EVER)


def _host_in(domain: str) -> str:
    """wget adds a port, and curl writes an IPv6 address with no brackets."""
    if domain.count(":") > 1 and "[" not in domain:
        domain = f"[{domain}]"
    try:
        if "/" not in domain:
            return host_of(normalize(f"http://{domain}/"))
    except ValueError:
        pass
    raise ValueError("the first field is not a host name")
