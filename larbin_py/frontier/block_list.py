"""Hosts, domains and networks whose owners asked to be left alone."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path

from larbin_py.conf.user_file import read_user_file
from larbin_py.conf.values import domain
from larbin_py.errors import UsageError
from larbin_py.net.guard import real_address
from larbin_py.net.resolver import is_address
from larbin_py.state.folder import sync
from larbin_py.web.domains import domains_of


class BlockList:
    """A line holds a domain (with all its hosts), a URL on one, an address or a network."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.any = False
        self._domains: set[str] = set()
        self._networks: set[IPv4Network | IPv6Network] = set()
        self._prefixes: set[tuple[int, int]] = set()  # the IP versions and prefix lengths in use
        for file in files:
            for number, line in enumerate(
                read_user_file(file, 16, "too much for a block list").splitlines(), 1
            ):
                try:
                    self._add_line(line.partition("#")[0])
                except ValueError as error:
                    raise UsageError(f"{file}:{number}: {error}") from None

    def _add_line(self, line: str) -> None:
        # Words that cannot be hosts are a title, a column's name, or a remark beside the entry.
        for word in re.split(r"[\s,;|\"']+", line):
            if (
                re.search(r"\w\.\w|:.*:|://", word)
                or word.lower() == "localhost"
                or re.fullmatch(r"\.\w+", word)
            ):
                self.add(word)

    def entries(self) -> list[str]:
        return sorted([*self._domains, *map(str, self._networks)])

    def add(self, word: str) -> None:
        self.any = True
        if re.fullmatch(r"[\d.]+/.*|[0-9A-Fa-f.]*:[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*(/.*)?", word):
            network = ip_network(word, strict=False)
        elif is_address(name := domain(word)):
            network = ip_network(real_address(name))
        else:
            self._domains.add(name)
            return
        self._networks.add(network)
        self._prefixes.add((network.version, network.prefixlen))

    def append_to(self, file: Path, host: str) -> None:
        self.add(host)
        with file.open("a") as stream:
            stream.write(f"\n{host if re.search('[.:]', host) else '.' + host}\n")
        sync(file)

    def rule_for(self, host: str) -> str:
        """The entry that blocks a host name or an address, or ""."""
        if self._networks and is_address(host):
            ip = real_address(host)
            around = (
                ip_network((ip, length), False) for version, length in self._prefixes if version == ip.version
            )
            return next((str(network) for network in around if network in self._networks), "")
        return next((name for name in domains_of(host) if name in self._domains), "") if self._domains else ""
