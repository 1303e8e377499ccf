"""This node among the others: who is there, how they are doing, and what they say."""

import json
import os
import socket
from collections import Counter
from typing import Any

from larbin_py.errors import LarbinError, UsageError
from larbin_py.frontier.seen import KEY_SIZE
from larbin_py.frontier.shared.server import PARTITIONS, Json, Server
from larbin_py.state.database import Notes

FORMAT_VERSION = "1"
_SUMMED = ("pages", "failed")
_SUMMED_WHILE_ALIVE = ("pages_per_s", "bytes_per_s")
_SUMMED_BY_NAME = ("outcomes", "refused_links", "changes", "totals")
_SHARED = ("state", "memory_bytes", *_SUMMED, *_SUMMED_WHILE_ALIVE, *_SUMMED_BY_NAME)


class Membership:
    def __init__(self, server: Server, notes: Notes, folder_name: str, lease: float) -> None:
        self._server, self._notes, self._lease = server, notes, lease
        if not notes.get("node"):
            notes.set("node", f"{socket.gethostname()}/{folder_name}/{os.urandom(2).hex()}")
        self.name: str = notes.get("node")
        self.key: str = notes.get(
            "cluster_key", ""
        )  # of the fingerprints; it also tells one crawl from another
        self.others: dict[str, Json] = {}
        self._to_say: list[tuple[str, str]] = []
        self._after: dict[str, str] = {}

    def join(self) -> None:
        create = (
            {} if self.key else {"create": {"key": os.urandom(KEY_SIZE).hex(), "version": FORMAT_VERSION}}
        )
        key, version = self._server.heartbeat(create | {"lease": self._lease, "after": {}})["crawl"]
        if version and version != FORMAT_VERSION:
            raise UsageError(f"cluster: the crawl has format version {version}; use a newer larbin-py")
        self.key = self.key or key
        self._notes.set("cluster_key", self.key)

    def say(self, message: Json, *, for_good: bool = False) -> None:
        self._to_say.append(("rules" if for_good else "talk", json.dumps(message | {"from": self.name})))

    def beat(self, figures: Json, more: Json, *, alive: bool = True) -> list[Json]:
        """Returns what the nodes have said since the last time."""
        report = json.dumps({name: figures[name] for name in _SHARED} | more)
        ask = {"key": self.key, "name": self.name, "figures": report, "alive": alive, "say": self._to_say}
        answer = self._server.heartbeat(ask | {"lease": self._lease, "after": self._after})
        if answer["crawl"][0] != self.key:
            raise LarbinError(
                "the cluster's server no longer holds the crawl that this folder belongs to. "
                "Restore the server's data, or start over with --scratch (stored pages stay)"
            )
        self._to_say, self._after = [], answer["after"]
        self.others = {
            name: json.loads(text) | {"alive": alive}
            for name, text, alive in answer["nodes"]
            if name != self.name
        }
        return list(map(json.loads, answer["heard"]))

    @property
    def alive(self) -> list[str]:
        return sorted([self.name, *(name for name, node in self.others.items() if node["alive"])])

    @property
    def share(self) -> int:
        """How many partitions are this node's due."""
        each, extra = divmod(PARTITIONS, len(alive := self.alive))
        return each + (alive.index(self.name) < extra)

    def whole(self, own: Json, partitions: int) -> Json:
        """This node's figures, with those that can be added up taken over all nodes."""
        nodes: dict[str, Json] = {self.name: own | {"alive": True, "partitions": partitions}} | self.others
        totals: dict[str, Any] = {name: sum(node[name] for node in nodes.values()) for name in _SUMMED}
        totals |= {
            name: sum(node[name] for node in nodes.values() if node["alive"]) for name in _SUMMED_WHILE_ALIVE
        }
        totals |= {
            name: dict(sum((Counter(node[name]) for node in nodes.values()), Counter()))
            for name in _SUMMED_BY_NAME
        }
        totals["totals"] = dict.fromkeys(own["totals"], 0) | totals["totals"]
        totals["nodes"] = [
            {"name": name, "self": name == self.name, "pages": node["pages"]}
            | {
                field: node[field] if node["alive"] else 0
                for field in ("pages_per_s", "partitions", "memory_bytes")
            }
            | {"state": node["state"] if node["alive"] else "gone"}
            for name, node in sorted(nodes.items())
        ]
        return own | totals


def forget_crawl(url: str, name: str, lease: float) -> bool:
    """For --scratch. Returns False, and forgets nothing, while nodes are at work on it."""
    server = Server(url, name)
    try:
        server.connect()
        if any(alive for _, _, alive in server.heartbeat({"lease": lease, "after": {}})["nodes"]):
            return False
        server.forget()
        return True
    finally:
        server.close()
