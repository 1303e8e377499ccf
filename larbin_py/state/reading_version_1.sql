-- Shows a database of format version 1 as one of version 2, for commands that must not change it.
CREATE TEMP TABLE blocks (host, first_id, ids);
CREATE TEMP TABLE changes (id INTEGER PRIMARY KEY, appeared, changed);
CREATE TEMP TABLE resources (url TEXT PRIMARY KEY, page, time, outcome, status, detail, capture);
CREATE TEMP VIEW captures AS SELECT *, '' AS rendered_digest FROM main.captures;
CREATE TEMP VIEW queue AS
SELECT id, host, rank, progress, 0 AS due, '' AS outcome, '' AS detail FROM main.queue
UNION ALL SELECT id, '', 0, progress, due, outcome, detail FROM retries;
CREATE TEMP VIEW origins AS SELECT host, origin, robots, robots_expire, trouble AS outage FROM main.origins;
CREATE TEMP VIEW remote_vias AS SELECT id, via AS url FROM claims;
CREATE TEMP VIEW sites AS
SELECT *, '' AS line, 0 AS retrying, 0 AS failed_in_a_row, 0 AS failing, '' AS error_outcome, '' AS error_detail
FROM main.sites;
