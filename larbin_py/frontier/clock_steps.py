"""Keeps stored waits right when the system clock has been set.

Waits are stored by the loop's clock, which is the system clock as it was at the start of the run,
and never steps.
"""

import json
import sqlite3
import time

_SMALLEST_STEP = 1.0
_TIMES = (
    ("sites", "last_end"),
    ("sites", "hold_until"),
    ("sites", "wake"),
    ("sites", "addresses_expire"),
    ("origins", "robots_expire"),
    ("retries", "due"),
)
_TIMES_IN_JSON = (
    ("origins", "trouble", ("since", "retry_at", "given_up_at")),
    ("queue", "progress", ("again", "failing_since", "not_before")),
    ("retries", "progress", ("again", "failing_since", "not_before")),
)


def note_clock(db: sqlite3.Connection, now: float) -> None:
    """Call it before a commit. `now` is by the loop's clock."""
    if db.in_transaction:  # an idle crawl leaves the disk alone
        clock = {"now": now, "behind": time.time() - now}
        db.execute("REPLACE INTO notes (name, value) VALUES ('clock', ?)", (json.dumps(clock),))


def follow_clock(db: sqlite3.Connection, now: float) -> None:
    """Move the stored times over to this run's clock. Call it before any of them is read."""
    if noted := db.execute("SELECT value FROM notes WHERE name = 'clock'").fetchone():
        clock = json.loads(noted[0])
    else:
        clock = {"now": db.execute("SELECT max(last_end) FROM sites").fetchone()[0] or 0, "behind": 0}
    # If the last commit seems to lie in the future, it is taken to have been just now.
    shift = min(clock["behind"] - (time.time() - now), now - clock["now"])
    if abs(shift) < _SMALLEST_STEP:
        return
    for table, column in _TIMES:
        db.execute(f"UPDATE {table} SET {column} = {column} + ? WHERE {column} > 0", (shift,))
    db.execute("UPDATE OR REPLACE address_waits SET last_end = last_end + ?", (shift,))
    for table, column, fields in _TIMES_IN_JSON:
        stored = f"json_extract(nullif({column}, ''), :path)"
        db.executemany(
            f"UPDATE {table} SET {column} = json_set({column}, :path, {stored} + :shift) WHERE {stored} > 0",
            [{"path": f"$.{field}", "shift": shift} for field in fields],
        )
    # `retry` and `recrawl` would pass over what has yet to happen.
    db.execute("UPDATE ended SET time = :now WHERE time > :now", {"now": time.time() - _SMALLEST_STEP})
    note_clock(db, now)
