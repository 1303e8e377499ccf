"""This node among the others: who is there, how they are doing, and what they say."""

import json
import os
import socket
from typing import NamedTuple

from larbin_py.errors import LarbinError, UsageError
from larbin_py.frontier.seen import KEY_SIZE
from larbin_py.frontier.shared import totals
from larbin_py.frontier.shared.history import KEEP_SECONDS
from larbin_py.frontier.shared.server import PARTITIONS, Json, Server, ServerTrouble
from larbin_py.frontier.shared.values import SharedValues
from larbin_py.state.database import Notes

FORMAT_VERSION = "2"


class News(NamedTuple):
    messages: list[Json]  # what the other nodes have said
    values_changed: bool


class Membership:
    def __init__(self, server: Server, notes: Notes, folder_name: str, lease: float) -> None:
        self._server, self._notes, self._lease = server, notes, lease
        if not notes.get("node"):
            notes.set("node", f"{socket.gethostname()}/{folder_name}/{os.urandom(2).hex()}")
        self.name: str = notes.get("node")
        #: The key of the fingerprints. It also tells one crawl from another.
        self.key: str = notes.get("cluster_key", "")
        self.values = SharedValues(notes)
        self.others: dict[str, Json] = {}
        self._to_say: list[str] = []
        self._after: str | None = None  # how far the talk is read
        self._beat = 0.0  # this node's latest, on the server's clock
        self._crawl_is_young = False

    def look(self) -> None:
        """Read how the cluster stands, without being counted in it. It starts the crawl if there is none."""
        self.values.take_answer(self._ask({}), sent=False)

    def say(self, message: Json) -> None:
        self._to_say.append(json.dumps(message | {"from": self.name}))

    def unsay(self) -> None:
        """Drop the messages that have not gone out."""
        self._to_say = []

    def leave(self, figures: Json) -> None:
        """At the end. It writes nothing to the folder, whose last checkpoint is made."""
        self._ask(self._report(figures, {"partitions": 0, "feeding": False}, alive=False))

    def _report(self, figures: Json, more: Json, *, alive: bool) -> Json:
        report = json.dumps({name: figures[name] for name in totals.SHARED} | more)
        ask = {"key": self.key, "name": self.name, "figures": report, "alive": alive, "say": self._to_say}
        return ask | self.values.to_send() | ({"after": self._after} if self._after else {})

    def beat(self, figures: Json, more: Json, *, alive: bool) -> News:
        answer = self._ask(self._report(figures, more, alive=alive))
        self._to_say, self._after = [], answer["after"]
        messages = [message for message in map(json.loads, answer["heard"]) if message["from"] != self.name]
        return News(messages, self.values.take_answer(answer, sent=True))

    def _ask(self, ask: Json) -> Json:
        ask = ask | {"lease": self._lease, "version": FORMAT_VERSION}
        # A server can lose a crawl that has only just begun. The nodes still have all that they told it.
        if not self.key or self._crawl_is_young:
            ask["create"] = self.key or os.urandom(KEY_SIZE).hex()
        answer = self._server.heartbeat(ask)
        if self.key and answer["key"] != self.key:
            raise LarbinError(
                "the cluster's server no longer holds the crawl that this folder belongs to. "
                "Restore the server's data, or start over with --scratch (stored pages stay)"
            )
        self.others = {
            name: json.loads(node["figures"]) | {"alive": node["alive"], "beat": node["beat"]}
            for name, node in answer["nodes"].items()
            if name != self.name
        }
        self._beat = answer["nodes"].get(self.name, {}).get("beat", 0)
        if answer["version"] == "1":
            self._migrate()
            return self._ask(ask)
        if answer["version"] != FORMAT_VERSION:
            raise UsageError(
                f"cluster: the crawl has format version {answer['version']}; use a newer larbin-py"
            )
        self.key, self._crawl_is_young = answer["key"], answer["age"] < KEEP_SECONDS
        self._notes.set("cluster_key", self.key)
        return answer

    def _migrate(self) -> None:
        if running := self.running_others:
            raise ServerTrouble(f"nodes of an older larbin-py have yet to stop: {', '.join(running)}")
        self._server.migrate()

    @property
    def running_others(self) -> list[str]:
        return sorted(name for name, node in self.others.items() if node["alive"])

    @property
    def responsive_others(self) -> list[str]:
        since = self._beat - totals.SILENT_SECONDS
        return [name for name in self.running_others if self.others[name]["beat"] >= since]

    @property
    def alive(self) -> list[str]:
        return sorted([self.name, *self.running_others])

    @property
    def share(self) -> int:
        """How many partitions are this node's due."""
        each, extra = divmod(PARTITIONS, len(alive := self.alive))
        return each + (alive.index(self.name) < extra)

    def whole(self, own: Json, partitions: int) -> Json:
        """This node's figures, with those that can be added up taken over all nodes."""
        mine = own | {"alive": True, "partitions": partitions, "beat": self._beat}
        return own | totals.of_all(self.name, {self.name: mine} | self.others)


def forget_crawl(url: str, name: str, lease: float) -> bool:
    """For --scratch. Returns False, and forgets nothing, while nodes are at work on it."""
    server = Server(url, name)
    try:
        server.connect()
        if any(node["alive"] for node in server.heartbeat({"lease": lease})["nodes"].values()):
            return False
        server.forget()
        return True
    finally:
        server.close()
