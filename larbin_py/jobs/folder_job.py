"""Which job a folder belongs to, and what happens when another comes."""

import sqlite3

from larbin_py.engine.job import Job
from larbin_py.errors import UsageError
from larbin_py.jobs.call import Call
from larbin_py.state.database import Notes
from larbin_py.state.folder import CrawlFolder

# What one job knows and the next must find out for itself. Stored content stays on record.
_TABLES_OF_A_JOB = ("fingerprints", "inputs", "origins", "cookies", "digests", "logins")
_NOTES_OF_A_JOB = ("counters", "judged_by", "recrawling", "job_state")


def recorded_call(notes: Notes) -> Call | None:
    return Call(**record) if (record := notes.get("call")) else None


def enter(db: sqlite3.Connection, folder: CrawlFolder, call: Call, job: Job, *, resume: bool) -> bool:
    """Record the call, or refuse it. Returns whether this very job had already finished."""
    notes = Notes(db)
    before, finished = recorded_call(notes), notes.get("finished", False)
    same = before is not None and call.is_same_job(before)
    if before and not same and not finished:
        command = " ".join([before.job, *before.arguments[:3]])[:200]
        raise UsageError(
            f"{folder.path} holds an unfinished `larbin {command}`. "
            "Choose another folder with -d, or forget that job with --scratch (stored pages stay)."
        )
    if not job.crawls:
        return False
    if anew := before and finished and (not same or (job.repeats and not resume)):
        last_id = db.execute("SELECT coalesce(max(id), 0) FROM urls").fetchone()[0]
        for table in _TABLES_OF_A_JOB:
            db.execute(f"DELETE FROM {table}")
        db.execute("UPDATE sites SET requested = 0, hold_until = 0, addresses = ''")
        db.executemany("DELETE FROM notes WHERE name = ?", zip(_NOTES_OF_A_JOB))
        notes.set("earlier_ids", last_id)
        notes.set("cursor", last_id)
    notes.set("call", call.record())
    notes.set("finished", False)
    notes.set("drained", False)
    return bool(finished and not anew)


def forget_state(folder: CrawlFolder) -> None:
    """For --scratch, after recovery has put the stored files in order."""
    for suffix in ("-wal", "-shm", ""):
        folder.database.with_name(folder.database.name + suffix).unlink(missing_ok=True)
    folder.turn_log.unlink(missing_ok=True)
