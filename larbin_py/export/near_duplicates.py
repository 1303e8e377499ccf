"""Tells whether a text is nearly one that came before, in time that does not grow with their number.

A text is the set of its runs of three words. One-permutation MinHash sums that up in 128 values, and
the share of values that two texts have in common estimates the share of runs that they do. Bands of
eight values are the keys under which earlier texts are found, one text for each key.
"""

import operator
import re
import sqlite3
from array import array
from zlib import crc32

SCHEMA = """
    CREATE TABLE sketches (id INTEGER PRIMARY KEY, sketch BLOB);
    CREATE TABLE bands (key INTEGER PRIMARY KEY, id INTEGER);
    CREATE TABLE digests (digest TEXT PRIMARY KEY) WITHOUT ROWID"""
THRESHOLD = 0.9
_VALUES, _BAND = 128, 8
_MAX_TEXT = 2_000_000
# Scripts that put no space between words: each character counts as one.
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff])")
_CANDIDATES = f"""SELECT sketch FROM sketches
    WHERE id IN (SELECT id FROM bands WHERE key IN ({", ".join("?" * (_VALUES // _BAND))}))"""


class NearDuplicates:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def seen(self, text: str | None, digest: str) -> bool:
        """If not, it is remembered. With no text to compare, only the same bytes count."""
        db = self._db
        if not db.execute("INSERT OR IGNORE INTO digests (digest) VALUES (?)", (digest,)).rowcount:
            return True
        if not text or len(text) > _MAX_TEXT or not (sketch := _sketch(text)):
            return False
        keys = [hash((at, *sketch[at : at + _BAND])) for at in range(0, _VALUES, _BAND)]
        for (other,) in db.execute(_CANDIDATES, keys).fetchall():
            if _similarity(sketch, array("q", other)) >= THRESHOLD:
                return True
        id = db.execute("INSERT INTO sketches (sketch) VALUES (?)", (sketch.tobytes(),)).lastrowid
        db.executemany("INSERT OR IGNORE INTO bands (key, id) VALUES (?, ?)", [(key, id) for key in keys])
        return False


def _sketch(text: str) -> "array[int] | None":
    """The least hash in each of the bins, or 0 for an empty one."""
    spaced = text if text.isascii() else " ".join(_UNSPACED.split(text))
    # Unlike that of a string, the hash of a tuple of numbers is the same in every run.
    if not (words := list(map(crc32, spaced.lower().encode(errors="replace").split()))):
        return None
    runs = map(hash, zip(words, [*words[1:], 0], [*words[2:], 0, 0], strict=False))
    sketch = [0] * _VALUES
    for run in runs:
        if run < sketch[place := run >> 24 & _VALUES - 1] or not sketch[place]:
            sketch[place] = run
    return array("q", sketch)


def _similarity(one: "array[int]", other: "array[int]") -> float:
    empty_in_both = list(map(operator.or_, one, other)).count(0)
    same: int = sum(map(operator.eq, one, other))
    return (same - empty_in_both) / (_VALUES - empty_in_both)
