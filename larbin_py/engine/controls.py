"""The operator's hold on a running crawl: the Console that the page and the control socket are given."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from larbin_py.conf.settings import KEYS, START_ONLY, Settings
from larbin_py.conf.values import domain
from larbin_py.engine.checkpoint import checkpoint
from larbin_py.engine.core import Global
from larbin_py.engine.figures import figures
from larbin_py.engine.read_input import accept, add_conf_sources
from larbin_py.engine.recovery import take_up_rules
from larbin_py.engine.requeue import carry_out_order, judge_again
from larbin_py.engine.rules import Rules
from larbin_py.errors import LarbinError
from larbin_py.inputs.feeder import Report
from larbin_py.inputs.seed import Batch
from larbin_py.state.folder import CrawlFolder, sync
from larbin_py.status.why import Records, story

log = logging.getLogger(__name__)
_RECENT_FIELDS = ("time", "url", "outcome", "status", "size", "detail")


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
        counters = self._g.store.counters
        return {
            name: [dict(zip(_RECENT_FIELDS, line, strict=True)) for line in reversed(lines)]
            for name, lines in (("fetches", counters.recent), ("failures", counters.failures))
        }

    def records(self) -> Records:
        g, store = self._g, self._g.store
        return Records(store.db, store.ledger, store.sites, store.queues, g.poller.now, g.rules.against)

    def why(self, text: str, answer: Callable[[dict[str, Any]], None]) -> None:
        answer(story(text, self.records()))

    def stored_text(self, url: str) -> dict[str, Any]:
        from larbin_py.export.stored_text import stored_text

        if not self._g.rolled_back:
            self._g.store.warc.sync()  # the record may still be in a buffer
        return stored_text(self.folder, self._g.store.ledger, url)

    def feeding(self, name: str) -> "_Feeding":
        return _Feeding(self._g, name)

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
            rules = Rules(settings, g.job, g.folder)
        except LarbinError as error:
            log.error("not reloaded, the old settings stay in force: %s", error)
            raise
        g.apply(settings, rules)
        if not g.rolled_back:  # or else it is done when the store is opened again
            take_up_rules(g)
        add_conf_sources(g)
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
        if g.store.sites.peek(host):
            g.store.politeness.call_now(g.store.sites.get(host))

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
        g.apply(g.settings, Rules(g.settings, g.job, g.folder))
        take_up_rules(g)
        if rule := g.rules.block_list.rule_for(host):
            raise LarbinError(f"{host} is still blocked by the entry {rule}; take that off the block list")
        log.info("%s is off the block list", host)

    def requeue(self, order: dict[str, Any], done: Callable[[int | None], None]) -> None:
        g = _writable(self._g)

        def queued(count: int) -> None:
            checkpoint(g)
            g.on_roll_back.remove(undone)
            done(count)

        def undone() -> None:
            done(None)

        g.on_roll_back.append(undone)
        carry_out_order(g, order, queued)


def host_to_drop(text: str) -> str:
    try:
        return domain(f"[{text}]" if text.count(":") > 1 and "[" not in text else text)
    except ValueError as error:
        raise LarbinError(str(error)) from None


class _Feeding:
    def __init__(self, g: Global, name: str) -> None:
        self._g, self._name, self._store = _writable(g), name, g.store
        self._report = Report()
        if not g.job.crawls or g.job.name == "mirror":
            raise LarbinError(f"`larbin {g.job.name}` takes no URLs")
        if g.store.frontier.trouble:
            raise LarbinError(g.store.frontier.trouble)

    def add(self, batch: Batch) -> None:
        accepted = accept(self._intact(), batch)
        self._report.count(batch, accepted)
        self._g.feeder.count(self._name, batch, accepted)

    def finish(self) -> dict[str, Any]:
        checkpoint(self._intact())
        return asdict(self._report)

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
