"""Named values that hold for the whole cluster: the pause, the dropped hosts and the agreed settings.

Every node keeps a copy, and the latest change of each value wins. A node puts back what the server has lost.
"""

import os
from typing import Any, NamedTuple

from larbin_py.frontier.shared.server import Json
from larbin_py.state.database import Notes


class _Change(NamedTuple):
    value: Any
    time: int = 0  # on the server's clock, in milliseconds; 0 until the server has had it


class SharedValues:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._latest = {name: _Change(*change) for name, change in notes.get("cluster_values", {}).items()}
        self._unsent = {name for name, change in self._latest.items() if not change.time}
        self._revision: str | None = None  # of the server's values, when they were last read

    def get(self, name: str, default: Any = None) -> Any:
        return self._latest[name].value if name in self._latest else default

    def with_prefix(self, prefix: str) -> dict[str, Any]:
        names = [name for name in self._latest if name.startswith(prefix)]
        return {name.removeprefix(prefix): self._latest[name].value for name in names}

    def set(self, name: str, value: object) -> None:
        self._latest[name] = _Change(value)
        self._unsent.add(name)
        self._notes.set("cluster_values", self._latest)

    def to_send(self) -> Json:
        """This node's part of a heartbeat."""
        changes = {name: self._latest[name]._asdict() for name in self._unsent}
        return {"changes": changes, "revision": self._revision, "next_revision": os.urandom(8).hex()}

    def take_answer(self, answer: Json, *, sent: bool) -> bool:
        """Returns whether any value may have changed. `sent` says that the server took `to_send`."""
        if "values" not in answer:
            return False
        self._revision = answer["revision"]
        theirs = {name: _Change(**change) for name, change in answer["values"].items()}
        self._unsent = {
            name
            for name, ours in self._latest.items()
            if (ours.time > theirs.get(name, _Change(None)).time if ours.time else not sent)
        }
        self._latest |= {name: change for name, change in theirs.items() if name not in self._unsent}
        self._notes.set("cluster_values", self._latest)
        return True
