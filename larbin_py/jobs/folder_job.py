"""Which job a folder belongs to, and what happens when another comes."""

import sqlite3

from larbin_py.control.rejudging import JUDGED_BY
from larbin_py.errors import UsageError
from larbin_py.frontier import scheduler
from larbin_py.inputs.feeder import forget_inputs
from larbin_py.jobs.call import Call
from larbin_py.outputs import statistics
from larbin_py.pipeline.changes import RECRAWLING
from larbin_py.pipeline.cookies import forget_cookies
from larbin_py.pipeline.credentials import forget_logins
from larbin_py.state.database import Notes
from larbin_py.state.folder import CrawlFolder

JOB_STATE = "job_state"  # the note that a job may keep for itself
_REPEATED = ("fetch", "mirror")  # Running one of these again after it has finished does it all again.


def recorded_call(notes: Notes) -> Call | None:
    return Call(**record) if (record := notes.get("call")) else None


def check_free(notes: Notes, folder: CrawlFolder, call: Call) -> None:
    before = recorded_call(notes)
    if before and not call.is_same_job(before) and not notes.get("finished"):
        command = " ".join([before.job, *before.arguments[:3]])[:200]
        raise UsageError(
            f"{folder.path} holds an unfinished `larbin {command}`. "
            "Choose another folder with -d, or forget that job with --scratch (stored pages stay)."
        )


def enter(db: sqlite3.Connection, notes: Notes, call: Call, *, resume: bool) -> bool:
    """Record the call. Returns whether this very job had already finished."""
    before, finished = recorded_call(notes), notes.get("finished", False)
    if (
        anew := before
        and finished
        and (not call.is_same_job(before) or (call.job in _REPEATED and not resume))
    ):
        # What one job knows, the next must find out for itself. Stored content stays on record.
        scheduler.begin_job(db, notes)
        forget_inputs(db)
        forget_logins(db)
        forget_cookies(db)
        notes.forget(statistics.NOTE, JUDGED_BY, RECRAWLING, JOB_STATE)
    notes.set("call", call.record())
    notes.set("finished", False)
    notes.set("drained", False)
    return bool(finished and not anew)


def forget_state(folder: CrawlFolder) -> None:
    """For --scratch, after recovery has put the stored files in order."""
    for suffix in ("-wal", "-shm", ""):
        folder.database.with_name(folder.database.name + suffix).unlink(missing_ok=True)
    folder.turn_log.unlink(missing_ok=True)
