-- Format version 2. Each table has one owner, the module that is named above it, and no other writes to it.
-- "Nothing" is 0, -1 or '' and not NULL, which is several times slower to bind.

PRAGMA user_version = 2;

-- state/database.py: small named JSON values: the job, the fingerprint key, counters, cursors.
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- frontier/ledger.py: each distinct URL that was accepted or refused, in order of arrival.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY,
    fingerprint INTEGER NOT NULL,
    url TEXT NOT NULL,
    via INTEGER NOT NULL,       -- the id of the page that led here; 0 for a seed; -1 for one in remote_vias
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

-- frontier/ledger.py: in a cluster, the page that led to a URL, which may have been another node's.
CREATE TABLE remote_vias (id INTEGER PRIMARY KEY, url TEXT NOT NULL);

-- frontier/known.py: the seen set, as little-endian 64-bit numbers.
CREATE TABLE fingerprints (packed BLOB NOT NULL);

-- An accepted URL is in the first of these that has it: ended, queue, blocks, or past the cursor in urls.

-- frontier/queues.py: each host's URLs in order. An id stays until its whole block is used up.
CREATE TABLE blocks (
    host TEXT NOT NULL,
    first_id INTEGER NOT NULL,
    ids TEXT NOT NULL,          -- a JSON array
    PRIMARY KEY (host, first_id)
) WITHOUT ROWID;

-- frontier/queues.py: URLs with a priority, a redirect, a retry or a second visit.
CREATE TABLE queue (
    id INTEGER PRIMARY KEY,
    host TEXT NOT NULL,
    rank INTEGER NOT NULL,      -- minus the priority
    progress TEXT NOT NULL,     -- JSON: redirects and attempts so far
    due REAL NOT NULL,          -- when it is to be tried again; 0 while it is in its host's queue
    outcome TEXT NOT NULL,      -- of the last try
    detail TEXT NOT NULL
);
CREATE INDEX queue_by_host ON queue (host, rank, id) WHERE due = 0;
CREATE INDEX queue_by_due ON queue (due) WHERE due > 0;
CREATE INDEX retries_by_host ON queue (host, due) WHERE due > 0;

-- frontier/ledger.py
CREATE TABLE ended (
    id INTEGER PRIMARY KEY,
    outcome TEXT NOT NULL,
    status INTEGER NOT NULL,
    time REAL NOT NULL,
    final_url TEXT NOT NULL,    -- if it was redirected
    detail TEXT NOT NULL,
    file TEXT NOT NULL          -- what holds the reply, relative to the crawl folder
);

-- frontier/ledger.py: each host's URLs that have ended badly.
CREATE TABLE failures (host TEXT NOT NULL, id INTEGER NOT NULL, PRIMARY KEY (host, id)) WITHOUT ROWID;
CREATE INDEX failures_by_id ON failures (id);

-- frontier/captures.py: where each URL's latest content is. After a revisit record, that is the original.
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
    last_modified TEXT NOT NULL,
    rendered_digest TEXT NOT NULL DEFAULT ''  -- if there is one, the length takes in a conversion record
);

-- frontier/captures.py: when each URL's content came, and when it last changed or went.
-- A URL has no row while both are the time of its capture. With a row and no capture, it is gone.
CREATE TABLE changes (id INTEGER PRIMARY KEY, appeared REAL NOT NULL, changed REAL NOT NULL);

-- frontier/captures.py: the first capture of each body, with pageNoDuplicate.
CREATE TABLE digests (digest TEXT PRIMARY KEY, capture TEXT NOT NULL) WITHOUT ROWID;

-- frontier/resources.py: what the scripts of rendered pages asked for. These are no pages, and have no row in urls.
CREATE TABLE resources (
    url TEXT PRIMARY KEY,       -- of a POST, followed by a space and the digest of its body
    page TEXT NOT NULL,         -- that last asked for it
    time REAL NOT NULL,
    outcome TEXT NOT NULL,
    status INTEGER NOT NULL,
    detail TEXT NOT NULL,
    capture TEXT NOT NULL       -- a row of captures as a JSON array, if a reply is stored
) WITHOUT ROWID;

-- frontier/sites.py, as is origins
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
    addresses_expire REAL NOT NULL,
    line TEXT NOT NULL DEFAULT '',  -- what it waits for on disk: an address, or see workbench.py
    retrying INTEGER NOT NULL DEFAULT 0,  -- its rows in queue that have a due time; queued leaves them out
    failed_in_a_row INTEGER NOT NULL DEFAULT 0,
    failing INTEGER NOT NULL DEFAULT 0,
    error_outcome TEXT NOT NULL DEFAULT '',  -- of its latest failure
    error_detail TEXT NOT NULL DEFAULT ''
) WITHOUT ROWID;
CREATE INDEX sites_by_wake ON sites (line, wake) WHERE wake IS NOT NULL;
CREATE INDEX failing_sites ON sites (queued + retrying + failures) WHERE failing;

CREATE TABLE origins (
    host TEXT NOT NULL,
    origin TEXT NOT NULL,
    robots TEXT NOT NULL,
    robots_expire REAL NOT NULL,  -- 0 if robots.txt has not been read
    outage TEXT NOT NULL,         -- JSON, while it fails
    PRIMARY KEY (host, origin)
);

-- pipeline/cookies.py: `host` is a host, ".SITE" for cookies with a Domain, or "file:" and either of those
-- for what cookieFile last gave that jar.
CREATE TABLE cookies (host TEXT PRIMARY KEY, jar TEXT NOT NULL);

-- pipeline/credentials.py: logins from lists of URLs, and the sites whose cookies are secret.
CREATE TABLE logins (origin TEXT PRIMARY KEY, credentials TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE signed_in (site TEXT PRIMARY KEY) WITHOUT ROWID;

-- frontier/waits.py: when the last page ended on each address that is still waiting.
CREATE TABLE address_waits (last_end REAL NOT NULL, address TEXT NOT NULL, PRIMARY KEY (last_end, address))
WITHOUT ROWID;

-- inputs/feeder.py: how far each source of URLs has been read, and what came of it.
CREATE TABLE inputs (name TEXT PRIMARY KEY, position TEXT NOT NULL, report TEXT NOT NULL);

-- state/journal.py: what the last commit owes the files. It is carried out after it, and again on recovery.
CREATE TABLE owed_appends (path BLOB NOT NULL, offset INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE owed_moves (source BLOB NOT NULL, root BLOB NOT NULL, name BLOB NOT NULL, replace INTEGER NOT NULL);

-- outputs/cdxj.py: index lines of WARC files whose CDXJ file is not written yet.
CREATE TABLE index_lines (file TEXT NOT NULL, lines TEXT NOT NULL);

-- frontier/shared/claims.py: each entry's place on the cluster's server, until it is removed there.
CREATE TABLE claims (id INTEGER PRIMARY KEY, part INTEGER NOT NULL, message TEXT NOT NULL);
CREATE INDEX claims_by_message ON claims (part, message);

-- frontier/shared/history.py: what this node has lately told the server, a round a row.
CREATE TABLE outbox (messages TEXT NOT NULL);
