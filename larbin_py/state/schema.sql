-- Format version 1. "Nothing" is 0, -1 or '' and not NULL, which is several times slower to bind.

-- Small named JSON values: the job, the fingerprint key, counters, cursors.
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- Each distinct URL that was accepted or refused, in order of arrival.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY,
    fingerprint INTEGER NOT NULL,
    url TEXT NOT NULL,
    via INTEGER NOT NULL,       -- the id of the page that led here; 0 for a seed
    hops INTEGER NOT NULL,      -- links from the seed
    max_hops INTEGER NOT NULL,  -- the seed's own depth; -1 leaves it to depthInSite
    priority INTEGER NOT NULL,
    kind INTEGER NOT NULL,      -- see frontier/entry.py
    tag TEXT NOT NULL,
    given TEXT NOT NULL,        -- the spelling to report, where it differs
    refusal TEXT NOT NULL       -- an outcome, if it was refused
);
-- Indexed in runs of 32,768 ids, so that a checkpoint writes a few pages and not one for each URL.
-- A look-up tries each run.
CREATE INDEX urls_by_fingerprint ON urls (id >> 15, fingerprint);

-- The seen set, as little-endian 64-bit numbers.
CREATE TABLE fingerprints (packed BLOB NOT NULL);

-- An accepted URL is in exactly one place: past the cursor in urls, or in queue, retries or ended.
CREATE TABLE queue (
    host TEXT NOT NULL,
    rank INTEGER NOT NULL,      -- minus the priority
    id INTEGER NOT NULL,
    progress TEXT NOT NULL,     -- JSON: redirects and attempts so far
    PRIMARY KEY (host, rank, id)
) WITHOUT ROWID;

CREATE TABLE retries (
    id INTEGER PRIMARY KEY,
    due REAL NOT NULL,
    progress TEXT NOT NULL,
    outcome TEXT NOT NULL,      -- of the last try
    detail TEXT NOT NULL
);
CREATE INDEX retries_by_due ON retries (due);

CREATE TABLE ended (
    id INTEGER PRIMARY KEY,
    outcome TEXT NOT NULL,
    status INTEGER NOT NULL,
    time REAL NOT NULL,
    final_url TEXT NOT NULL,    -- if it was redirected
    detail TEXT NOT NULL,
    file TEXT NOT NULL          -- what holds the reply, relative to the crawl folder
);

-- Each host's URLs that ended badly at some time. `ended` says whether that still holds.
CREATE TABLE failures (host TEXT NOT NULL, id INTEGER NOT NULL, PRIMARY KEY (host, id)) WITHOUT ROWID;

-- Where each URL's latest content is. A revisit record leaves the row pointing at the original.
CREATE TABLE captures (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL,          -- of the record that holds the content
    time REAL NOT NULL,
    digest TEXT NOT NULL,
    file TEXT NOT NULL,
    offset INTEGER NOT NULL,
    length INTEGER NOT NULL,
    content_type TEXT NOT NULL,
    size INTEGER NOT NULL,
    etag TEXT NOT NULL,
    last_modified TEXT NOT NULL
);

-- The first capture of each body, with pageNoDuplicate.
CREATE TABLE digests (digest TEXT PRIMARY KEY, capture TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE sites (
    host TEXT PRIMARY KEY,
    wake REAL,                  -- when to load it again; -1 while in memory; NULL with nothing queued
    queued INTEGER NOT NULL,
    pages INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    received INTEGER NOT NULL,
    last_end REAL NOT NULL,     -- of its last page
    hold_until REAL NOT NULL,
    penalty REAL NOT NULL,
    requested INTEGER NOT NULL, -- URLs that count against pagesPerHost
    addresses TEXT NOT NULL,
    addresses_expire REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX sites_by_wake ON sites (wake) WHERE wake IS NOT NULL;

CREATE TABLE origins (
    host TEXT NOT NULL,
    origin TEXT NOT NULL,
    robots TEXT NOT NULL,
    robots_expire REAL NOT NULL,  -- 0 if robots.txt has not been read
    trouble TEXT NOT NULL,        -- JSON, while it fails
    PRIMARY KEY (host, origin)
);

CREATE TABLE cookies (host TEXT PRIMARY KEY, jar TEXT NOT NULL);
CREATE TABLE logins (origin TEXT PRIMARY KEY, credentials TEXT NOT NULL) WITHOUT ROWID;

-- When the last page ended on each address that is still waiting.
CREATE TABLE address_waits (last_end REAL NOT NULL, address TEXT NOT NULL, PRIMARY KEY (last_end, address))
WITHOUT ROWID;

-- How far each source of URLs has been read, and what came of it.
CREATE TABLE inputs (name TEXT PRIMARY KEY, position TEXT NOT NULL, report TEXT NOT NULL);

-- What the last commit owes the files: carried out after it, and again on recovery.
CREATE TABLE owed_appends (path BLOB NOT NULL, offset INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE owed_moves (source BLOB NOT NULL, root BLOB NOT NULL, name BLOB NOT NULL, replace INTEGER NOT NULL);

-- Index lines of WARC files whose CDXJ file is not written yet.
CREATE TABLE index_lines (file TEXT NOT NULL, lines TEXT NOT NULL);

-- In a cluster: where each entry came from, and what the server has yet to be told.
CREATE TABLE claims (
    id INTEGER PRIMARY KEY,
    via TEXT NOT NULL,          -- the page that led here, which may be another node's; urls.via is then -1
    part INTEGER NOT NULL,
    message TEXT                -- its place in the partition's streams, until it is removed there
);
CREATE INDEX claims_by_message ON claims (part, message) WHERE message IS NOT NULL;
CREATE TABLE outbox (messages TEXT NOT NULL);
