"""Hosts, domains and networks whose owners asked to be left alone."""

import hashlib
import re
from collections.abc import Collection, Iterable
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from weakref import WeakValueDictionary

from larbin_py.conf.user_file import read_user_file
from larbin_py.conf.values import domain
from larbin_py.errors import UsageError
from larbin_py.net.guard import real_address
from larbin_py.net.resolver import is_address
from larbin_py.state.rewriting import rewrite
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


def entry_for(word: str) -> str:
    """A name, URL, address or network in the form that the list gives it. Raises ValueError."""
    if _NETWORK.fullmatch(word):
        return _name_of(ip_network(word, strict=False))
    return str(real_address(name)) if is_address(name := domain(word)) else name


def is_network(entry: str) -> bool:
    return "/" in entry or is_address(entry)


def _name_of(network: Network) -> str:
    return str(network.network_address if network.num_addresses == 1 else network)


def _words_of(line: str) -> list[str]:
    """Words that cannot be hosts are a title, a column's name, or a remark beside the entry."""
    if line.startswith(("!", "@@", "[Adblock")):  # an ad filter's comments and exceptions
        return []
    return [
        word
        for word in _BETWEEN_WORDS.split(_HOSTS_LINE.sub("", line.partition("#")[0]))
        if _ENTRY.search(word) and not (_TIME_OF_DAY.fullmatch(word) or _NUMBER_OR_DATE.fullmatch(word))
    ]


class Entries:
    """Those of one file."""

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
            for word in _words_of(line) if line else ():
                try:
                    self.add(entry_for(word))
                except ValueError as error:
                    raise UsageError(f"{file}:{number}: {error}") from None

    def add(self, entry: str) -> None:
        if is_network(entry):
            self.networks.add(network := ip_network(entry))
            self.prefixes.add((network.version, network.prefixlen))
        else:
            self.domains.add(entry)

    def rule_for(self, host: str) -> str:
        if self.networks and is_address(host):
            ip = real_address(host)
            around = (
                ip_network((ip, length), False) for version, length in self.prefixes if version == ip.version
            )
            return next((_name_of(network) for network in around if network in self.networks), "")
        return next((name for name in domains_of(host) if name in self.domains), "") if self.domains else ""


# A reload builds a new BlockList while the old one lives, so a file that is unchanged is not parsed again.
_IN_USE: WeakValueDictionary[bytes, Entries] = WeakValueDictionary()


def _text_of(file: Path) -> str:
    return read_user_file(file, _MAX_MEGABYTES, "too much for a block list")


def _entries_of(text: str, file: Path) -> Entries:
    digest = hashlib.sha256(text.encode()).digest()
    if (entries := _IN_USE.get(digest)) is None:
        entries = Entries(digest)
        entries.read(text, file)
        _IN_USE[digest] = entries
    return entries


def _line_of(entry: str) -> str:
    """A name with no dot would be read as a remark."""
    return f"{entry}\n" if re.search("[.:]", entry) else f".{entry}\n"


def _without(line: str, entries: Collection[str]) -> str:
    """A line that is left with no entry goes whole, as its remark was about what is taken off."""
    plain = _PLAIN_LINE.match(line)
    listed = [plain[1]] if plain else list(map(entry_for, _words_of(line)))
    kept = [entry for entry in listed if entry not in entries]
    return line if kept == listed else "".join(map(_line_of, kept))


class BlockList:
    """A line holds a domain (with all its hosts), a URL on one, an address or a network."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._parts: dict[Path, Entries] = {}
        self.any = self.any_network = False
        for file in files:
            self._take(file, _entries_of(_text_of(file), file))

    def _take(self, file: Path, entries: Entries) -> None:
        parts = self._parts | {file: entries}
        self._parts = {name: part for name, part in parts.items() if part.domains or part.networks}
        self.any = bool(self._parts)
        self.any_network = any(part.networks for part in self._parts.values())

    def entries(self) -> list[str]:
        """Enough to tell whether the list has changed: each file stands as its digest."""
        return [part.digest.hex() for part in self._parts.values()]

    def listed_in(self, file: Path) -> set[str]:
        part = self._parts.get(file) or Entries()
        return part.domains | set(map(_name_of, part.networks))

    def update(self, file: Path, add: Iterable[str] = (), remove: Collection[str] = ()) -> None:
        """Read a file again, if it exists, and make these changes to it. A bad one changes nothing."""
        text = before = _text_of(file) if file.exists() else ""
        self._take(file, _entries_of(text, file))
        if remove:
            text = "".join(_without(line, remove) for line in text.splitlines(keepends=True))
        if new := sorted(set(add) - self.listed_in(file)):
            text = "\n".join(filter(None, [text.rstrip("\n"), "".join(map(_line_of, new))]))
        if text != before:
            rewrite(file, text)
            self._take(file, _entries_of(text, file))

    def rule_for(self, host: str) -> str:
        """The entry that blocks a host name or an address, or ""."""
        for part in self._parts.values():
            if rule := part.rule_for(host):
                return rule
        return ""
