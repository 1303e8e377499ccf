"""Joins a node to its cluster: the shared backlog, and orders and questions that concern every node."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from larbin_py.chores import Work
from larbin_py.conf.values import Pace
from larbin_py.control import views
from larbin_py.control.controls import Controls
from larbin_py.control.figures import own_figures
from larbin_py.control.restraints import change_blocks, change_paces
from larbin_py.control.views import View
from larbin_py.errors import LarbinError
from larbin_py.frontier.reach import Reach, total_of
from larbin_py.frontier.shared.backlog import SharedBacklog
from larbin_py.frontier.shared.history import KEEP_SECONDS
from larbin_py.frontier.shared.server import ServerTrouble
from larbin_py.status.why import Story, best_of

ANSWER_SECONDS = 3
_DROPPED = "dropped:"  # before a host, in the name of a shared value
_PACE = "pace:"
_MATCHED = "cluster_drops"  # the note of what the block list held when it last matched the cluster
_MOST_BLOCKS_AT_ONCE = 1000  # Each node reads all shared values whenever one changes.
_ONLY_HERE = "it holds for this node, and for the others only once they can be told"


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
        self._soon(self._follow_restraints)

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

    def _change_blocks(self, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        super()._change_blocks(add, remove)
        self._share_blocks(dict.fromkeys(add, True) | dict.fromkeys(remove, False))
        self._announce(_ONLY_HERE)

    def _change_pace(self, domain: str, pace: Pace | None) -> None:
        super()._change_pace(domain, pace)
        self._share(_PACE + domain, pace._asdict() if pace else False)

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
            self._follow_restraints()
        return message

    def requeue(self, order: dict[str, Any], done: Callable[[int | None], None]) -> None:
        counts: list[int | None] = []  # this node's, and the sum of the others that answer in time

        def add(count: int | None) -> None:
            counts.append(count)
            if len(counts) == 2:
                done(None if None in counts else sum(filter(None, counts)))

        self._announce("nothing was queued")
        self._ask_others("requeue", [order], lambda others: add(sum(filter(None, others.values()))))
        super().requeue(order, add)

    def _tell(self, action: str, *arguments: object) -> None:
        self._backlog.members.say({"action": action, "arguments": arguments})

    def _share(self, name: str, value: object) -> None:
        self._values.set(name, value)
        self._announce(_ONLY_HERE)

    def _announce(self, otherwise: str) -> None:
        """A command succeeds only if the other nodes will hear of it."""
        try:
            self._backlog.announce()
        except ServerTrouble as trouble:
            raise LarbinError(f"{otherwise}: {trouble}") from None

    # ---- Blocks and paces ----

    def _share_blocks(self, ordered: dict[str, bool]) -> None:
        """Share these orders, and all that has changed in this node's file since it matched the cluster."""
        listed, before = self._listed(), set(self._g.store.notes.get(_MATCHED, ()))
        changes = {entry: entry in listed for entry in listed ^ before} | ordered
        self._g.store.notes.set(_MATCHED, sorted(listed))
        if len(changes) > _MOST_BLOCKS_AT_ONCE:
            raise LarbinError(
                f"{len(changes):,} changes to the block list at once hold for this node only; "
                "give every node so long a list as its `blockList`"
            )
        for entry, is_blocked in changes.items():
            self._values.set(_DROPPED + entry, is_blocked)

    def _follow_restraints(self) -> None:
        g = self._g
        try:
            paces = self._values.with_prefix(_PACE)
            change_paces(g, {domain: Pace(**pace) if pace else None for domain, pace in paces.items()})
            self._share_blocks({})
            shared, listed = self._values.with_prefix(_DROPPED), self._listed()
            add = {entry for entry, is_blocked in shared.items() if is_blocked} - listed
            remove = {entry for entry, is_blocked in shared.items() if not is_blocked} & listed
            if add or remove:
                change_blocks(g, add, remove)
                g.store.notes.set(_MATCHED, sorted(listed - remove | add))
        except LarbinError as error:  # It is tried again at the next change or start.
            g.warn_once(str(error))

    def _listed(self) -> set[str]:
        return self._g.rules.block_list.listed_in(self._g.folder.block_list)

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

    def _find_reach(self, entry: str, found: Callable[[Reach], None]) -> None:
        def finish(own: Reach, others: dict[str, list[Any]]) -> None:
            found(total_of([own, *map(Reach._make, others.values())]))

        super()._find_reach(entry, lambda own: self._ask_others("reach", [entry], partial(finish, own)))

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
            case "reach", [entry]:
                super()._find_reach(entry, reply)
            case "requeue", [order]:
                super().requeue(order, reply)

    def _with_what_the_server_knows(self, story: Story) -> Story:
        if (
            story["state"] == "unknown"
            and story["url"].startswith("http")
            and self._backlog.server_knows(story["url"])
        ):
            summary = (
                "The cluster knows it: it waits on the server, or a node that is not running has fetched it."
            )
            return story | {"state": "queued", "summary": summary, "advice": "Wait, or start that node."}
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


def _from_node(story: Story, node: str) -> Story:
    """Its stored page is not ours to show."""
    return story | {"stored": False, "facts": [*story["facts"], ["Node", node]]}
