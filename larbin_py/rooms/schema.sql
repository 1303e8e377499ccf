-- rooms.db, as docs/rooms.md describes it. Times are Unix seconds.

CREATE TABLE rooms (
    id INTEGER PRIMARY KEY,
    short_id INTEGER,
    streamer_id INTEGER,
    streamer TEXT,
    title TEXT,
    area TEXT,
    joined REAL
);

-- These three only grow at their end. An index by room would touch a page for every room in every batch.
CREATE TABLE comments (
    id INTEGER PRIMARY KEY,
    room INTEGER NOT NULL,
    time REAL NOT NULL,
    sent REAL,
    user_id INTEGER,
    user TEXT NOT NULL,
    text TEXT NOT NULL,
    kind TEXT NOT NULL,
    medal TEXT,
    medal_level INTEGER,
    guard_level INTEGER,
    message_id TEXT,
    lottery INTEGER,
    mirrored INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE counts (
    id INTEGER PRIMARY KEY,
    room INTEGER NOT NULL,
    time REAL NOT NULL,
    metric TEXT NOT NULL,
    value INTEGER NOT NULL
);

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    room INTEGER NOT NULL,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    data TEXT NOT NULL
);

-- From the time it was first joined, a room is either being collected or in exactly one gap.
CREATE TABLE gaps (
    id INTEGER PRIMARY KEY,
    room INTEGER NOT NULL,
    started REAL NOT NULL,
    ended REAL,
    reason TEXT NOT NULL
);
CREATE UNIQUE INDEX open_gaps ON gaps (room) WHERE ended IS NULL;

-- One row: all that was received before this time is stored. After a crash, the gaps start here.
CREATE TABLE progress (stored_until REAL NOT NULL);
INSERT INTO progress (stored_until) VALUES (0);
