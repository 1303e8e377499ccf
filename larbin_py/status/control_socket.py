"""The Unix socket that commands use. A request and its answer are each one line of JSON."""

import json
import sqlite3
from typing import Any

from larbin_py.errors import LarbinError
from larbin_py.inputs.seed import Batch, Rejected, Seed
from larbin_py.net.failure import Failure
from larbin_py.net.listener import Client
from larbin_py.status.console import Console, Feeding
from larbin_py.status.why import follow

_MAX_LINE = 200_000_000


class ControlClient(Client):
    def __init__(self, console: Console) -> None:
        self._console = console
        self._received = bytearray()
        self._feeding: Feeding | None = None

    def busy(self) -> bool:
        return self._feeding is not None

    def on_data(self, data: bytes) -> None:
        self._received += data
        if len(self._received) > _MAX_LINE:
            self.stream.close()
        elif b"\n" in data:
            *lines, self._received = self._received.split(b"\n")
            for line in lines:
                self._handle(line)

    def on_close(self, failure: Failure | None) -> None:
        if self._feeding:
            self._feeding.close()

    def _handle(self, line: bytearray) -> None:
        try:
            request = json.loads(line)
            self._act(request["action"], request)
        except LarbinError as error:
            self._send({"error": str(error), "exit_status": error.exit_status})
        except (ValueError, KeyError, TypeError) as error:
            self._send({"error": f"the request was not understood: {error!r}", "exit_status": 2})
        except (OSError, sqlite3.OperationalError) as error:
            self._send({"error": f"the crawl could not write: {error}", "exit_status": 1})
            raise

    def _act(self, action: str, request: dict[str, Any]) -> None:
        console = self._console
        match action:
            case "status":
                self._answer(console.figures())
            case "page":
                self._answer(console.page_url)
            case "view":
                console.view(request["name"], request["arguments"], self._answer)
            case "why":
                follow(console.why, request["url"], self._answer)
            case "pause" | "resume" | "stop" | "reload" | "checkpoint" | "restraints":
                self._answer(getattr(console, action)())
            case "block" | "unblock":
                self._answer(getattr(console, action)(request["names"]))
            case "reach":
                console.reach(request["name"], self._answer)
            case "pace":
                console.set_pace(request["name"], request["wait"], request["sockets"])
                self._answer(None)
            case "requeue":
                console.requeue(request["order"], self._answer)
            case "feed":
                self._feeding = self._feeding or console.feeding(request["name"])
                seeds = [
                    Seed(seed, seed) if isinstance(seed, str) else Seed(*seed) for seed in request["seeds"]
                ]
                self._feeding.add(Batch(seeds, list(map(Rejected._make, request["rejected"]))))
                self._answer(None)
            case "fed":
                self._feeding = self._feeding or console.feeding(request["name"])
                self._answer(self._feeding.finish())
                self._feeding = None
            case _:
                raise ValueError(action)

    def _answer(self, result: object) -> None:
        self._send({"result": result})

    def _send(self, message: dict[str, object]) -> None:
        self.stream.send(json.dumps(message).encode() + b"\n")
