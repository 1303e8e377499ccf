"""Everything that stands on the last checkpoint.

Opening it is recovery. After a failed write it is dropped whole and opened again, so a full disk takes
the same well-trodden path as a crash.
"""

import contextlib
import sqlite3
import time
from collections.abc import Sequence

from larbin_py.chores import Chores
from larbin_py.engine.job import Job, Parts
from larbin_py.engine.rules import Rules
from larbin_py.fetcher.fetcher import Fetcher
from larbin_py.frontier.clock_steps import SMALLEST_STEP, clock_shift, note_clock
from larbin_py.frontier.scheduler import Scheduler
from larbin_py.net.poller import Poller
from larbin_py.outputs.archiving.archiver import Archiver
from larbin_py.outputs.callbacks import Callbacks
from larbin_py.outputs.cdxj import Indexer
from larbin_py.outputs.crawl_log import CrawlLog
from larbin_py.outputs.statistics import Statistics
from larbin_py.outputs.warc import WarcOutput
from larbin_py.outputs.warc_recovery import cut_back, recover_warcs
from larbin_py.pipeline.credentials import Credentials
from larbin_py.pipeline.pipeline import Pipeline
from larbin_py.state.database import Notes
from larbin_py.state.folder import CrawlFolder
from larbin_py.state.journal import Journal
lazy from larbin_py.render.browser import Browser
lazy from larbin_py.render.renderer import Renderer


class Store:
    def __init__(
        self,
        db: sqlite3.Connection,
        folder: CrawlFolder,
        poller: Poller,
        fetcher: Fetcher,
        rules: Rules,
        job: Job,
        callbacks: Sequence[Callbacks],
        browser: Browser | None,
    ) -> None:
        self.db, self._folder, self._poller = db, folder, poller
        self.notes = notes = Notes(db)
        self.journal = journal = Journal(db, folder)
        journal.carry_out()
        folder.empty_spool()
        self.chores = Chores()
        self.indexing = Chores(one_at_a_time=True)
        indexer = Indexer(db, folder, journal, self.indexing)
        recover_warcs(folder, notes, journal, indexer)
        self.archiver = Archiver(folder, poller)

        shift = clock_shift(notes, now := poller.tick())
        self.scheduler = scheduler = Scheduler(db, notes, folder.turn_log, rules.policy, now, shift)
        if shift:
            scheduler.ledger.none_later_than(time.time() - SMALLEST_STEP)
        self.statistics = Statistics(notes)
        self.credentials = Credentials(db, rules.requests)
        chain = job.chain(
            Parts(
                rules.settings,
                folder,
                notes,
                journal,
                indexer,
                self.archiver,
                scheduler,
                self.statistics,
                callbacks,
            )
        )
        chain = chain._replace(outputs=[*chain.outputs, self.statistics, CrawlLog(journal)])
        self.pipeline = Pipeline(
            poller, rules.scope, scheduler, fetcher, self.credentials, chain, self.statistics
        )
        self.renderer: Renderer | None = None
        if browser:
            warc = next((output for output in chain.outputs if isinstance(output, WarcOutput)), None)
            self.renderer = self.pipeline.rendering = Renderer(
                browser, self.pipeline, fetcher, scheduler, warc
            )
        self.next_age_check = 0.0
        self.archiver.aim_at(rules.settings.archive_to)

    @property
    def pages(self) -> int:
        """Of the whole crawl."""
        return self.scheduler.outcomes["success"] + self.scheduler.backlog.pages_elsewhere

    def reconfigure(self, rules: Rules) -> None:
        self.scheduler.reconfigure(rules.policy, self._poller.now)
        self.pipeline.set_scope(rules.scope)
        self.credentials.give_to(rules.requests)

    def commit(self) -> None:
        """Make everything up to now survive a crash, in one step."""
        self.pipeline.prepare_commit()
        self.journal.prepare()
        if self.db.in_transaction:  # An idle crawl leaves the disk alone.
            note_clock(self.notes, self._poller.tick())
        self.db.commit()

    def committed(self) -> None:
        """Do all that must not be seen unless it is committed."""
        self.pipeline.committed()
        self.journal.carry_out()
        self.scheduler.committed()

    def roll_back(self) -> None:
        """Go back to the last checkpoint as far as the disk lets us. What is left can only be read."""
        for step in (self.db.rollback, self.pipeline.abandon, lambda: cut_back(self._folder, Notes(self.db))):
            with contextlib.suppress(OSError, sqlite3.Error):
                step()
        self.scheduler.rolled_back()
        self.statistics = Statistics(Notes(self.db))

    def close(self) -> None:
        self.archiver.close()
        self.scheduler.close()
        self.pipeline.abandon()
