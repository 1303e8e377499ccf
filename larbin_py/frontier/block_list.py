"""Hosts, domains and networks whose owners asked to be left alone."""

import hashlib
import re
from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from weakref import WeakValueDictionary

from larbin_py.conf.user_file import read_user_file
from larbin_py.conf.values import domain
from larbin_py.errors import UsageError
from larbin_py.net.guard import real_address
from larbin_py.net.resolver import is_address
from larbin_py.state.folder import sync
from larbin_py.web.domains import domains_of

_MAX_MEGABYTES = 500
# Large lists are nearly all names in normal form: alone, after a rank, or as in a hosts file or an ad filter.
_PLAIN_LINE = re.compile(
    r"^(?:0\.0\.0\.0[ \t]++|127\.0\.0\.1[ \t]++|[0-9]++,|\|\||\*?\.)??"
    r"((?:[a-z0-9_-]{1,63}+\.)++[a-z]{2,63}+)\^?$",
    re.MULTILINE,
)
_HOSTS_LINE = re.compile(r"\A\s*(?:0\.0\.0\.0|127\.0\.0\.1)[ \t]+(?=[\w-]+\.[\w.-]*[^\W\d])")
_BETWEEN_WORDS = re.compile(r"[\s,;|^\"']+")
_ENTRY = re.compile(r"\w\.\w|:.*:|://|\Alocalhost\Z|\A\*?\.\w+\Z", re.IGNORECASE)
_NETWORK = re.compile(r"[\d.]+/.*|[0-9A-Fa-f.]*:[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*(/.*)?")
_TIME_OF_DAY = re.compile(r"(?:[\d-]+T)?\d\d?:\d\d:\d\d[\d.:+Z-]{0,13}")
_NUMBER_OR_DATE = re.compile(r"[-+(]?v?\d+\.\d+(?:\.\d+)?[%).]?")

Network = IPv4Network | IPv6Network


class _Entries:
    """Those of one file, or those added since the files were read."""

    def __init__(self, digest: bytes = b"") -> None:
        self.digest = digest  # of the file's text
        self.domains: set[str] = set()
        self.networks: set[Network] = set()
        self.prefixes: set[tuple[int, int]] = set()  # the IP versions and prefix lengths in use

    def read(self, text: str, file: Path) -> None:
        # The plain names come out at the odd places, and all the other text at the even ones.
        pieces = _PLAIN_LINE.split(text)
        self.domains.update(pieces[1::2])
        for number, line in enumerate("".join(pieces[::2]).split("\n"), 1):
            if line:
                try:
                    self._add_line(_HOSTS_LINE.sub("", line.partition("#")[0]))
                except ValueError as error:
                    raise UsageError(f"{file}:{number}: {error}") from None

    def _add_line(self, line: str) -> None:
        if line.startswith(("!", "@@", "[Adblock")):  # an ad filter's comments and exceptions
            return
        # Words that cannot be hosts are a title, a column's name, or a remark beside the entry.
        for word in _BETWEEN_WORDS.split(line):
            if _ENTRY.search(word) and not (_TIME_OF_DAY.fullmatch(word) or _NUMBER_OR_DATE.fullmatch(word)):
                self.add(word)

    def add(self, word: str) -> None:
        if _NETWORK.fullmatch(word):
            network = ip_network(word, strict=False)
        elif is_address(name := domain(word)):
            network = ip_network(real_address(name))
        else:
            self.domains.add(name)
            return
        self.networks.add(network)
        self.prefixes.add((network.version, network.prefixlen))

    def rule_for(self, host: str) -> str:
        if self.networks and is_address(host):
            ip = real_address(host)
            around = (
                ip_network((ip, length), False) for version, length in self.prefixes if version == ip.version
            )
            return next((str(network) for network in around if network in self.networks), "")
        return next((name for name in domains_of(host) if name in self.domains), "") if self.domains else ""


# A reload builds a new BlockList while the old one lives, so a file that is unchanged is not parsed again.
_IN_USE: WeakValueDictionary[bytes, _Entries] = WeakValueDictionary()


def _entries_of(file: Path) -> _Entries:
    text = read_user_file(file, _MAX_MEGABYTES, "too much for a block list")
    digest = hashlib.sha256(text.encode()).digest()
    if (entries := _IN_USE.get(digest)) is None:
        entries = _Entries(digest)
        entries.read(text, file)
        _IN_USE[digest] = entries
    return entries


class BlockList:
    """A line holds a domain (with all its hosts), a URL on one, an address or a network."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._added = _Entries()
        self._parts = [part for part in map(_entries_of, files) if part.domains or part.networks]
        self.any = bool(self._parts)
        self._parts.append(self._added)

    def entries(self) -> list[str]:
        """Enough to tell whether the list has changed: each file stands as its digest."""
        digests = [part.digest.hex() for part in self._parts]
        return digests + sorted([*self._added.domains, *map(str, self._added.networks)])

    def add(self, word: str) -> None:
        self._added.add(word)
        self.any = True

    def append_to(self, file: Path, host: str) -> None:
        self.add(host)
        with file.open("a") as stream:
            stream.write(f"\n{host if re.search('[.:]', host) else '.' + host}\n")
        sync(file)

    def rule_for(self, host: str) -> str:
        """The entry that blocks a host name or an address, or ""."""
        for part in self._parts:
            if rule := part.rule_for(host):
                return rule
        return ""
