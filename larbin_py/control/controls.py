"""The operator's hold on a running crawl: the Console that the page and the control socket are given."""

import logging
from collections.abc import Callable, Generator, Mapping
from dataclasses import asdict
from typing import Any

from larbin_py.conf.settings import KEYS, START_ONLY, Settings
from larbin_py.conf.values import domain
from larbin_py.control.figures import figures
from larbin_py.control.rejudging import judge_again
from larbin_py.control.requeue import carry_out_order
from larbin_py.control.views import View, show_view
from larbin_py.engine.core import Global
from larbin_py.engine.seeds import accept
from larbin_py.errors import LarbinError
from larbin_py.inputs.feeder import Report
from larbin_py.inputs.seed import Batch
from larbin_py.state.folder import CrawlFolder, sync
from larbin_py.status.why import Records, story

log = logging.getLogger(__name__)


class Controls:
    def __init__(self, g: Global, read_settings: Callable[[], Settings]) -> None:
        self._g, self._read_settings = g, read_settings
        self.page_url = ""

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
        g, scheduler = self._g, self._g.store.scheduler
        return Records(scheduler.ledger, scheduler.sites, scheduler.queues, g.poller.now, g.rules.against)

    def view(self, name: str, arguments: Mapping[str, str], answer: Callable[[View | None], None]) -> None:
        show_view(self._g, self.records, name, arguments, answer)

    def why(self, text: str, answer: Callable[[dict[str, Any]], None]) -> None:
        answer(story(text, self.records()))

    def stored_text(self, url: str) -> Generator[float, None, dict[str, Any]]:
        from larbin_py.export.stored_text import stored_text

        if not self._g.rolled_back:
            self._g.store.pipeline.flush()  # The record may still be in a buffer.
        return stored_text(self.folder, self._g.store.scheduler.ledger, self._g.store.archiver, url)

    def feeding(self, name: str) -> "_Feeding":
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

    def drop_host(self, host: str) -> None:
        g = _writable(self._g)
        host = host_to_drop(host)
        if g.rules.block_list.rule_for(host):
            return
        g.rules.block_list.append_to(g.folder.block_list, host)
        judge_again(g)  # so that taking it off the list again counts as a change
        log.info("%s is now on the block list", host)
        g.store.scheduler.call_now(host, g.poller.now)

    def take_back_host(self, host: str) -> None:
        """Undo `drop_host`. The URLs that it cost are queued again."""
        g, host = _writable(self._g), host_to_drop(host)
        if (file := g.folder.block_list).exists():
            lines = file.read_bytes().splitlines(keepends=True)
            kept = [line for line in lines if line.strip().removeprefix(b".") != host.encode()]
            (draft := file.with_suffix(".new")).write_bytes(b"".join(kept))
            sync(draft)
            draft.replace(file)
            sync(file.parent)
        g.apply(g.rules.renewed(g.settings))
        judge_again(g)
        if rule := g.rules.block_list.rule_for(host):
            raise LarbinError(f"{host} is still blocked by the entry {rule}; take that off the block list")
        log.info("%s is off the block list", host)

    def requeue(self, order: dict[str, Any], done: Callable[[int | None], None]) -> None:
        g = _writable(self._g)

        def queued(count: int) -> None:
            g.checkpoint()
            g.on_roll_back.remove(undone)
            done(count)

        def undone() -> None:
            done(None)

        g.on_roll_back.append(undone)
        carry_out_order(g, order, queued)


def warn_of_few_sockets(g: Global) -> None:
    if g.pool.limits.sockets < g.settings.pages_connexions:
        log.warning("the limit on open files allows only %d sockets; see `ulimit -n`", g.pool.limits.sockets)


def host_to_drop(text: str) -> str:
    try:
        return domain(f"[{text}]" if text.count(":") > 1 and "[" not in text else text)
    except ValueError as error:
        raise LarbinError(str(error)) from None


class _Feeding:
    def __init__(self, g: Global, name: str) -> None:
        self._g, self._name, self._store = _writable(g), name, g.store
        self._report = Report()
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
        self._g.feeder.count(self._name, batch, accepted)

    def finish(self) -> dict[str, Any]:
        g = self._intact()
        self.close(whole=True)
        g.checkpoint()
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
