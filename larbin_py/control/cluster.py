"""Joins a node to its cluster: the shared backlog, and orders and questions that concern every node."""

import contextlib
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from larbin_py.chores import Work
from larbin_py.control import views
from larbin_py.control.controls import Controls, host_to_drop
from larbin_py.control.figures import own_figures
from larbin_py.control.views import View
from larbin_py.errors import LarbinError
from larbin_py.frontier.shared.backlog import SharedBacklog
from larbin_py.frontier.shared.history import KEEP_SECONDS
from larbin_py.frontier.shared.server import ServerTrouble
from larbin_py.status.why import Story, best_of

ANSWER_SECONDS = 3
_DROPPED = "dropped:"  # before a host, in the name of a shared value


class ClusterControls(Controls):
    """Does here what it is told, and tells the other nodes to do the same."""

    def connect(self) -> None:
        """Give the store, newly opened, the shared backlog in place of its own."""
        g, store, scheduler = self._g, self._g.store, self._g.store.scheduler
        self._questions: dict[str, Callable[[str, Any], None]] = {}
        scheduler.backlog = self._backlog = SharedBacklog(
            g.settings, g.poller, store.db, store.notes, scheduler.ledger, scheduler.sites, node=self
        )
        self._backlog.withdraw(scheduler.forget_queues())
        self._values = self._backlog.members.values
        g.fetcher.only_while(self._backlog.holds)
        self._backlog.start()

    # ---- What the backlog asks of this node ----

    def own_figures(self) -> dict[str, Any]:
        return own_figures(self._g) | {"feeding": not self._g.feeder.exhausted}

    def hear(self, message: dict[str, Any]) -> None:
        self._soon(lambda: self._act_on(message["action"], message["arguments"]))

    def queued_again(self, url: str) -> None:
        self._g.store.scheduler.reopen_url(url)

    def partitions_changed(self) -> None:
        self._g.store.chores.add(self._let_go_of_trouble())

    def _let_go_of_trouble(self) -> Work:
        """Another node counts the hosts that have moved to it. Their entries here are dropped once due."""
        scheduler = self._g.store.scheduler
        for host in scheduler.sites.in_trouble():
            if self._backlog.has_moved(host):
                scheduler.health.recovered(scheduler.sites.get(host))
                scheduler.retry_now(host, self._g.poller.now)
            yield

    def values_changed(self) -> None:
        self._g.paused = self._values.get("paused", False)
        self._soon(self._follow_drops)

    def server_lost_too_much(self) -> None:
        self._g.stop(
            f"the cluster's server has lost more than its last {KEEP_SECONDS} s of writes, so URLs may be "
            "missing. Restore its newest data, or feed the seeds again; then start this node again",
            error=True,
        )

    def _soon(self, action: Callable[[], None]) -> None:
        """Not in the middle of a round with the server."""
        self._g.poller.after(0, self._g.unless_rolled_back(action))

    # ---- The operator's commands ----

    def pause(self) -> None:
        super().pause()
        self._share("paused", True)

    def resume(self) -> None:
        super().resume()
        self._share("paused", False)

    def drop_host(self, host: str) -> None:
        super().drop_host(host := host_to_drop(host))
        self._note_drop(host, dropped=True)
        self._share(_DROPPED + host, True)

    def take_back_host(self, host: str) -> None:
        super().take_back_host(host := host_to_drop(host))
        self._note_drop(host, dropped=False)
        self._share(_DROPPED + host, False)

    def stop(self) -> None:
        super().stop()
        self._tell("stop")
        self._announce("only this node is stopping")

    def reload(self) -> str:
        message = self._reload(by_operator=True)
        self._tell("reload")
        self._announce("only this node has reloaded")
        if keys := self._backlog.agreement.differing_keys:
            raise LarbinError(f"reloaded, but this node's conf still differs from the cluster's in {keys}")
        return message

    def _reload(self, *, by_operator: bool) -> str:
        message = super().reload()
        self._backlog.agreement.reloaded(self._g.settings, by_operator=by_operator)
        if not self._g.rolled_back:
            self._follow_drops()
        return message

    def requeue(self, order: dict[str, Any], done: Callable[[int | None], None]) -> None:
        self._tell("requeue", order)
        self._announce("nothing was queued")
        super().requeue(order, done)

    def _tell(self, action: str, *arguments: object) -> None:
        self._backlog.members.say({"action": action, "arguments": arguments})

    def _share(self, name: str, value: bool) -> None:
        self._values.set(name, value)
        self._announce("it holds for this node, and for the others only once they can be told")

    def _announce(self, otherwise: str) -> None:
        """A command succeeds only if the other nodes will hear of it."""
        try:
            self._backlog.announce()
        except ServerTrouble as trouble:
            raise LarbinError(f"{otherwise}: {trouble}") from None

    # ---- Dropped hosts ----

    def _follow_drops(self) -> None:
        """Bring the block list into line with the cluster's drops. Each is carried out only once here."""
        carried_out = set(self._g.store.notes.get("cluster_drops", ()))
        for host, dropped in self._values.with_prefix(_DROPPED).items():
            with contextlib.suppress(LarbinError):  # it is tried again at the next change or start
                if dropped and host not in carried_out:
                    super().drop_host(host)
                    self._note_drop(host, dropped=True)
                elif dropped and not self._g.rules.block_list.rule_for(host):
                    # The operator has taken it off this node's list, and that holds for all nodes.
                    self._values.set(_DROPPED + host, False)
                    self._note_drop(host, dropped=False)
                elif not dropped and host in carried_out:
                    super().take_back_host(host)
                    self._note_drop(host, dropped=False)

    def _note_drop(self, host: str, *, dropped: bool) -> None:
        notes = self._g.store.notes
        others = set(notes.get("cluster_drops", ())) - {host}
        notes.set("cluster_drops", sorted(others | {host} if dropped else others))

    # ---- Questions, and what other nodes say ----

    def why(self, text: str, answer: Callable[[Story], None]) -> None:
        stories: list[Story] = []
        super().why(text, stories.append)

        def finish(others: dict[str, Story]) -> None:
            stories.extend(_from_node(story, node) for node, story in others.items())
            answer(self._with_what_the_server_knows(best_of(stories)))

        self._ask_others("why", [text], finish)

    def view(self, name: str, arguments: Mapping[str, str], answer: Callable[[View | None], None]) -> None:
        members, asked = self._backlog.members, views.arguments_for_nodes(name, arguments)

        def finish(own: View | None, others: dict[str, View | None]) -> None:
            whole = views.merged(name, arguments, {members.name: own} | others)
            answer(whole and whole | {"silent_nodes": sorted(members.others.keys() - others.keys())})

        super().view(name, asked, lambda own: self._ask_others("view", [name, asked], partial(finish, own)))

    def _ask_others(self, action: str, arguments: list[Any], done: Callable[[dict[str, Any]], None]) -> None:
        """`done` gets what `_answer` gave on each node that answered in time, by the node's name."""
        question, expected = os.urandom(6).hex(), len(self._backlog.members.responsive_others)
        answers: dict[str, Any] = {}

        def finish() -> None:
            if self._questions.pop(question, None):
                done(answers)

        def heard(node: str, answer: object) -> None:
            answers[node] = answer
            if len(answers) >= expected:
                finish()

        self._questions[question] = heard
        if self._backlog.trouble or not self._backlog.members.running_others:
            finish()
        else:
            self._tell("question", question, action, arguments)
            self._backlog.beat_soon()
            self._g.poller.after(ANSWER_SECONDS if expected else 0, finish)

    def _answer(self, question: str, action: str, arguments: list[Any]) -> None:
        def reply(answer: object) -> None:
            self._tell("answer", question, self._backlog.members.name, answer)
            self._backlog.beat_soon()

        match action, arguments:
            case "why", [text]:
                super().why(text, reply)
            case "view", [name, asked]:
                super().view(name, asked, reply)

    def _with_what_the_server_knows(self, story: Story) -> Story:
        if (
            story["state"] == "unknown"
            and story["url"].startswith("http")
            and self._backlog.server_knows(story["url"])
        ):
            summary = (
                "The cluster knows it: it waits on the server, or a node that is not running has fetched it."
            )
            return story | {"state": "queued", "summary": summary}
        return story

    def _act_on(self, action: str, arguments: list[Any]) -> None:
        with contextlib.suppress(LarbinError):  # this node cannot just now, and has said why
            match action, arguments:
                case "question", [question, asked, its_arguments]:
                    self._answer(question, asked, its_arguments)
                case "answer", [question, node, answer] if question in self._questions:
                    self._questions[question](node, answer)
                case "stop", _:
                    super().stop()
                case "reload", _:
                    self._reload(by_operator=False)
                case "raise_priority", [urls, priority]:
                    self._g.store.scheduler.raise_priority(urls, priority, self._g.poller.now)
                    self._backlog.raise_on_arrival(urls, priority)
                case "requeue", [order]:
                    super().requeue(order, lambda count: None)


def _from_node(story: Story, node: str) -> Story:
    """Its stored page is not ours to show."""
    return story | {"stored": False, "facts": [*story["facts"], ["Node", node]]}
