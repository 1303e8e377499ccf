"""A crawl that is not running."""

import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from larbin_py.conf.parser import quote
from larbin_py.conf.settings import Settings
from larbin_py.control.views import View, merged
from larbin_py.engine.job import Job
from larbin_py.engine.rules import Rules
from larbin_py.errors import LarbinError
from larbin_py.frontier.ledger import Ledger
from larbin_py.frontier.queues import Queues
from larbin_py.frontier.sites import Sites
from larbin_py.jobs.call import Call
from larbin_py.jobs.folder_job import recorded_call
from larbin_py.outputs.archiving.receipts import Receipts
from larbin_py.state.database import Notes, reading
from larbin_py.state.folder import MIRROR_STATE, CrawlFolder
from larbin_py.status import hosts
from larbin_py.status.why import Records, Story, story
lazy from larbin_py.jobs.crawl import CrawlJob
lazy from larbin_py.jobs.fetch import FetchJob
lazy from larbin_py.jobs.mirror.job import MirrorJob


def job_for(call: Call) -> Job:
    if call.job == "crawl":
        return CrawlJob(call.arguments)
    if call.job == "fetch":
        return FetchJob.from_call(call)
    if call.job == "mirror":
        return MirrorJob(call)
    return Job()


def stored_call(folder: CrawlFolder, conf: Path | None, pieces: Sequence[str]) -> tuple[Call, bool]:
    """The folder's own call, with these changes, and whether it left nothing queued."""
    with reading(folder) as db:
        notes = Notes(db)
    if not (call := recorded_call(notes)):
        raise LarbinError(f"nothing has been crawled in {folder.path}")
    if call.job == "mirror" and folder.path.name == MIRROR_STATE:  # it may have been moved, as may any
        call.options["into"] = str(folder.path.parent)
    call.conf = str(conf.absolute()) if conf else call.conf
    call.replace_keys([*pieces, f"crawlDir {quote(folder.path)}"])
    return call, notes.get("drained", False)


def story_from_disk(folder: CrawlFolder, url: str) -> Story:
    with _records_in(folder) as records:
        return story(url, records)


def hosts_from_disk(folders: Sequence[CrawlFolder], arguments: Mapping[str, str]) -> View | None:
    """A page of the table of hosts. There are several folders if they are a cluster's."""
    pages = {folder.path.name: _hosts_in(folder, arguments) for folder in folders}
    return merged("hosts", arguments, pages) if len(pages) > 1 else pages.popitem()[1]


def _hosts_in(folder: CrawlFolder, arguments: Mapping[str, str]) -> View:
    with _records_in(folder) as records:
        steps = hosts.host_table(lambda: records, hosts.parse_query(arguments))
        try:
            while True:
                next(steps)
        except StopIteration as end:
            page: View = end.value
    return page


@contextlib.contextmanager
def _records_in(folder: CrawlFolder) -> Iterator[Records]:
    with reading(folder) as db:
        notes = Notes(db)
        call = recorded_call(notes) or Call("run")
        try:
            with call.in_its_directory():
                settings = call.settings()
                settings.input_files = []  # they need not exist any more
                rules = Rules(settings, job_for(call), folder)
        except LarbinError:  # its conf is gone or broken, but what was recorded can still be told
            rules = Rules(settings := Settings(call.job), Job(), folder)
        ledger, sites = Ledger(db, notes), Sites(db, settings.user_agent, rules.policy.pace.apply)
        yield Records(
            ledger,
            sites,
            Queues(db, ledger),
            time.time(),
            rules.against,
            rules.scope.refusal,
            rules.policy,
            Receipts(folder.warcs),
            halted=f"The crawl is not running; `larbin {call.job}` goes on with it.",
        )
