"""The kinds of value that keys take. Each converter raises ValueError with the reason."""

import ipaddress
import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
lazy from importlib.util import find_spec

from larbin_py.conf.tokens import Tokens
from larbin_py.conf.user_file import read_user_file
from larbin_py.errors import UsageError
from larbin_py.inputs.fields import is_sound_origin, parse_seed
from larbin_py.net.proxy import Proxy
from larbin_py.web.urls import host_of, normalize, origin_of, without_login

NO_LIMIT = 2**62
_NO_LIMIT_WORDS = ("none", "unlimited", "inf")
_FLAG_WORDS = {"yes": True, "on": True, "true": True, "1": True}
_FLAG_WORDS |= {"no": False, "off": False, "false": False, "0": False}
_SIZE = re.compile(r"(\d+(?:\.\d+)?)(?:([kmgt])(i?))?b?", re.IGNORECASE | re.ASCII)
_AGE = re.compile(r"(\d+(?:\.\d+)?)([smhdw]?)", re.IGNORECASE | re.ASCII)
_NOT_CREDENTIALS = re.compile(r"accept(-.*)?|user-agent|from|referer|cache-control|dnt", re.IGNORECASE)
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_SECOND_URL = re.compile(r"[^?]*[,;|]https?://", re.IGNORECASE)
_OUR_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "upgrade", "expect"}
_OUTPUT_MODES = {"0": "none", "1": "save", "2": "mirror", "3": "stats"}


class Secret(str):
    """A value that is masked wherever settings are shown."""

    def __repr__(self) -> str:
        return "'***'"


class Header(NamedTuple):
    site: str  # an origin, or "*"
    name: str
    value: Secret

    @property
    def is_credential(self) -> bool:
        """A site may take its key in a header of any name."""
        return not _NOT_CREDENTIALS.fullmatch(self.name)


class Login(NamedTuple):
    origin: str
    credentials: Secret


class Pace(NamedTuple):
    domain: str
    wait: float
    sockets: int


def whole(least: int = 0, most: int = NO_LIMIT) -> Callable[[str], int]:
    def convert(word: str) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,19}", word):
            raise ValueError(f"'{word}' is not a whole number")
        if not least <= int(word) <= most:
            raise ValueError(
                f"{word} is not " + (f"{least} or more" if most == NO_LIMIT else f"in {least}-{most}")
            )
        return int(word)

    return convert


def depth(word: str) -> int:
    return NO_LIMIT if word.lower() in _NO_LIMIT_WORDS else whole()(word)


def decimal(word: str) -> float:
    if not re.fullmatch(r"\+?([0-9]{1,9}\.?[0-9]*|\.[0-9]+)", word):
        raise ValueError(f"'{word}' is not a number of 0 or more, such as 2 or 0.5")
    return float(word)


def positive(word: str) -> float:
    if not (number := decimal(word)):
        raise ValueError("must be above 0")
    return number


def size(word: str) -> int:
    if not (found := _SIZE.fullmatch(word)) or len(word) > 20:
        raise ValueError(f"'{word}' is not a size, such as 50000, 200k or 1G")
    power = "kmgt".index(found[2].lower()) + 1 if found[2] else 0
    return min(math.ceil(float(found[1]) * (1024 if found[3] else 1000) ** power), NO_LIMIT)


def age(word: str) -> float:
    if not (found := _AGE.fullmatch(word)):
        raise ValueError(f"'{word}' is not an age, such as 90s, 30m, 12h or 7d")
    return float(found[1]) * _SECONDS_IN[found[2].lower()]


def one_of(*choices: str) -> Callable[[str], str]:
    def convert(word: str) -> str:
        if word.lower() not in choices:
            raise ValueError(f"'{word}' is not one of {', '.join(choices)}")
        return word.lower()

    return convert


def origin(word: str) -> str:
    return origin_of(normalize(url(word)))


def output_mode(word: str) -> str:
    if word.isdecimal():
        return _OUTPUT_MODES.get(word, "none")  # as in Larbin, any other number stores nothing
    return one_of("warc", "save", "mirror", "files", "stats", "none")(word)


def path(word: str) -> Path:
    if not word:
        raise ValueError("the path is empty")
    return Path(os.path.expanduser(word))


def archive(word: str) -> str:
    """An s3:// URL, or the absolute path of a folder."""
    if not re.match(r"\w+:/|s3:", word, re.IGNORECASE):
        return str(path(word).absolute())
    if not (found := re.fullmatch(r"(?i:s3)://([\w.-]{3,255})(/[^@?]*)?", word, re.ASCII)):
        raise ValueError(
            "write s3://bucket/prefix or a folder; credentials and endpoints go in AWS_ variables"
        )
    if not find_spec("boto3"):
        raise ValueError("S3 needs boto3: pip install 'larbin-py[s3]'")
    return f"s3://{found[1]}{found[2] or ''}".rstrip("/")


def header_text(word: str) -> str:
    if not word.strip() or not word.isprintable():
        raise ValueError("must be one line of printable text")
    return word.strip()


def secret(word: str) -> Secret:
    """The word itself, or what `env:NAME` or `file:PATH` holds."""
    source, _, name = word.partition(":")
    if source == "env":
        if name not in os.environ:
            raise ValueError(f"the environment has no variable {name}")
        word = os.environ[name]
    elif source == "file":
        try:
            word = read_user_file(path(name), 1, "too much for a secret")
        except UsageError as error:
            raise ValueError(error) from None
    return Secret(header_text(word.strip()))


def url(word: str) -> str:
    """Kept as typed, since it may hold credentials."""
    try:
        normalize(word)
    except ValueError as error:
        raise ValueError(f"'{without_login(word)}': {error}; write it as https://host/path") from None
    if _SECOND_URL.match(word):
        raise ValueError("takes one URL; write the key again for each")
    try:
        parse_seed(word)  # as the crawl will, which is stricter about host names
    except ValueError as error:
        raise ValueError(f"'{without_login(word)}': {error}") from None
    return word


def domain(word: str) -> str:
    name = word.removeprefix("*").strip(".")
    try:
        normal = normalize(name if "://" in name else f"http://{name}/")
        if not is_sound_origin(origin_of(normal)):
            raise ValueError
        return host_of(normal)
    except ValueError:
        raise ValueError(f"'{word}' is not a domain name") from None


def address(word: str) -> str:
    return "127.0.0.1" if word.lower() == "localhost" else str(ipaddress.ip_address(word.strip("[]")))


def network(word: str) -> str:
    return str(ipaddress.ip_network(word, strict=False))


def name_server(word: str) -> str:
    host, _, port = word.rpartition(":")
    if word.count(":") == 1 or host.endswith("]"):
        address(host)
        whole(1, 65535)(port)
        return word
    return address(word)


def pattern(word: str) -> str:
    try:
        re.compile(word)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"'{word[:200]}' is not a regular expression: {error}") from None
    return word


def flag(tokens: Tokens) -> bool:
    return _FLAG_WORDS[tokens.take().lower()] if tokens.peek().lower() in _FLAG_WORDS else True


def header(tokens: Tokens) -> Header:
    site, name = tokens.take(), tokens.take().removesuffix(":")
    if not _HEADER_NAME.fullmatch(name) or name.lower() in _OUR_HEADERS:
        raise ValueError("takes a site (a URL or *), a header name that is not about framing, and a value")
    return Header(site if site == "*" else origin(site), name, secret(tokens.take()))


def login(tokens: Tokens) -> Login:
    site, credentials = origin(tokens.take()), secret(tokens.take())
    if ":" not in credentials:
        raise ValueError("the credentials must be USER:PASSWORD")
    return Login(site, credentials)


def pace(tokens: Tokens) -> Pace:
    return Pace(domain(tokens.take()), decimal(tokens.take()), whole(1)(tokens.take()))


def proxy(tokens: Tokens) -> Proxy | None:
    """Larbin's `HOST PORT`, or a URL."""
    word: str = secret(tokens.take())
    if word.lower() == "none":
        return None
    if "://" not in word:
        word = (
            f"http://{word}"
            if re.search(r":\d+$", word)
            else f"http://{word}:{whole(1, 65535)(tokens.take())}"
        )
    try:
        parts = urlsplit(word)
        scheme = one_of("http", "socks5", "socks5h")(parts.scheme)
        port = parts.port or (8080 if scheme == "http" else 1080)
        host = host_of(normalize(f"http://{parts.netloc.rpartition('@')[2]}"))
    except ValueError:
        raise ValueError("takes HOST PORT, http://[USER:PASSWORD@]HOST:PORT or socks5://...") from None
    return Proxy(scheme != "http", host, port, unquote(parts.username or ""), unquote(parts.password or ""))


def type_pairs(tokens: Tokens) -> list[tuple[str, str]]:
    pairs = []
    while (content_type := tokens.take().lower()) != "end":
        extension = tokens.take()
        if not re.fullmatch(r"[\w.+-]+", extension) or extension.lower() == "end":
            raise ValueError(f"'{content_type}' needs a file extension; the list ends with `end end`")
        pairs.append((content_type, extension))
    if tokens.peek().lower() == "end":
        tokens.take()
    return pairs
