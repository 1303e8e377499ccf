"""A crawl that is not running."""

import time

from larbin_py.conf.settings import Settings
from larbin_py.engine.job import Job
from larbin_py.engine.rules import Rules
from larbin_py.errors import LarbinError
from larbin_py.frontier.ledger import Ledger
from larbin_py.frontier.queues import Queues
from larbin_py.frontier.sites import Sites
from larbin_py.jobs.call import Call
from larbin_py.jobs.folder_job import recorded_call
from larbin_py.state.database import Notes, reading
from larbin_py.state.folder import CrawlFolder
from larbin_py.status.why import Records, Story, story


def job_for(call: Call) -> Job:
    if call.job == "crawl":
        from larbin_py.jobs.crawl import CrawlJob

        return CrawlJob(call.arguments)
    if call.job == "fetch":
        from larbin_py.jobs.fetch import FetchJob

        return FetchJob(call.arguments)
    if call.job == "mirror":
        from larbin_py.jobs.mirror import MirrorJob

        return MirrorJob.from_call(call)
    return Job()


def story_from_disk(folder: CrawlFolder, url: str) -> Story:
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
        sites = Sites(db, settings.user_agent, rules.pace.apply)
        return story(
            url, Records(db, Ledger(db, notes), sites, Queues(db, sites), time.time(), rules.against)
        )
