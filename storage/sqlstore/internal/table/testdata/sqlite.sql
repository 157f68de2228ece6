-- the first page, with all that a row is read by
SELECT CASE "state" COLLATE BINARY WHEN 'done' THEN 'g' WHEN 'dead' THEN 'h' WHEN 'busy' THEN 'b' WHEN 'new' THEN 'a' ELSE CAST('?' || CAST("state" AS BLOB) AS BLOB) END, +"created", +"id", CAST("kind" AS BLOB), CAST("org" AS BLOB), +"ended", CAST("branch" AS BLOB), CAST((SELECT json_group_array(CAST("job_tags"."value" AS TEXT))
FROM "job_tags"
WHERE likelihood(job = jobs.id, 0.000001) AND (name = 'env')) AS BLOB), CAST((SELECT json_group_array(CAST(CASE WHEN listruns_e.type IN ('true', 'false') THEN listruns_e.type ELSE listruns_e.atom END AS TEXT))
FROM json_each(CASE WHEN NOT json_valid(CAST("tags" AS TEXT)) THEN NULL WHEN json_type(CAST("tags" AS TEXT), '$') <> 'object' THEN CAST("tags" AS TEXT) END, '$') AS listruns_e
WHERE 1 = 1) AS BLOB), CAST("error" AS BLOB), id
FROM "jobs" INDEXED BY "org_created_id" 
WHERE (deleted IS NULL) AND "org" COLLATE BINARY = +?
ORDER BY "org" COLLATE BINARY DESC, "created" DESC, "id" COLLATE "BINARY" DESC LIMIT +?;
-- arguments: [acme 51]

-- a later page
SELECT id
FROM "jobs" INDEXED BY "org_created_id" 
WHERE (deleted IS NULL) AND ("created", "id") < (+?, +? COLLATE "BINARY") AND "org" COLLATE BINARY = +?
ORDER BY "org" COLLATE BINARY DESC, "created" DESC, "id" COLLATE "BINARY" DESC LIMIT +?;
-- arguments: [1000 7 acme 51]

-- two statuses: a seek for each
SELECT c0
FROM (SELECT id AS c0, "created" AS k1, "id" COLLATE "BINARY" AS k2
FROM "jobs" INDEXED BY "org_state_created_id" 
WHERE (deleted IS NULL) AND "org" COLLATE BINARY = +? AND "state" COLLATE BINARY = 'dead'
UNION ALL SELECT id AS c0, "created" AS k1, "id" COLLATE "BINARY" AS k2
FROM "jobs" INDEXED BY "org_state_created_id" 
WHERE (deleted IS NULL) AND "org" COLLATE BINARY = +? AND "state" COLLATE BINARY = 'busy'
ORDER BY k1 DESC, k2 DESC LIMIT +?) AS merged;
-- arguments: [acme acme 51]

-- the status of unmapped values
SELECT c0, found, v
FROM (SELECT (SELECT CAST(seen.v AS BLOB)
FROM (WITH RECURSIVE listruns_seen(v) AS (SELECT (SELECT "state" COLLATE BINARY
FROM "jobs" INDEXED BY "org_state_created_id"
WHERE "state" COLLATE BINARY IS NOT NULL AND "org" COLLATE BINARY = +?
ORDER BY "org" COLLATE BINARY, "state" COLLATE BINARY LIMIT +?)
UNION ALL SELECT (SELECT "state" COLLATE BINARY
FROM "jobs" INDEXED BY "org_state_created_id"
WHERE "state" COLLATE BINARY > listruns_seen.v AND "org" COLLATE BINARY = +?
ORDER BY "org" COLLATE BINARY, "state" COLLATE BINARY LIMIT +?)
FROM listruns_seen
WHERE v IS NOT NULL) SELECT v
FROM listruns_seen) AS seen
WHERE seen.v IS NOT NULL AND seen.v COLLATE BINARY NOT IN ('done', 'dead', 'busy', 'new') AND seen.v COLLATE BINARY NOT IN ('new') LIMIT 1) AS v LIMIT 1) AS unless
LEFT JOIN (SELECT id AS c0, "created" AS k1, "id" COLLATE "BINARY" AS k2, 1 AS found
FROM "jobs" INDEXED BY "org_state_created_id" 
WHERE (deleted IS NULL) AND "org" COLLATE BINARY = +? AND "state" COLLATE BINARY = 'new'
ORDER BY "org" COLLATE BINARY DESC, "state" COLLATE BINARY DESC, "created" DESC, "id" COLLATE "BINARY" DESC LIMIT +?) AS page ON v IS NULL
ORDER BY k1 DESC, k2 DESC;
-- arguments: [acme 1 acme 1 acme 51]

-- a workflow, which has no index
SELECT id
FROM "jobs"
WHERE "org" COLLATE BINARY = +? AND "kind" COLLATE BINARY IN (+?, CAST(+? AS BLOB)) AND (deleted IS NULL)
ORDER BY "created" DESC, "id" COLLATE BINARY DESC LIMIT +?;
-- arguments: [acme build build 51]

-- runs without a branch
SELECT id
FROM "jobs"
WHERE "org" COLLATE BINARY = +? AND ("branch" IS NOT NULL AND octet_length("branch") > 0 AND (octet_length("branch") <= 256 OR length(CAST("branch" AS TEXT)) <= 256)) IS NOT TRUE AND (deleted IS NULL)
ORDER BY "created" DESC, "id" COLLATE BINARY DESC LIMIT +?;
-- arguments: [acme 51]

-- a tag in an array
SELECT id
FROM "jobs"
WHERE "org" COLLATE BINARY = +? AND (SELECT 1
FROM json_each(CASE WHEN NOT json_valid(CAST("tags" AS TEXT)) THEN NULL WHEN json_type(CAST("tags" AS TEXT), '$') <> 'object' THEN CAST("tags" AS TEXT) END, '$') AS listruns_e
WHERE 1 = 1 AND CAST(CASE WHEN listruns_e.type IN ('true', 'false') THEN listruns_e.type ELSE listruns_e.atom END AS TEXT) COLLATE BINARY = +? AND CAST(CAST(CASE WHEN listruns_e.type IN ('true', 'false') THEN listruns_e.type ELSE listruns_e.atom END AS TEXT) AS BLOB) = CAST(+? AS BLOB) LIMIT 1) IS NOT NULL AND (deleted IS NULL)
ORDER BY "created" DESC, "id" COLLATE BINARY DESC LIMIT +?;
-- arguments: [acme nightly nightly 51]

-- a label in another table
SELECT id
FROM "jobs"
WHERE "org" COLLATE BINARY = +? AND EXISTS (SELECT 1
FROM "job_tags"
WHERE likelihood(job = jobs.id, 0.000001) AND (name = 'env') AND "job_tags"."value" COLLATE BINARY IN (+?, CAST(+? AS BLOB))) AND (deleted IS NULL)
ORDER BY "created" DESC, "id" COLLATE BINARY DESC LIMIT +?;
-- arguments: [acme production production 51]

-- a search
SELECT id
FROM "jobs" INDEXED BY "org_created_id" 
WHERE (deleted IS NULL) AND ("id" <> CAST("id" AS INTEGER) OR "kind" IS NOT NULL AND instr(lower(CAST("kind" AS TEXT)), +?) > 0 OR ("kind" IS NOT NULL AND instr(lower(CAST("kind" AS TEXT)), +?) > 0 OR octet_length("kind") > 42) OR "branch" IS NOT NULL AND instr(lower(CAST("branch" AS TEXT)), +?) > 0 OR EXISTS (SELECT 1
FROM "job_tags"
WHERE likelihood(job = jobs.id, 0.000001) AND (name = 'env') AND "job_tags"."value" IS NOT NULL AND instr(lower(CAST("job_tags"."value" AS TEXT)), +?) > 0) OR (SELECT 1
FROM json_each(CASE WHEN NOT json_valid(CAST("tags" AS TEXT)) THEN NULL WHEN json_type(CAST("tags" AS TEXT), '$') <> 'object' THEN CAST("tags" AS TEXT) END, '$') AS listruns_e
WHERE 1 = 1 AND CAST(CASE WHEN listruns_e.type IN ('true', 'false') THEN listruns_e.type ELSE listruns_e.atom END AS TEXT) IS NOT NULL AND instr(lower(CAST(CAST(CASE WHEN listruns_e.type IN ('true', 'false') THEN listruns_e.type ELSE listruns_e.atom END AS TEXT) AS TEXT)), +?) > 0 LIMIT 1) IS NOT NULL OR "error" IS NOT NULL AND instr(lower(CAST("error" AS TEXT)), +?) > 0) AND "org" COLLATE BINARY = +?
ORDER BY "org" COLLATE BINARY DESC, "created" DESC, "id" COLLATE "BINARY" DESC LIMIT +?;
-- arguments: [meout timeout meout meout meout meout acme 51]

-- by finish time
SELECT id
FROM "jobs"
WHERE "org" COLLATE BINARY = +? AND (deleted IS NULL) AND CASE "state" COLLATE BINARY WHEN 'done' THEN 'g' WHEN 'dead' THEN 'h' WHEN 'busy' THEN 'b' WHEN 'new' THEN 'a' ELSE 'a' END IN ('g', 'h', 'j') AND ("ended" >= 16777216 OR "ended" <= -16777216 OR "ended" = round("ended")) AND "ended" COLLATE BINARY >= +? AND "ended" COLLATE BINARY < +?
ORDER BY "ended" DESC, "id" COLLATE BINARY DESC LIMIT +?;
-- arguments: [acme 1e-09 253370678400 51]

-- a count by status, workflow and a label
SELECT 0, CASE s COLLATE BINARY WHEN 'done' THEN 'g' WHEN 'dead' THEN 'h' WHEN 'busy' THEN 'b' WHEN 'new' THEN 'a' ELSE CAST('?' || CAST(s AS BLOB) AS BLOB) END, CAST(k AS BLOB), 0, count(placed), count(*), 0
FROM (SELECT CASE WHEN "id" = CAST("id" AS INTEGER) AND "created" COLLATE BINARY >= +? AND "created" COLLATE BINARY < +? AND ("created" >= 16777216 OR "created" <= -16777216 OR "created" = round("created")) THEN 1 END AS placed, "state" COLLATE BINARY AS s, "kind" COLLATE BINARY AS k
FROM "jobs"
WHERE "org" COLLATE BINARY = +? AND (deleted IS NULL)) AS matches
GROUP BY s, k
UNION ALL SELECT 3, NULL, CAST(k AS BLOB), 0, count(placed), count(*), 0
FROM (SELECT CASE WHEN "id" = CAST("id" AS INTEGER) AND "created" COLLATE BINARY >= +? AND "created" COLLATE BINARY < +? AND ("created" >= 16777216 OR "created" <= -16777216 OR "created" = round("created")) THEN 1 END AS placed, "branch" COLLATE BINARY AS k
FROM "jobs"
WHERE "org" COLLATE BINARY = +? AND (deleted IS NULL)) AS matches
GROUP BY k;
-- arguments: [-62135510400 253402214400 acme -62135510400 253402214400 acme]

-- a count of failures in two buckets
SELECT 0, CASE seen.v COLLATE BINARY WHEN 'done' THEN 'g' WHEN 'dead' THEN 'h' WHEN 'busy' THEN 'b' WHEN 'new' THEN 'a' ELSE CAST('?' || CAST(seen.v AS BLOB) AS BLOB) END, NULL, b.column1, (SELECT count(*)
FROM "jobs"
WHERE "state" COLLATE BINARY IS seen.v AND "created" COLLATE BINARY >= b.column2 AND "created" COLLATE BINARY < b.column3 AND "org" COLLATE BINARY = +? AND (deleted IS NULL) AND "id" = CAST("id" AS INTEGER) AND ("created" >= 16777216 OR "created" <= -16777216 OR "created" = round("created"))), 0, 0
FROM (WITH RECURSIVE listruns_seen(v) AS (SELECT (SELECT "state" COLLATE BINARY
FROM "jobs"
WHERE "state" COLLATE BINARY IS NOT NULL AND "org" COLLATE BINARY = +?
ORDER BY "org" COLLATE BINARY, "state" COLLATE BINARY LIMIT +?)
UNION ALL SELECT (SELECT "state" COLLATE BINARY
FROM "jobs"
WHERE "state" COLLATE BINARY > listruns_seen.v AND "org" COLLATE BINARY = +?
ORDER BY "org" COLLATE BINARY, "state" COLLATE BINARY LIMIT +?)
FROM listruns_seen
WHERE v IS NOT NULL) SELECT v
FROM listruns_seen) AS seen, (VALUES (0, +?, +?), (1, +?, +?), (2, +?, +?), (3, +?, +?)) AS b
WHERE seen.v COLLATE BINARY = 'dead';
-- arguments: [acme acme 1 acme 1 -62135510400 0 0 60 60 120 120 253402214400]

