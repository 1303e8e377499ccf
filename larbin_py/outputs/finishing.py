"""Puts a crawl's files in order without running it."""

import contextlib
import sqlite3

from larbin_py.chores import Chores
from larbin_py.outputs.cdxj import Indexer
from larbin_py.outputs.warc_recovery import recover_warcs
from larbin_py.state.database import Notes, is_damage, open_for_writing, open_in_memory
from larbin_py.state.folder import CrawlFolder
from larbin_py.state.journal import Journal


def finish_files(folder: CrawlFolder) -> None:
    """Each gets its final name and its index, even if the database is ruined. The caller holds the lock."""
    try:
        _finish(folder, open_for_writing(folder))
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        _finish(folder, open_in_memory())
    else:
        folder.empty_spool()


def _finish(folder: CrawlFolder, db: sqlite3.Connection) -> None:
    with contextlib.closing(db):
        journal, indexing = Journal(db, folder), Chores(one_at_a_time=True)
        journal.carry_out()
        recover_warcs(folder, Notes(db), journal, Indexer(db, folder, journal, indexing))
        indexing.finish()
        for _ in range(2):  # the second commit syncs what the first one owed
            journal.prepare()
            db.commit()
            journal.carry_out()
