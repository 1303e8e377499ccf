"""The values that a line of input may hold: URL or host name, priority, depth and tag."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address

from larbin_py.inputs.seed import Rejected, Seed
from larbin_py.web.urls import MAX_URL_LENGTH, login_of, normalize, origin_of, without_login

MAX_NUMBER = 2**31 - 1  # of a priority or depth
MAX_TAG_LENGTH = 1000
NOT_A_URL = "not a URL or host name"

Warn = Callable[[str, ValueError], None]  # takes the name of an option, and what is wrong with its value

_MAX_SHOWN = 200
_BETWEEN_JSON_STRINGS = re.compile(r'((?<!\\)"(?:\s*+:\s*+[-\w.]++)?\s*+[:,]\s*+")')

# Most input is in normal form already, and seeing that is several times quicker than parsing it.
# These patterns may miss a normal URL, but must match no other.
_LABEL = r"(?!xn--)[a-z0-9-]{1,63}+\."
_NAME = rf"(?:{_LABEL}){{1,8}}+[a-z]{{2,63}}+"
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_PORT = r":(?!80/|443/)(?:[1-5][0-9]{4}|[1-9][0-9]{0,3})"
_SEGMENT = r"/(?!\.|%2[eE])[A-Za-z0-9._~!$&'()*+,;=:@%-]{0,500}+"
_QUERY = r"\?[A-Za-z0-9._~!$&()*+,;=:@%/?-]{0,4000}+"
is_normal_url = re.compile(
    rf"https?://(?:{_NAME}|(?:{_OCTET}\.){{3}}{_OCTET})(?:{_PORT})?(?:{_SEGMENT}){{1,50}}+(?:{_QUERY})?"
).fullmatch
is_normal_host = re.compile(_NAME).fullmatch

_WEB_SCHEME = re.compile(r"https?:", re.IGNORECASE)
_OTHER_SCHEME = re.compile(r"[a-z][a-z0-9+-]*+:/|(?:mailto|tel|sip|xmpp|data|javascript|urn):", re.IGNORECASE)
_BARE = re.compile(
    r"(?:[^\s/?#@:,;]++:[^\s/?#]*@)?(?P<host>\[[0-9A-Fa-f:.]++\]|[^\s/?#@:,;|]++)"
    r"(?::(?P<port>[0-9]{1,5}))?(?:[/?#]|\Z)"
)
# The URL standard lets a host hold commas, quotes and the like. Here they mean a misread row.
is_sound_origin = re.compile(r"https?://(?:\[.*\]|(?:[a-z0-9_-]{1,63}+\.?)++)(?::[0-9]+)?").fullmatch
_LONG_AUTHORITY = re.compile(r"(?:https?:[/\\]*+)?(?:[^/?#]*@)?+[^/?#]{300}", re.IGNORECASE)
_TOP_LEVEL = re.compile(r"\.(?:[a-z]{2,}|xn--[a-z0-9-]+)\.?\Z")
_SECOND_URL = re.compile(r"\s\W?https?://", re.IGNORECASE)
_UNREADABLE = re.compile("[\ufffd\ud800-\udfff]")
_CONTROL = re.compile("[\0-\x1f\x7f]")
_UNFIT_TO_SHOW = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")
# Spreadsheets write 5 as 5.0 or 5E+00.
_NUMBER = re.compile(r"[+-]?[0-9]{1,18}(?:[.,]0{1,2}|(?:\.[0-9]+)?[eE][+-]?[0-9]{1,2})?")
# The number must be whole, so 1.200 can only be 1200. But 1.000 may be 1 or 1000, and is refused.
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}(?![.,]000\Z)([., '])[0-9]{3}(?:\1[0-9]{3})*")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")  # as in accounts
_NO_NUMBER = re.compile(r"-|n/?a|nan|null|none|#n/a|#[a-z/0]{3,6}[!?]", re.IGNORECASE)
_SPACE = " \t\r\n\xa0\u200b\u202f\u3000\ufeff"


def parse_seed(text: str) -> Seed:
    """One URL, or a bare host name with any port and path. Raises ValueError with the reason."""
    text = text.strip(_SPACE)
    if is_normal_url(text):
        return Seed(text, text)
    if text.count("/") == 2 and is_normal_url(url := text + "/"):
        return Seed(url, text)
    if is_normal_host(text):
        return Seed(f"https://{text}/", text)
    if len(text) > MAX_URL_LENGTH:
        raise ValueError(f"longer than {MAX_URL_LENGTH} characters")
    if not text.isascii() and _LONG_AUTHORITY.match(text):  # Punycode takes quadratic time
        raise ValueError("not a valid host name")
    absolute = text if _WEB_SCHEME.match(text) else _with_scheme(text)
    if not text.isprintable() or "\ufffd" in text or " " in text:
        if _CONTROL.search(text):
            raise ValueError("the URL holds a control character")
        if _UNREADABLE.search(text):
            raise ValueError("the URL is not valid UTF-8")
        if _SECOND_URL.search(text):
            raise ValueError("more than one URL")
    url = normalize(absolute)
    if len(url) > MAX_URL_LENGTH:
        raise ValueError(f"longer than {MAX_URL_LENGTH} characters once escaped")
    if not is_sound_origin(origin_of(url)):
        raise ValueError("not a valid host name")
    login = login_of(absolute)
    if login is None:
        return Seed(url, text)
    given = without_login(text)
    return Seed(url, url if given == text else given, login=login)


def has_scheme(text: str) -> bool:
    return _WEB_SCHEME.match(text) is not None


def _with_scheme(text: str) -> str:
    if _OTHER_SCHEME.match(text):
        raise ValueError("only http and https URLs can be fetched")
    if text.count(":") > 1 and "%" not in text:
        with suppress(ValueError):
            return f"http://[{IPv6Address(text)}]"
    if not (bare := _BARE.match(text)) or not ("." in text or ":" in text or "localhost" in text.lower()):
        raise ValueError(NOT_A_URL)
    host, port = bare["host"].lower(), bare["port"]
    if host.startswith("[") or host == "localhost":
        is_local = True
    elif _TOP_LEVEL.search(host if host.isascii() else _ascii_name(host)):
        is_local = False
    elif _is_ipv4(host):
        is_local = True
    elif port and host[0].isalpha():  # "intranet:8080", but not "12:30"
        is_local = False
    else:
        raise ValueError(NOT_A_URL)
    is_secure = int(port) == 443 if port else not is_local
    return ("https://" if is_secure else "http://") + text


def _ascii_name(host: str) -> str:
    try:
        return origin_of(normalize("http://" + host))
    except ValueError:
        raise ValueError(NOT_A_URL) from None


def _is_ipv4(host: str) -> bool:
    """Only in full: to a URL parser, "1.5" is an address too."""
    try:
        IPv4Address(host)
    except ValueError:
        return False
    return True


def with_options(seed: Seed, priority: object, depth: object, tag: object, warn: Warn) -> Seed:
    """The seed with values from table cells or JSON. One that is None, empty or bad is left unset."""
    return Seed(
        seed.url,
        seed.given,
        _option("priority", _number, priority, warn) or 0,
        _option("depth", _number, depth, warn),
        _option("tag", _tag, tag, warn),
        login=seed.login,
    )


def _option[Value](
    name: str, parse: Callable[[str, object], Value | None], value: object, warn: Warn
) -> Value | None:
    try:
        return None if value is None else parse(name, value)
    except ValueError as error:
        warn(name, error)
        return None


def _number(name: str, value: object) -> int | None:
    lowest = -MAX_NUMBER if name == "priority" else 0
    if not (text := str(value).strip(_SPACE)):
        return None
    if _NO_NUMBER.fullmatch(text):
        return None
    digits = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if negative := _NEGATIVE.fullmatch(digits):
        digits = "-" + (negative[1] or negative[2])
    if grouped := _GROUPED.fullmatch(digits):
        digits = digits.replace(grouped[1], "")
    if _NUMBER.fullmatch(digits):
        number = float(digits.replace(",", "."))
        if number.is_integer() and lowest <= number <= MAX_NUMBER:
            return int(number)
    raise ValueError(f"{name} must be a whole number from {lowest} to {MAX_NUMBER}, not {shown(text)[:40]}")


def _tag(name: str, value: object) -> str | None:
    if type(value) not in (str, int, float):
        raise ValueError(f"the {name} must be text or a number")
    tag = str(value).strip(_SPACE)
    if len(tag) > MAX_TAG_LENGTH:
        raise ValueError(f"the {name} is longer than {MAX_TAG_LENGTH} characters")
    if "\0" in tag:
        raise ValueError(f"the {name} holds a NUL character")
    if not tag.isascii() and _UNREADABLE.search(tag):
        raise ValueError(f"the {name} is not valid UTF-8")
    return tag or None


def rejection(line: int, text: str, reason: object) -> Rejected:
    return Rejected(line, shown(text), str(reason))


def shown(text: str) -> str:
    """Bad text cannot be parsed for credentials, so all that might be some is left out."""
    text = text.strip(_SPACE)
    if "@" in text:
        # No login reaches from one string of JSON into the next.
        parts = _BETWEEN_JSON_STRINGS.split(text) if text.startswith(('{"', '["', '{ "')) else [text]
        text = "".join(map(_less_any_login, parts))
    if len(text) > _MAX_SHOWN:
        text = text[: _MAX_SHOWN - 1] + "…"
    return text if text.isprintable() else _UNFIT_TO_SHOW.sub(" ", text)


def _less_any_login(text: str) -> str:
    if (at := text.rfind("@")) < 0:
        return text
    slashes = text.find("//", 0, at)
    if slashes >= 0 and "@" not in text[:slashes]:
        return text[: slashes + 2] + text[at + 1 :]
    return text[at + 1 :] if ":" in text[:at] else text
