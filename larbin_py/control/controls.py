"""The operator's hold on a running crawl: the Console that the page and the control socket are given."""

import logging
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from larbin_py.chores import Work
from larbin_py.conf.settings import KEYS, START_ONLY, Settings
from larbin_py.conf.values import Pace
from larbin_py.control import restraints
from larbin_py.control.figures import figures
from larbin_py.control.records import records_of
from larbin_py.control.rejudging import judge_again
from larbin_py.control.requeue import carry_out_order
from larbin_py.control.restraints import BlockedUrls, typed_domain, typed_entry, typed_pace
from larbin_py.control.views import View, show_view
from larbin_py.engine.core import Global
from larbin_py.engine.seeds import accept
from larbin_py.errors import LarbinError, UsageError
from larbin_py.frontier.reach import Reach, describe, find_reach
from larbin_py.frontier.site import Site
from larbin_py.inputs.feeder import Report
from larbin_py.inputs.seed import Batch
from larbin_py.state.folder import CrawlFolder
from larbin_py.status.why import Records, story
lazy from larbin_py.export.stored_text import stored_text

log = logging.getLogger(__name__)


class Controls:
    def __init__(self, g: Global, read_settings: Callable[[], Settings]) -> None:
        self._g, self._read_settings = g, read_settings
        self.page_url = self._block_list_problem = ""
        restraints.on_edit(g, self._take_edit)

    @property
    def folder(self) -> CrawlFolder:
        return self._g.folder

    def figures(self) -> dict[str, Any]:
        return figures(self._g)

    def chart(self, span: str) -> dict[str, Any]:
        return self._g.history.chart(span, self._g.poller.now)

    def recent(self) -> dict[str, list[dict[str, Any]]]:
        statistics = self._g.store.statistics
        return {
            name: [line._asdict() for line in reversed(lines)]
            for name, lines in (("fetches", statistics.recent), ("failures", statistics.failures))
        }

    def records(self) -> Records:
        return records_of(self._g)

    def view(self, name: str, arguments: Mapping[str, str], answer: Callable[[View | None], None]) -> None:
        show_view(self._g, self.records, name, arguments, answer)

    def why(self, text: str, answer: Callable[[dict[str, Any]], None]) -> None:
        answer(story(text, self.records()))

    def stored_text(self, url: str) -> Generator[float, None, dict[str, Any]]:
        if not self._g.rolled_back:
            self._g.store.pipeline.flush()  # The record may still be in a buffer.
        return stored_text(self.folder, self._g.store.scheduler.ledger, self._g.store.archiver, url)

    def feeding(self, name: str) -> _Feeding:
        return _Feeding(self._g, name)

    def checkpoint(self) -> None:
        self._g.checkpoint()

    def pause(self) -> None:
        self._g.paused = True
        log.info("paused")

    def resume(self) -> None:
        self._g.paused = False
        log.info("resumed")

    def stop(self) -> None:
        self._g.stop("the operator stopped it")

    def reload(self) -> str:
        g = self._g
        try:
            settings = self._read_settings()
            fixed = [name for name in START_ONLY if getattr(settings, name) != getattr(g.settings, name)]
            vars(settings).update({name: getattr(g.settings, name) for name in fixed})
            rules = g.rules.renewed(settings)
        except LarbinError as error:
            log.error("not reloaded, the old settings stay in force: %s", error)
            raise
        g.apply(rules)
        warn_of_few_sockets(g)
        if g.job:
            if not g.rolled_back:  # or else it is done when the store is opened again
                judge_again(g)
            g.job.add_conf_sources(g.feeder, settings)
        unchanged = ", ".join(KEYS[name].name for name in fixed)
        log.info(message := "reloaded" + (f"; a restart is needed for {unchanged}" if fixed else ""))
        return message

    def restraints(self) -> dict[str, Any]:
        return restraints.listing(self._g) | {"problem": self._block_list_problem}

    def reach(self, name: str, answer: Callable[[dict[str, Any]], None]) -> None:
        entry = typed_entry(name)

        def found(reach: Reach) -> None:
            answer({"entry": entry, "text": describe(entry, reach), **reach._asdict()})

        self._find_reach(entry, found)

    def _find_reach(self, entry: str, found: Callable[[Reach], None]) -> None:
        def work() -> Work:
            found((yield from find_reach(g.store.db, entry)))

        (g := _writable(self._g)).store.scheduler.sites.flush()
        g.store.chores.add(work())

    def block(self, names: Sequence[str]) -> None:
        self._change_blocks(add=list(map(typed_entry, names)))

    def unblock(self, names: Sequence[str]) -> dict[str, bool]:
        g, entries = self._g, list(map(typed_entry, names))
        listed = g.rules.block_list.listed_in(g.folder.block_list)
        self._change_blocks(remove=entries)
        for entry in entries:
            if rule := g.rules.admission.block_on(g.store.scheduler.sites.peek(entry) or Site(entry)):
                how = "unblock that" if rule in listed else f"edit {g.settings.block_list}, and reload"
                raise LarbinError(f"{entry} is still blocked by the entry {rule}; {how}")
        return {entry: entry in listed for entry in entries}

    def _change_blocks(self, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        restraints.change_blocks(_writable(self._g), add, set(remove))

    def _take_edit(self) -> None:
        self._block_list_problem = ""
        try:
            self._change_blocks()
        except UsageError as error:
            self._block_list_problem = f"the edit of the block list is not in force: {error}"
            log.error("%s", self._block_list_problem)
        except LarbinError as error:
            log.warning("the block list has changed; %s", error)

    def set_pace(self, name: str, wait: str | None, sockets: str = "") -> None:
        domain = typed_domain(name)
        self._change_pace(domain, None if wait is None else typed_pace(self._g, domain, wait, sockets))

    def _change_pace(self, domain: str, pace: Pace | None) -> None:
        restraints.change_paces(_writable(self._g), {domain: pace})

    def retry_host(self, name: str, done: Callable[[int | None], None]) -> None:
        self.requeue(
            {"hosts": [typed_domain(name)], "outcomes": [], "pattern": "", "age": 0, "recheck": False}, done
        )

    def requeue(self, order: dict[str, Any], done: Callable[[int | None], None]) -> None:
        g = _writable(self._g)

        def work() -> Work:
            is_plain = order["hosts"] and not (order["recheck"] or order["outcomes"] or order["pattern"])
            hurried = (yield from restraints.retry_now(g, order["hosts"])) if is_plain else 0
            carry_out_order(g, order, lambda count: queued(hurried + count))

        def queued(count: int) -> None:
            g.checkpoint()
            g.on_roll_back.remove(undone)
            done(count)

        def undone() -> None:
            done(None)

        g.on_roll_back.append(undone)
        g.store.chores.add(work())


def warn_of_few_sockets(g: Global) -> None:
    if g.pool.limits.sockets < g.settings.pages_connexions:
        log.warning("the limit on open files allows only %d sockets; see `ulimit -n`", g.pool.limits.sockets)


class _Feeding:
    def __init__(self, g: Global, name: str) -> None:
        self._g, self._name, self._store = _writable(g), name, g.store
        self._report, self._blocked = Report(), BlockedUrls(g)
        if not g.job:
            raise LarbinError(f"`larbin {g.name}` takes no URLs")
        self._job = g.job
        g.job.check_feeding()
        if g.store.scheduler.backlog.trouble:
            raise LarbinError(g.store.scheduler.backlog.trouble)
        g.feeder.begin_delivery(name)
        self._is_open = True

    def add(self, batch: Batch) -> None:
        g = self._intact()
        accepted = accept(batch, self._job, g.store, g.poller.now)
        self._report.count(batch, accepted)
        self._blocked.count(seed.url for seed in batch.seeds)
        self._g.feeder.count(self._name, batch, accepted)

    def finish(self) -> dict[str, Any]:
        g = self._intact()
        self.close(whole=True)
        g.checkpoint()
        self._report.notes += self._blocked.notes()
        return asdict(self._report)

    def close(self, *, whole: bool = False) -> None:
        if self._is_open:
            self._is_open = False
            self._g.feeder.end_delivery(self._name, whole=whole)

    def _intact(self) -> Global:
        if self._g.store is not self._store:
            raise LarbinError("a failed write undid part of this; feed it again")
        return _writable(self._g)


def _writable(g: Global) -> Global:
    if g.disk_trouble:
        raise LarbinError(f"the crawl is paused: {g.disk_trouble}")
    if g.ending:
        raise LarbinError(f"the crawl has ended: {g.ending}")
    return g
