-- the first page, with all that a row is read by
SELECT CASE `state` WHEN 'done' THEN 'g' WHEN 'dead' THEN 'h' WHEN 'busy' THEN 'b' WHEN 'new' THEN 'a' ELSE concat('?', CAST(`state` AS BINARY)) END, `created`, `id`, CAST(`kind` AS BINARY), CAST(`org` AS BINARY), `ended`, CAST(`branch` AS BINARY), CAST((SELECT JSON_ARRAYAGG(CONVERT(`job_tags`.`value` USING utf8mb4))
FROM `job_tags`
WHERE (job = jobs.id) AND (name = 'env')) AS BINARY), CAST((SELECT JSON_ARRAYAGG(CONVERT(listruns_e.v USING utf8mb4))
FROM JSON_TABLE(JSON_MERGE_PRESERVE('[]', JSON_EXTRACT(IF(JSON_VALID(CONVERT(`tags` USING utf8mb4)), CONVERT(`tags` USING utf8mb4), NULL), '$')), '$[*]' COLUMNS (v TEXT CHARACTER SET utf8mb4 PATH '$')) AS listruns_e
WHERE 1 = 1) AS BINARY), CAST(`error` AS BINARY), id
FROM `jobs` FORCE INDEX (`org_created_id`) 
WHERE (deleted IS NULL) AND `org` = ? AND CAST(`org` AS BINARY) = ?
ORDER BY `org` DESC, `created` DESC, `id` DESC LIMIT ?;
-- arguments: [acme acme 51]

-- a later page
SELECT id
FROM `jobs` FORCE INDEX (`org_created_id`) 
WHERE (deleted IS NULL) AND `created` <= ? AND (`created` < ? OR `created` = ? AND `id` < ?) AND `org` = ? AND CAST(`org` AS BINARY) = ?
ORDER BY `org` DESC, `created` DESC, `id` DESC LIMIT ?;
-- arguments: [1000 1000 1000 7 acme acme 51]

-- two statuses: a seek for each
SELECT c0
FROM ((SELECT id AS c0, `created` AS k1, `id` AS k2
FROM `jobs` FORCE INDEX (`org_state_created_id`) 
WHERE (deleted IS NULL) AND `org` = ? AND CAST(`org` AS BINARY) = ? AND `state` = 'dead'
ORDER BY `org` DESC, `state` DESC, `created` DESC, `id` DESC LIMIT ?)
UNION ALL (SELECT id AS c0, `created` AS k1, `id` AS k2
FROM `jobs` FORCE INDEX (`org_state_created_id`) 
WHERE (deleted IS NULL) AND `org` = ? AND CAST(`org` AS BINARY) = ? AND `state` = 'busy'
ORDER BY `org` DESC, `state` DESC, `created` DESC, `id` DESC LIMIT ?)) AS merged
ORDER BY k1 DESC, k2 DESC LIMIT ?;
-- arguments: [acme acme 51 acme acme 51 51]

-- the status of unmapped values
SELECT c0, found, v
FROM (SELECT (SELECT CAST(seen.v AS BINARY)
FROM (SELECT `state` AS v
FROM `jobs` FORCE INDEX (`org_state_created_id`)
WHERE `org` = ?) AS seen
WHERE seen.v IS NOT NULL AND seen.v NOT IN ('done', 'dead', 'busy', 'new') AND seen.v NOT IN ('new') LIMIT 1) AS v LIMIT 1) AS unless
LEFT JOIN (SELECT id AS c0, `created` AS k1, `id` AS k2, 1 AS found
FROM `jobs` FORCE INDEX (`org_state_created_id`) 
WHERE (deleted IS NULL) AND `org` = ? AND CAST(`org` AS BINARY) = ? AND `state` = 'new'
ORDER BY `org` DESC, `state` DESC, `created` DESC, `id` DESC LIMIT ?) AS page ON v IS NULL
ORDER BY k1 DESC, k2 DESC;
-- arguments: [acme acme acme 51]

-- a workflow, which has no index
SELECT id
FROM `jobs`
WHERE `org` = ? AND CAST(`org` AS BINARY) = ? AND `kind` = ? AND CAST(`kind` AS BINARY) = ? AND (deleted IS NULL)
ORDER BY `created` DESC, `id` DESC LIMIT ?;
-- arguments: [acme acme build build 51]

-- runs without a branch
SELECT id
FROM `jobs`
WHERE `org` = ? AND CAST(`org` AS BINARY) = ? AND (`branch` IS NOT NULL AND length(CAST(`branch` AS BINARY)) > 0 AND (length(CAST(`branch` AS BINARY)) <= 256 OR char_length(CONVERT(`branch` USING utf8mb4)) <= 256)) IS NOT TRUE AND (deleted IS NULL)
ORDER BY `created` DESC, `id` DESC LIMIT ?;
-- arguments: [acme acme 51]

-- a tag in an array
SELECT id
FROM `jobs`
WHERE `org` = ? AND CAST(`org` AS BINARY) = ? AND JSON_OVERLAPS(`tags`, CAST(? AS JSON)) AND (SELECT 1
FROM JSON_TABLE(JSON_MERGE_PRESERVE('[]', JSON_EXTRACT(IF(JSON_VALID(CONVERT(`tags` USING utf8mb4)), CONVERT(`tags` USING utf8mb4), NULL), '$')), '$[*]' COLUMNS (v TEXT CHARACTER SET utf8mb4 PATH '$')) AS listruns_e
WHERE 1 = 1 AND CONVERT(listruns_e.v USING utf8mb4) = ? AND CAST(CONVERT(CONVERT(listruns_e.v USING utf8mb4) USING utf8mb4) AS BINARY) = ? LIMIT 1) IS NOT NULL AND (deleted IS NULL)
ORDER BY `created` DESC, `id` DESC LIMIT ?;
-- arguments: [acme acme ["nightly"] nightly nightly 51]

-- a label in another table
SELECT id
FROM `jobs`
WHERE `org` = ? AND CAST(`org` AS BINARY) = ? AND EXISTS (SELECT 1
FROM `job_tags`
WHERE (job = jobs.id) AND (name = 'env') AND `job_tags`.`value` = ? AND CAST(`job_tags`.`value` AS BINARY) = ?) AND (deleted IS NULL)
ORDER BY `created` DESC, `id` DESC LIMIT ?;
-- arguments: [acme acme production production 51]

-- a search
SELECT id
FROM `jobs` FORCE INDEX (`org_created_id`) 
WHERE (deleted IS NULL) AND (1 = 0 OR `kind` IS NOT NULL AND instr(CAST(lower(CONVERT(`kind` USING utf8mb4) COLLATE utf8mb4_bin) AS BINARY), CAST(? AS BINARY)) > 0 OR (`kind` IS NOT NULL AND instr(CAST(lower(CONVERT(`kind` USING utf8mb4) COLLATE utf8mb4_bin) AS BINARY), CAST(? AS BINARY)) > 0 OR length(CAST(`kind` AS BINARY)) > 42) OR `branch` IS NOT NULL AND instr(CAST(lower(CONVERT(`branch` USING utf8mb4) COLLATE utf8mb4_bin) AS BINARY), CAST(? AS BINARY)) > 0 OR EXISTS (SELECT 1
FROM `job_tags`
WHERE (job = jobs.id) AND (name = 'env') AND `job_tags`.`value` IS NOT NULL AND instr(CAST(lower(CONVERT(`job_tags`.`value` USING utf8mb4) COLLATE utf8mb4_bin) AS BINARY), CAST(? AS BINARY)) > 0) OR (SELECT 1
FROM JSON_TABLE(JSON_MERGE_PRESERVE('[]', JSON_EXTRACT(IF(JSON_VALID(CONVERT(`tags` USING utf8mb4)), CONVERT(`tags` USING utf8mb4), NULL), '$')), '$[*]' COLUMNS (v TEXT CHARACTER SET utf8mb4 PATH '$')) AS listruns_e
WHERE 1 = 1 AND CONVERT(listruns_e.v USING utf8mb4) IS NOT NULL AND instr(CAST(lower(CONVERT(CONVERT(listruns_e.v USING utf8mb4) USING utf8mb4) COLLATE utf8mb4_bin) AS BINARY), CAST(? AS BINARY)) > 0 LIMIT 1) IS NOT NULL OR `error` IS NOT NULL AND instr(CAST(lower(CONVERT(`error` USING utf8mb4) COLLATE utf8mb4_bin) AS BINARY), CAST(? AS BINARY)) > 0) AND `org` = ? AND CAST(`org` AS BINARY) = ?
ORDER BY `org` DESC, `created` DESC, `id` DESC LIMIT ?;
-- arguments: [meout timeout meout meout meout meout acme acme 51]

-- by finish time
SELECT id
FROM `jobs`
WHERE `org` = ? AND CAST(`org` AS BINARY) = ? AND (deleted IS NULL) AND CASE `state` WHEN 'done' THEN 'g' WHEN 'dead' THEN 'h' WHEN 'busy' THEN 'b' WHEN 'new' THEN 'a' ELSE 'a' END IN ('g', 'h', 'j') AND `ended` >= ? AND `ended` < ?
ORDER BY `ended` DESC, `id` DESC LIMIT ?;
-- arguments: [acme acme 1 253370678400 51]

-- a count by status, workflow and a label
SELECT 0, CASE s WHEN 'done' THEN 'g' WHEN 'dead' THEN 'h' WHEN 'busy' THEN 'b' WHEN 'new' THEN 'a' ELSE concat('?', CAST(s AS BINARY)) END, k, 0, count(placed), count(*), 0
FROM (SELECT CASE WHEN `created` >= ? AND `created` < ? THEN 1 END AS placed, `state` AS s, CAST(`kind` AS BINARY) AS k
FROM `jobs`
WHERE `org` = ? AND CAST(`org` AS BINARY) = ? AND (deleted IS NULL)) AS matches
GROUP BY s, k
UNION ALL SELECT 3, NULL, k, 0, count(placed), count(*), 0
FROM (SELECT CASE WHEN `created` >= ? AND `created` < ? THEN 1 END AS placed, CAST(`branch` AS BINARY) AS k
FROM `jobs`
WHERE `org` = ? AND CAST(`org` AS BINARY) = ? AND (deleted IS NULL)) AS matches
GROUP BY k;
-- arguments: [-62135510400 253402214400 acme acme -62135510400 253402214400 acme acme]

-- a count of failures in two buckets
SELECT 0, CASE s WHEN 'done' THEN 'g' WHEN 'dead' THEN 'h' WHEN 'busy' THEN 'b' WHEN 'new' THEN 'a' ELSE concat('?', CAST(s AS BINARY)) END, NULL, b, count(placed), count(*), 0
FROM (SELECT CASE WHEN `created` >= ? AND `created` < ? THEN 1 END AS placed, `state` AS s, CASE WHEN `created` < ? THEN CASE WHEN `created` < ? THEN 0 ELSE 1 END ELSE CASE WHEN `created` < ? THEN 2 ELSE 3 END END AS b
FROM `jobs`
WHERE `org` = ? AND CAST(`org` AS BINARY) = ? AND `state` = 'dead' AND (deleted IS NULL)) AS matches
GROUP BY s, b;
-- arguments: [-62135510400 253402214400 60 0 120 acme acme]

