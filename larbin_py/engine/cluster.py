"""Joins a node to its cluster: the shared frontier, and orders and questions that concern every node."""

import contextlib
import os
from collections.abc import Callable
from typing import Any

from larbin_py.engine.controls import Controls
from larbin_py.engine.figures import own_figures
from larbin_py.engine.visit import Visit
from larbin_py.errors import LarbinError
from larbin_py.frontier.seen import HrefCache
from larbin_py.frontier.shared.frontier import SharedFrontier
from larbin_py.frontier.site import Errand
from larbin_py.net.client import Exchange
from larbin_py.status.why import Story, best_of

ANSWER_SECONDS = 3


class ClusterControls(Controls):
    """Does here what it is told, and tells the other nodes to do the same."""

    def connect(self) -> None:
        """Give the store, newly opened, the shared frontier in place of its own."""
        g, store = self._g, self._g.store
        self._questions: dict[str, Callable[[Story], None]] = {}
        store.frontier = self._frontier = SharedFrontier(
            g.settings,
            g.poller,
            store.db,
            store.notes,
            store.ledger,
            store.sites,
            own_figures=lambda: own_figures(g) | {"feeding": not g.feeder.exhausted},
            hear=lambda message: g.poller.after(0, g.unless_rolled_back(lambda: self._hear(message))),
            on_reset=self._forget_sent_links,
        )
        g.pool.permit = self._may_go_on
        self._frontier.start()

    def _forget_sent_links(self) -> None:
        self._g.store.hrefs = HrefCache(self._g.store.ledger.key)

    def _may_go_on(self, exchange: Exchange) -> bool:
        if not isinstance(exchange, Visit):
            return True
        entry = exchange.entry
        return self._frontier.holds((entry.owner if isinstance(entry, Errand) else exchange.site).host)

    def _tell(self, action: str, *arguments: object, for_good: bool = False) -> None:
        self._frontier.members.say({"action": action, "arguments": arguments}, for_good=for_good)

    def pause(self) -> None:
        super().pause()
        self._tell("pause", for_good=True)

    def resume(self) -> None:
        super().resume()
        self._tell("resume", for_good=True)

    def stop(self) -> None:
        super().stop()
        self._tell("stop")

    def reload(self) -> str:
        message = super().reload()
        self._tell("reload")
        return message

    def drop_host(self, host: str) -> None:
        super().drop_host(host)
        self._tell("drop_host", host, for_good=True)

    def requeue(self, order: dict[str, Any], done: Callable[[int | None], None]) -> None:
        super().requeue(order, done)
        self._tell("requeue", order)

    def why(self, text: str, answer: Callable[[Story], None]) -> None:
        stories: list[Story] = []
        super().why(text, stories.append)
        question, expected = os.urandom(6).hex(), len(self._frontier.members.alive)

        def finish() -> None:
            if self._questions.pop(question, None):
                answer(self._with_what_the_server_knows(best_of(stories)))

        def heard(story: Story) -> None:
            stories.append(story)
            if len(stories) >= expected:
                finish()

        self._questions[question] = heard
        if expected == 1 or self._frontier.trouble:
            finish()
        else:
            self._tell("why", text, question)
            self._g.poller.after(ANSWER_SECONDS, finish)

    def _with_what_the_server_knows(self, story: Story) -> Story:
        if (
            story["state"] == "unknown"
            and story["url"].startswith("http")
            and self._frontier.server_knows(story["url"])
        ):
            summary = (
                "The cluster knows it: it waits on the server, or a node that is not running has fetched it."
            )
            return story | {"state": "queued", "summary": summary}
        return story

    def _hear(self, message: dict[str, Any]) -> None:
        action, arguments, me = message["action"], message["arguments"], self._frontier.members.name
        if action in ("pause", "resume"):  # our own too, so that all nodes end up agreeing
            self._g.paused = action == "pause"
        elif message["from"] == me:
            return
        elif action == "why":
            super().why(arguments[0], lambda story: self._tell("story", arguments[1], _from_node(story, me)))
        elif action == "story":
            self._questions.get(arguments[0], lambda _: None)(arguments[1])
        else:
            with contextlib.suppress(LarbinError):  # this node cannot just now, and has said why
                getattr(super(), action)(*arguments, *[lambda _: None] * (action == "requeue"))


def _from_node(story: Story, node: str) -> Story:
    """Its stored page is not ours to show."""
    return story | {"stored": False, "facts": [*story["facts"], ["Node", node]]}
