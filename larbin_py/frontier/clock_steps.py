"""Keeps stored waits right when the system clock has been set.

Waits are stored by the loop's clock, which is the system clock as it was at the start of the run, and never
steps.
"""

import sqlite3
import time
from collections.abc import Iterable

from larbin_py.state.database import Notes

SMALLEST_STEP = 1.0


def note_clock(notes: Notes, now: float) -> None:
    """Call it before a commit. `now` is by the loop's clock."""
    notes.set("clock", {"now": now, "behind": time.time() - now})


def clock_shift(notes: Notes, now: float) -> float:
    """What moves the stored times over to this run's clock, or 0 if they are right as they are."""
    if not (clock := notes.get("clock")):
        return 0
    # If the last commit seems to lie in the future, it is taken to have been just now.
    shift: float = min(clock["behind"] - (time.time() - now), now - clock["now"])
    return shift if abs(shift) >= SMALLEST_STEP else 0


def shift_column(db: sqlite3.Connection, table: str, column: str, shift: float) -> None:
    db.execute(f"UPDATE {table} SET {column} = {column} + ? WHERE {column} > 0", (shift,))


def shift_fields(
    db: sqlite3.Connection, table: str, column: str, fields: Iterable[str], shift: float
) -> None:
    """The same for times in a column that holds a JSON object or nothing."""
    stored = f"json_extract(nullif({column}, ''), :path)"
    db.executemany(
        f"UPDATE {table} SET {column} = json_set({column}, :path, {stored} + :shift) WHERE {stored} > 0",
        [{"path": f"$.{field}", "shift": shift} for field in fields],
    )
