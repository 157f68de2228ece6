-- the first page, with all that a row is read by
SELECT *
FROM (SELECT CASE "state" WHEN 'done'::text THEN 'g' WHEN 'dead'::text THEN 'h' WHEN 'busy'::text THEN 'b' WHEN 'new'::text THEN 'a' ELSE '?' || ("state"::text COLLATE "C") END, "created", "id", "kind", "org", "ended", ("branch"::text COLLATE "C"), (SELECT json_agg(("job_tags"."value"::text COLLATE "C"))::text
FROM "job_tags"
WHERE (job = jobs.id) AND (name = 'env')), (SELECT json_agg((CASE WHEN jsonb_typeof(listruns_e.v) NOT IN ('object', 'array') THEN listruns_e.v #>> '{}' END::text COLLATE "C"))::text
FROM jsonb_array_elements(jsonb_path_query_array("tags"::jsonb, '$[*]')) AS listruns_e(v)
WHERE 1 = 1), "error", id
FROM "jobs" 
WHERE (deleted IS NULL) AND '"org_created_id"'::regclass IS NOT NULL AND "org" = ANY(ARRAY[(SELECT $1::text)])
ORDER BY "org" DESC, "created" DESC, "id" DESC, … LIMIT 128) AS seek LIMIT (SELECT $2::bigint);
-- arguments: [acme 51]

-- a later page
SELECT *
FROM (SELECT id
FROM "jobs" 
WHERE (deleted IS NULL) AND '"org_created_id"'::regclass IS NOT NULL AND ("created", "id") < ((SELECT $1::bigint), (SELECT $2::bigint)) AND "org" = ANY(ARRAY[(SELECT $3::text)])
ORDER BY "org" DESC, "created" DESC, "id" DESC, … LIMIT 128) AS seek LIMIT (SELECT $4::bigint);
-- arguments: [1000 7 acme 51]

-- two statuses: a seek for each
SELECT c0
FROM ((SELECT *
FROM (SELECT id AS c0, "created" AS k1, "id" AS k2, "org" AS p0, "state" AS p1
FROM "jobs" 
WHERE (deleted IS NULL) AND '"org_state_created_id"'::regclass IS NOT NULL AND "org" = ANY(ARRAY[(SELECT $1::text)]) AND "state" = ANY(ARRAY[(SELECT 'dead'::text)])
ORDER BY "org" DESC, "state" DESC, "created" DESC, "id" DESC, … LIMIT 128) AS seek
WHERE p0 = (SELECT $2::text) AND p1 = (SELECT 'dead'::text)
ORDER BY p0 DESC, p1 DESC, k1 DESC, k2 DESC LIMIT 128)
UNION ALL (SELECT *
FROM (SELECT id AS c0, "created" AS k1, "id" AS k2, "org" AS p0, "state" AS p1
FROM "jobs" 
WHERE (deleted IS NULL) AND '"org_state_created_id"'::regclass IS NOT NULL AND "org" = ANY(ARRAY[(SELECT $3::text)]) AND "state" = ANY(ARRAY[(SELECT 'busy'::text)])
ORDER BY "org" DESC, "state" DESC, "created" DESC, "id" DESC, … LIMIT 128) AS seek
WHERE p0 = (SELECT $4::text) AND p1 = (SELECT 'busy'::text)
ORDER BY p0 DESC, p1 DESC, k1 DESC, k2 DESC LIMIT 128)) AS merged
ORDER BY k1 DESC, k2 DESC, … LIMIT (SELECT $5::bigint);
-- arguments: [acme acme acme acme 51]

-- the status of unmapped values
SELECT c0, found, v
FROM (SELECT (SELECT (seen.v::text COLLATE "C")
FROM (WITH RECURSIVE listruns_seen(v) AS (SELECT (SELECT *
FROM (SELECT "state"
FROM "jobs"
WHERE '"org_state_created_id"'::regclass IS NOT NULL AND "state" IS NOT NULL AND "org" = ANY(ARRAY[(SELECT $1::text)])
ORDER BY "org", "state", … LIMIT 128) AS seek LIMIT (SELECT $2::bigint))
UNION ALL SELECT (SELECT *
FROM (SELECT "state"
FROM "jobs"
WHERE '"org_state_created_id"'::regclass IS NOT NULL AND "state" > listruns_seen.v AND "org" = ANY(ARRAY[(SELECT $3::text)])
ORDER BY "org", "state", … LIMIT 128) AS seek LIMIT (SELECT $4::bigint))
FROM listruns_seen
WHERE v IS NOT NULL) SELECT v
FROM listruns_seen) AS seen
WHERE seen.v IS NOT NULL AND seen.v NOT IN ('done'::text, 'dead'::text, 'busy'::text, 'new'::text) AND seen.v NOT IN ('new'::text) LIMIT 1) AS v LIMIT 1) AS unless
LEFT JOIN (SELECT *
FROM (SELECT id AS c0, "created" AS k1, "id" AS k2, 1 AS found
FROM "jobs" 
WHERE (deleted IS NULL) AND '"org_state_created_id"'::regclass IS NOT NULL AND "org" = ANY(ARRAY[(SELECT $5::text)]) AND "state" = ANY(ARRAY[(SELECT 'new'::text)])
ORDER BY "org" DESC, "state" DESC, "created" DESC, "id" DESC, … LIMIT 128) AS seek LIMIT (SELECT $6::bigint)) AS page ON v IS NULL
ORDER BY k1 DESC, k2 DESC;
-- arguments: [acme 1 acme 1 acme 51]

-- a workflow, which has no index
SELECT id
FROM "jobs"
WHERE "org" = $1::text AND "kind" = $2::text AND (deleted IS NULL)
ORDER BY "created" DESC, "id" DESC LIMIT $3;
-- arguments: [acme build 51]

-- runs without a branch
SELECT id
FROM "jobs"
WHERE "org" = $1::text AND ("branch" IS NOT NULL AND octet_length("branch"::text) > 0 AND (octet_length("branch"::text) <= 256 OR length(("branch"::text COLLATE "C")) <= 256)) IS NOT TRUE AND (deleted IS NULL)
ORDER BY "created" DESC, "id" DESC LIMIT $2;
-- arguments: [acme 51]

-- a tag in an array
SELECT id
FROM "jobs"
WHERE "org" = $1::text AND ("tags" @> $2::text::jsonb OR "tags" @> $3::text::jsonb) AND (SELECT 1
FROM jsonb_array_elements(jsonb_path_query_array("tags"::jsonb, '$[*]')) AS listruns_e(v)
WHERE 1 = 1 AND (CASE WHEN jsonb_typeof(listruns_e.v) NOT IN ('object', 'array') THEN listruns_e.v #>> '{}' END::text COLLATE "C") = $4::text AND ((CASE WHEN jsonb_typeof(listruns_e.v) NOT IN ('object', 'array') THEN listruns_e.v #>> '{}' END::text COLLATE "C")::text COLLATE "C") = $5::text LIMIT 1) IS NOT NULL AND (deleted IS NULL)
ORDER BY "created" DESC, "id" DESC LIMIT $6;
-- arguments: [acme "nightly" ["nightly"] nightly nightly 51]

-- a label in another table
SELECT id
FROM "jobs"
WHERE "org" = $1::text AND EXISTS (SELECT 1
FROM "job_tags"
WHERE (job = jobs.id) AND (name = 'env') AND "job_tags"."value" = $2::text) AND (deleted IS NULL)
ORDER BY "created" DESC, "id" DESC LIMIT $3;
-- arguments: [acme production 51]

-- a search
SELECT *
FROM (SELECT id
FROM "jobs" 
WHERE (deleted IS NULL) AND (1 = 0 OR "kind" IS NOT NULL AND strpos(lower(("kind"::text COLLATE "C")), $1::text) > 0 OR ("kind" IS NOT NULL AND strpos(lower(("kind"::text COLLATE "C")), $2::text) > 0 OR octet_length("kind"::text) > 42) OR "branch" IS NOT NULL AND strpos(lower(("branch"::text COLLATE "C")), $3::text) > 0 OR EXISTS (SELECT 1
FROM "job_tags"
WHERE (job = jobs.id) AND (name = 'env') AND "job_tags"."value" IS NOT NULL AND strpos(lower(("job_tags"."value"::text COLLATE "C")), $4::text) > 0) OR (SELECT 1
FROM jsonb_array_elements(jsonb_path_query_array("tags"::jsonb, '$[*]')) AS listruns_e(v)
WHERE 1 = 1 AND (CASE WHEN jsonb_typeof(listruns_e.v) NOT IN ('object', 'array') THEN listruns_e.v #>> '{}' END::text COLLATE "C") IS NOT NULL AND strpos(lower(((CASE WHEN jsonb_typeof(listruns_e.v) NOT IN ('object', 'array') THEN listruns_e.v #>> '{}' END::text COLLATE "C")::text COLLATE "C")), $5::text) > 0 LIMIT 1) IS NOT NULL OR "error" IS NOT NULL AND strpos(lower(("error"::text COLLATE "C")), $6::text) > 0) AND '"org_created_id"'::regclass IS NOT NULL AND "org" = ANY(ARRAY[(SELECT $7::text)])
ORDER BY "org" DESC, "created" DESC, "id" DESC, … LIMIT 128) AS seek LIMIT (SELECT $8::bigint);
-- arguments: [meout timeout meout meout meout meout acme 51]

-- by finish time
SELECT id
FROM "jobs"
WHERE "org" = $1::text AND (deleted IS NULL) AND CASE "state" WHEN 'done'::text THEN 'g' WHEN 'dead'::text THEN 'h' WHEN 'busy'::text THEN 'b' WHEN 'new'::text THEN 'a' ELSE 'a' END IN ('g', 'h', 'j') AND "ended" >= $2::bigint AND "ended" < $3::bigint
ORDER BY "ended" DESC, "id" DESC LIMIT $4;
-- arguments: [acme 1 253370678400 51]

-- a count by status, workflow and a label
SELECT 0, CASE s WHEN 'done'::text THEN 'g' WHEN 'dead'::text THEN 'h' WHEN 'busy'::text THEN 'b' WHEN 'new'::text THEN 'a' ELSE '?' || (s::text COLLATE "C") END, (k::text COLLATE "C"), 0, count(placed), count(*), 0
FROM (SELECT CASE WHEN "created" >= $1::bigint AND "created" < $2::bigint THEN 1 END AS placed, "state" AS s, "kind" AS k
FROM "jobs"
WHERE "org" = $3::text AND (deleted IS NULL)) AS matches
GROUP BY s, k
UNION ALL SELECT 3, NULL, (k::text COLLATE "C"), 0, count(placed), count(*), 0
FROM (SELECT CASE WHEN "created" >= $4::bigint AND "created" < $5::bigint THEN 1 END AS placed, "branch" AS k
FROM "jobs"
WHERE "org" = $6::text AND (deleted IS NULL)) AS matches
GROUP BY k;
-- arguments: [-62135510400 253402214400 acme -62135510400 253402214400 acme]

-- a count of failures in two buckets
SELECT 0, CASE s WHEN 'done'::text THEN 'g' WHEN 'dead'::text THEN 'h' WHEN 'busy'::text THEN 'b' WHEN 'new'::text THEN 'a' ELSE '?' || (s::text COLLATE "C") END, NULL, b, count(placed), count(*), 0
FROM (SELECT CASE WHEN "created" >= $1::bigint AND "created" < $2::bigint THEN 1 END AS placed, "state" AS s, width_bucket("created"::bigint, (SELECT ARRAY[$3::bigint, $4::bigint, $5::bigint])) AS b
FROM "jobs"
WHERE "org" = $6::text AND "state" = 'dead'::text AND (deleted IS NULL)) AS matches
GROUP BY s, b;
-- arguments: [-62135510400 253402214400 0 60 120 acme]

