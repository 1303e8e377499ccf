"""Everything that stands on the last checkpoint.

Opening it is recovery. After a failed write it is dropped whole and opened again, so a full disk takes
the same well-trodden path as a crash.
"""

import contextlib
import sqlite3

from larbin_py.chores import Batch, Chores
from larbin_py.conf.settings import Settings
from larbin_py.engine.counters import Counters
from larbin_py.engine.rules import Rules
from larbin_py.frontier.frontier import Frontier
from larbin_py.frontier.known import Known
from larbin_py.frontier.ledger import Ledger
from larbin_py.frontier.local import LocalFrontier
from larbin_py.frontier.politeness import Politeness
from larbin_py.frontier.queues import Queues
from larbin_py.frontier.seen import HrefCache
from larbin_py.frontier.sites import Sites
from larbin_py.frontier.waits import Waits
from larbin_py.net.poller import Poller
from larbin_py.outputs.cdxj import Indexer
from larbin_py.outputs.layouts import MirrorLayoutOutput, NumberedOutput, SpecificOutput, TreeOutput
from larbin_py.outputs.result import Output
from larbin_py.outputs.warc import WarcOutput
from larbin_py.outputs.warc_recovery import cut_back
from larbin_py.state.database import Notes
from larbin_py.state.folder import CrawlFolder
from larbin_py.state.journal import Journal


class Store:
    def __init__(
        self, settings: Settings, rules: Rules, folder: CrawlFolder, poller: Poller, db: sqlite3.Connection
    ) -> None:
        self._folder = folder
        self.db = db
        self.notes = notes = Notes(db)
        self.journal = Journal(db, folder)
        self.journal.carry_out()
        folder.empty_spool()
        self.counters = Counters(notes)
        self.ledger = Ledger(db, notes)
        self.known = Known(db, self.ledger.key)
        self.hrefs = HrefCache(self.ledger.key)
        self.sites = Sites(db, settings.user_agent, lambda site: self.politeness.pace.apply(site))
        self.sites.recover()
        self.queues = Queues(db, self.sites)
        self.politeness = Politeness(poller, self.sites, rules.pace, rules.limits.sockets)
        self.frontier: Frontier = LocalFrontier(self.ledger, self.known, notes)
        self.waits = Waits(db, folder.turn_log)
        self.waits.restore(self.sites, self.politeness, poller.tick())
        self.recrawling: bool = notes.get("recrawling", False)  # from then on, a first capture is "new"
        self.next_age_check = 0.0
        self.chores = Chores()
        self.indexing = Chores(one_at_a_time=True)
        self.large_pages = Chores(one_at_a_time=True)  # each may hold a large document in memory
        self.pages_in = Batch(overflow=self.large_pages)
        self.warc = WarcOutput(
            settings, folder, notes, self.journal, Indexer(db, folder, self.journal, self.indexing)
        )
        self.outputs = self._outputs(settings)

    def _outputs(self, settings: Settings) -> list[Output]:
        parts = settings, self._folder, self.notes, self.journal
        outputs: list[Output] = []
        match settings.output_mode:
            case "warc":
                outputs.append(self.warc)
            case "save":
                outputs.append(NumberedOutput(*parts, "save"))
            case "mirror":
                outputs.append(MirrorLayoutOutput(*parts, "save"))
            case "files":
                outputs.append(TreeOutput(*parts, "files"))
        if settings.specific_search:
            outputs.append(SpecificOutput(*parts, "specific"))
        return outputs

    @property
    def pages(self) -> int:
        return self.counters.outcomes["success"] + self.frontier.pages_elsewhere

    def start_recrawling(self) -> None:
        self.recrawling = True
        self.notes.set("recrawling", True)

    def roll_back(self) -> None:
        """Go back to the last checkpoint as far as the disk lets us. What is left can only be read."""
        for step in (self.db.rollback, self.warc.abandon, self._cut_back, self.waits.close):
            with contextlib.suppress(OSError, sqlite3.Error):
                step()
        self.pages_in.waiting.clear()
        self.ledger = Ledger(self.db, Notes(self.db))
        self.queues = Queues(self.db, self.sites)
        self.counters = Counters(Notes(self.db))

    def _cut_back(self) -> None:
        cut_back(self._folder, Notes(self.db))

    def close(self) -> None:
        self.frontier.close()
        self.waits.close()
        with contextlib.suppress(OSError):
            self.warc.abandon()
