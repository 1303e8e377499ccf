-- Takes a database from format version 1 to 2. It runs as one transaction, so a kill leaves version 1 whole.

-- Queued URLs that have only their place in the order go into blocks, and the rest join the retries.
CREATE TABLE blocks (
    host TEXT NOT NULL, first_id INTEGER NOT NULL, ids TEXT NOT NULL, PRIMARY KEY (host, first_id)
) WITHOUT ROWID;
ALTER TABLE queue RENAME TO old_queue;
CREATE TABLE queue (
    id INTEGER PRIMARY KEY, host TEXT NOT NULL, rank INTEGER NOT NULL, progress TEXT NOT NULL,
    due REAL NOT NULL, outcome TEXT NOT NULL, detail TEXT NOT NULL
);
-- A cluster node's entries all get rows, by which it finds them to drop them.
INSERT INTO queue SELECT id, host, rank, progress, 0, '', '' FROM old_queue
WHERE rank != 0 OR progress != '' OR id IN (SELECT id FROM claims);
INSERT INTO queue
SELECT r.id, host_of(coalesce(json_extract(nullif(progress, ''), '$.target'), url)), -priority, progress, due,
    outcome, detail
FROM retries r CROSS JOIN urls u ON u.id = r.id;
INSERT INTO blocks
SELECT host, min(id), json_group_array(id) FROM (
    SELECT host, id, (row_number() OVER (PARTITION BY host ORDER BY id) - 1) / 64 AS block
    FROM old_queue WHERE id NOT IN (SELECT id FROM queue)
) GROUP BY host, block;
DROP TABLE old_queue;
DROP TABLE retries;
CREATE INDEX queue_by_host ON queue (host, rank, id) WHERE due = 0;
CREATE INDEX queue_by_due ON queue (due) WHERE due > 0;
CREATE INDEX retries_by_host ON queue (host, due) WHERE due > 0;

ALTER TABLE sites ADD COLUMN line TEXT NOT NULL DEFAULT '';
DROP INDEX sites_by_wake;
CREATE INDEX sites_by_wake ON sites (line, wake) WHERE wake IS NOT NULL;
ALTER TABLE origins RENAME COLUMN trouble TO outage;

-- Each host's counts only ever went up, so they are taken afresh from this job's endings.
ALTER TABLE sites ADD COLUMN retrying INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sites ADD COLUMN failed_in_a_row INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sites ADD COLUMN failing INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sites ADD COLUMN error_outcome TEXT NOT NULL DEFAULT '';
ALTER TABLE sites ADD COLUMN error_detail TEXT NOT NULL DEFAULT '';
CREATE TEMP VIEW endings AS SELECT * FROM ended
WHERE id > coalesce((SELECT CAST(value AS INTEGER) FROM notes WHERE name = 'earlier_ids'), 0);
CREATE INDEX failures_by_id ON failures (id);
DELETE FROM failures
WHERE id NOT IN (SELECT id FROM endings WHERE outcome NOT IN ('success', 'duplicate', 'err30X'))
OR EXISTS (SELECT 1 FROM failures AS other WHERE other.id = failures.id AND other.host > failures.host);
CREATE TEMP TABLE page_counts (host TEXT PRIMARY KEY, pages INTEGER);
INSERT INTO page_counts SELECT host_of(coalesce(nullif(final_url, ''), url)), count(*)
FROM endings CROSS JOIN urls USING (id) WHERE outcome = 'success' GROUP BY 1;
UPDATE sites SET
    pages = coalesce((SELECT pages FROM page_counts WHERE host = sites.host), 0),
    failures = (SELECT count(*) FROM failures WHERE host = sites.host),
    retrying = (SELECT count(*) FROM queue WHERE host = sites.host AND due > 0);
UPDATE sites SET (error_outcome, error_detail) = (
    SELECT outcome, detail FROM queue WHERE host = sites.host AND due > 0 LIMIT 1
) WHERE retrying;
UPDATE sites SET failing = 1, failed_in_a_row = retrying WHERE retrying AND NOT pages;
DROP TABLE page_counts;
DROP VIEW endings;
CREATE INDEX failing_sites ON sites (queued + retrying + failures) WHERE failing;

ALTER TABLE captures ADD COLUMN rendered_digest TEXT NOT NULL DEFAULT '';
CREATE TABLE resources (
    url TEXT PRIMARY KEY, page TEXT NOT NULL, time REAL NOT NULL, outcome TEXT NOT NULL, status INTEGER NOT NULL,
    detail TEXT NOT NULL, capture TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE signed_in (site TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE changes (id INTEGER PRIMARY KEY, appeared REAL NOT NULL, changed REAL NOT NULL);

CREATE TABLE remote_vias (id INTEGER PRIMARY KEY, url TEXT NOT NULL);
INSERT INTO remote_vias SELECT id, via FROM claims WHERE via != '';
ALTER TABLE claims RENAME TO old_claims;
CREATE TABLE claims (id INTEGER PRIMARY KEY, part INTEGER NOT NULL, message TEXT NOT NULL);
INSERT INTO claims SELECT id, part, message FROM old_claims WHERE message IS NOT NULL;
DROP TABLE old_claims;
CREATE INDEX claims_by_message ON claims (part, message);

-- The one row of the outbox held the writes that were not yet sent.
INSERT INTO notes SELECT 'cluster_unsent', messages FROM outbox;
DELETE FROM outbox;
INSERT INTO notes SELECT key, part.value FROM notes, json_each(notes.value) AS part
WHERE name = 'counters' AND key IN ('outcomes', 'refused');
DELETE FROM notes WHERE name = 'recrawling' AND value = 'false';
-- The last request stands in for the time of the last commit, which tells whether the clock was set back.
INSERT INTO notes SELECT 'clock', json_object('now', coalesce(max(last_end), 0), 'behind', 0) FROM sites;

PRAGMA user_version = 2;
