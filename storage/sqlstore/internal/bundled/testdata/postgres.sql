
-- The first page
SELECT *
  FROM (SELECT run, sort_key
  FROM "listruns_runs"
  WHERE tenant COLLATE "POSIX" = (SELECT $1::text) AND (id <> 'by time'::text)
  ORDER BY created_at DESC, sort_key DESC, <no sort> LIMIT 128) AS seek LIMIT (SELECT $2::bigint);
  -- {"acme", 21}

-- A later page of a workflow in two statuses
SELECT c0, c1
  FROM ((SELECT run AS c0, sort_key AS c1, created_at AS k1, sort_key AS k2
  FROM "listruns_runs"
  WHERE tenant COLLATE "POSIX" = (SELECT $1::text) AND (id <> 'by workflow_status'::text) AND workflow_id = (SELECT $2::text) AND status = (SELECT $3::text) AND (created_at, sort_key) < ((SELECT $4::bigint), (SELECT $5::text))
  ORDER BY created_at DESC, sort_key DESC, <no sort> LIMIT 128)
  UNION ALL (SELECT run AS c0, sort_key AS c1, created_at AS k1, sort_key AS k2
  FROM "listruns_runs"
  WHERE tenant COLLATE "POSIX" = (SELECT $6::text) AND (id <> 'by workflow_status'::text) AND workflow_id = (SELECT $7::text) AND status = (SELECT $8::text) AND (created_at, sort_key) < ((SELECT $9::bigint), (SELECT $10::text))
  ORDER BY created_at DESC, sort_key DESC, <no sort> LIMIT 128)) AS merged
  ORDER BY k1 DESC, k2 DESC, <no sort> LIMIT (SELECT $11::bigint);
  -- {"acme", "build", "running", 1767355200000000000, "0007", "acme", "build", "failed", 1767355200000000000, "0007", 21}

-- By finish time, oldest first
SELECT *
  FROM (SELECT run, sort_key
  FROM "listruns_runs"
  WHERE tenant COLLATE "POSIX" = (SELECT $1::text) AND (finished_at IS NOT NULL) AND (finished_at, sort_key) > ((SELECT $2::text), (SELECT $3::text))
  ORDER BY finished_at, sort_key, <no sort> LIMIT 128) AS seek LIMIT (SELECT $4::bigint);
  -- {"acme", "806957b34000000000", "", 21}

-- A label and a status: which is narrower, and then its runs
SELECT 0, CAST(c0 AS text), c1
  FROM (SELECT *
  FROM (SELECT run_created_at AS c0, run_id AS c1
  FROM listruns_labels
  WHERE run_tenant = (SELECT $1::text) AND label = (SELECT $2::text)
  ORDER BY run_created_at DESC, run_id DESC, <no sort> LIMIT 512) AS seek LIMIT (SELECT $3::bigint) OFFSET (SELECT $4::bigint)) AS last
  UNION ALL SELECT 1, CAST(c0 AS text), c1
  FROM (SELECT *
  FROM (SELECT created_at AS c0, sort_key AS c1
  FROM "listruns_runs"
  WHERE tenant COLLATE "POSIX" = (SELECT $5::text) AND (id <> 'by status'::text) AND status = (SELECT $6::text)
  ORDER BY created_at DESC, sort_key DESC, <no sort> LIMIT 512) AS seek LIMIT (SELECT $7::bigint) OFFSET (SELECT $8::bigint)) AS last;
  -- {"acme", "branch:main", 1, 255, "acme", "failed", 1, 255}
SELECT *
  FROM (SELECT run, sort_key
  FROM listruns_labels
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_runs
  WHERE tenant = run_tenant AND id = substr(run_id, strpos(run_id, ' ') + 1) AND created_at = run_created_at OFFSET 0) AS found
  WHERE run_tenant = (SELECT $1::text) AND coalesce(run_status IN ('failed'), false) AND label = (SELECT $2::text)
  ORDER BY run_created_at DESC, run_id DESC, <no sort> LIMIT 128) AS seek LIMIT (SELECT $3::bigint);
  -- {"acme", "branch:main", 21}

-- A workflow's name
SELECT node, statuses, workflows
  FROM (SELECT value
  FROM json_array_elements((SELECT $1::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $2::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found
  UNION ALL SELECT node, statuses, NULL
  FROM (SELECT value
  FROM json_array_elements((SELECT $3::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $4::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found;
  -- {"[[0,0]]", "acme", "[]", "acme"}
SELECT set_config('enable_seqscan', $1, true), set_config('enable_bitmapscan', $2, true), set_config('jit', $3, true);
  -- {"off", "off", "off"}
SELECT *
  FROM (SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, delta
  FROM listruns_changes
  WHERE tenant = (SELECT $1::text) LIMIT (SELECT $2::bigint)) AS pending
  UNION ALL SELECT *
  FROM (SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, CAST(NULL AS bigint)
  FROM (SELECT value
  FROM json_array_elements((SELECT $3::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM "listruns_runs"
  WHERE tenant COLLATE "POSIX" = (SELECT $4::text) AND (id <> 'by time'::text) AND created_at BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found LIMIT (SELECT $5::bigint)) AS settled;
  -- {"acme", 0, "[[-9223372036854775808,9223372036854775807]]", "acme", 4096}
SELECT 0, CAST(c0 AS text), c1
  FROM (SELECT *
  FROM (SELECT created_at AS c0, sort_key AS c1
  FROM "listruns_runs"
  WHERE tenant COLLATE "POSIX" = (SELECT $1::text) AND (id <> 'by workflow'::text) AND workflow_id = (SELECT $2::text)
  ORDER BY created_at DESC, sort_key DESC, <no sort> LIMIT 512) AS seek LIMIT (SELECT $3::bigint) OFFSET (SELECT $4::bigint)) AS last;
  -- {"acme", "deploy", 1, 255}
SELECT *
  FROM (SELECT run, sort_key
  FROM "listruns_runs"
  WHERE tenant COLLATE "POSIX" = (SELECT $1::text) AND (id <> 'by workflow'::text) AND coalesce((false OR workflow_name IN ((SELECT $2::text)) OR workflow_name = '' AND workflow_id IN ((SELECT $3::text))), false) AND workflow_id = (SELECT $4::text)
  ORDER BY created_at DESC, sort_key DESC, <no sort> LIMIT 128) AS seek LIMIT (SELECT $5::bigint);
  -- {"acme", "deploy", "deploy", "deploy", 21}

-- A search
SELECT *
  FROM (SELECT created_at, sort_key, words
  FROM "listruns_runs"
  WHERE tenant COLLATE "POSIX" = (SELECT $1::text) AND (id <> 'by time'::text) AND coalesce(position((SELECT decode((SELECT $2::text), 'hex')) IN words) > 0 OR random() * 16 < 1, true)
  ORDER BY created_at DESC, sort_key DESC, <no sort> LIMIT 128) AS seek LIMIT (SELECT $3::bigint);
  -- {"acme", "6f6f6d", 29}

-- An expression
SELECT 0, CAST(c0 AS text), c1
  FROM (SELECT *
  FROM (SELECT created_at AS c0, sort_key AS c1
  FROM "listruns_runs"
  WHERE tenant COLLATE "POSIX" = (SELECT $1::text) AND (id <> 'by time'::text)
  ORDER BY created_at DESC, sort_key DESC, <no sort> LIMIT 512) AS seek LIMIT (SELECT $2::bigint) OFFSET (SELECT $3::bigint)) AS last;
  -- {"acme", 1, 255}
SELECT *
  FROM (SELECT run, sort_key
  FROM "listruns_runs"
  WHERE tenant COLLATE "POSIX" = (SELECT $1::text) AND (id <> 'by time'::text) AND coalesce(((substr(workflow_id, 1, 3) = (SELECT $2::text) OR (substr(workflow_name, 1, 3) = (SELECT $3::text) OR substr(workflow_name, 1, 5) = (SELECT $4::text))) OR (strpos(labels, (SELECT $5::text)) > 0) IS NOT TRUE AND error <> '' AND position((SELECT decode((SELECT $6::text), 'hex')) IN coalesce(words, long_words)) > 0), false)
  ORDER BY created_at DESC, sort_key DESC, <no sort> LIMIT 128) AS seek LIMIT (SELECT $7::bigint);
  -- {"acme", "dep", "dep", "#ZGVw", " branch:main ", "6f6f6d", 21}

-- A whole id
SELECT run, sort_key
  FROM listruns_runs
  WHERE tenant = (SELECT $1::text) AND id = (SELECT $2::text) AND coalesce(1 = 1, false) LIMIT (SELECT $3::bigint);
  -- {"acme", "run-000000000001", 21}

-- Counts by status and by a label
SELECT node, statuses, workflows
  FROM (SELECT value
  FROM json_array_elements((SELECT $1::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $2::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found
  UNION ALL SELECT node, statuses, NULL
  FROM (SELECT value
  FROM json_array_elements((SELECT $3::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $4::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found;
  -- {"[[-1,-1]]", "acme", "[]", "acme"}
SELECT node, statuses, workflows
  FROM (SELECT value
  FROM json_array_elements((SELECT $1::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $2::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found
  UNION ALL SELECT node, statuses, NULL
  FROM (SELECT value
  FROM json_array_elements((SELECT $3::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $4::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found;
  -- {"[]", "acme", "[[0,0]]", "acme"}
SELECT set_config('enable_seqscan', $1, true), set_config('enable_bitmapscan', $2, true), set_config('jit', $3, true);
  -- {"off", "off", "off"}
SELECT *
  FROM (SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, delta
  FROM listruns_changes
  WHERE tenant = (SELECT $1::text) LIMIT (SELECT $2::bigint)) AS pending
  UNION ALL SELECT *
  FROM (SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, CAST(NULL AS bigint)
  FROM (SELECT value
  FROM json_array_elements((SELECT $3::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM "listruns_runs"
  WHERE tenant COLLATE "POSIX" = (SELECT $4::text) AND (id <> 'by time'::text) AND created_at BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found LIMIT (SELECT $5::bigint)) AS settled;
  -- {"acme", 0, "[[-9223372036854775808,9223372036854775807]]", "acme", 4096}
SELECT set_config('enable_seqscan', $1, true), set_config('enable_bitmapscan', $2, true), set_config('jit', $3, true);
  -- {"off", "off", "off"}
SELECT label, run_created_at
  FROM listruns_labels
  WHERE run_tenant = (SELECT $1::text) AND (label, run_created_at) > ((SELECT $2::text), (SELECT $3::bigint)) AND label < (SELECT $4::text)
  ORDER BY label, run_created_at LIMIT 1 OFFSET 65536;
  -- {"acme", "branch:", -9223372036854775808, "branch;"}
SELECT label, count(*)
  FROM listruns_labels
  WHERE run_tenant = (SELECT $1::text) AND run_created_at + 0 BETWEEN (SELECT $2::bigint) AND (SELECT $3::bigint) AND (label, run_created_at) > ((SELECT $4::text), (SELECT $5::bigint)) AND label < (SELECT $6::text) GROUP BY label
  UNION ALL SELECT label, count(*)
  FROM listruns_labels
  WHERE run_tenant = (SELECT $7::text) AND run_created_at + 0 BETWEEN (SELECT $8::bigint) AND (SELECT $9::bigint) AND label = (SELECT $10::text) AND run_created_at > (SELECT $11::bigint) AND run_created_at <= (SELECT $12::bigint) GROUP BY label;
  -- {"acme", -9223372036854775808, 9223372036854775807, "branch:", -9223372036854775808, "branch;", "acme", -9223372036854775808, 9223372036854775807, "branch;", -9223372036854775808, -9223372036854775808}

-- Counts by workflow under a label
SELECT node, statuses, workflows
  FROM (SELECT value
  FROM json_array_elements((SELECT $1::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $2::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found
  UNION ALL SELECT node, statuses, NULL
  FROM (SELECT value
  FROM json_array_elements((SELECT $3::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $4::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found;
  -- {"[[-1,-1]]", "acme", "[]", "acme"}
SELECT *
  FROM (SELECT sort_key, created_at, workflow_id, status, workflow_name
  FROM listruns_labels
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_runs
  WHERE tenant = run_tenant AND id = substr(run_id, strpos(run_id, ' ') + 1) AND created_at = run_created_at OFFSET 0) AS found
  WHERE run_tenant = (SELECT $1::text) AND label = (SELECT $2::text)
  ORDER BY run_created_at DESC, run_id DESC, <no sort> LIMIT 32768) AS seek LIMIT (SELECT $3::bigint);
  -- {"acme", "branch:main", 16384}

-- Counts by status and day under a rare label
SELECT node, statuses, workflows
  FROM (SELECT value
  FROM json_array_elements((SELECT $1::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $2::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found
  UNION ALL SELECT node, statuses, NULL
  FROM (SELECT value
  FROM json_array_elements((SELECT $3::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $4::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found;
  -- {"[[-1,-1]]", "acme", "[]", "acme"}
SELECT 0, CAST(c0 AS text), c1
  FROM (SELECT *
  FROM (SELECT run_created_at AS c0, run_id AS c1
  FROM listruns_labels
  WHERE run_tenant = (SELECT $1::text) AND label = (SELECT $2::text)
  ORDER BY run_created_at DESC, run_id DESC, <no sort> LIMIT 32768) AS seek LIMIT (SELECT $3::bigint) OFFSET (SELECT $4::bigint)) AS last;
  -- {"acme", "branch:main", 1, 16383}
SELECT CAST(value ->> 0 AS bigint), (SELECT string_agg(run_status, ' ')
  FROM listruns_labels
  WHERE run_tenant = (SELECT $1::text) AND run_created_at >= CAST(value ->> 1 AS bigint) AND run_created_at < CAST(value ->> 2 AS bigint) AND label = (SELECT $2::text))
  FROM (SELECT value
  FROM json_array_elements((SELECT $3::text)::json)
  WHERE json_typeof(value) = 'array') AS list;
  -- {"acme", "branch:main", "[[0,-9223372036854775808,1767355200000000000],[1,1767355200000000000,1767441600000000000],[2,1767441600000000000,9223372036854775807]]"}

-- Counts without child runs
SELECT node, statuses, workflows
  FROM (SELECT value
  FROM json_array_elements((SELECT $1::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $2::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found
  UNION ALL SELECT node, statuses, NULL
  FROM (SELECT value
  FROM json_array_elements((SELECT $3::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $4::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found;
  -- {"[[-1,-1]]", "acme", "[]", "acme"}
SELECT node, statuses, workflows
  FROM (SELECT value
  FROM json_array_elements((SELECT $1::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $2::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found
  UNION ALL SELECT node, statuses, NULL
  FROM (SELECT value
  FROM json_array_elements((SELECT $3::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $4::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found;
  -- {"[[0,0]]", "acme", "[]", "acme"}
SELECT set_config('enable_seqscan', $1, true), set_config('enable_bitmapscan', $2, true), set_config('jit', $3, true);
  -- {"off", "off", "off"}
SELECT *
  FROM (SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, delta
  FROM listruns_changes
  WHERE tenant = (SELECT $1::text) LIMIT (SELECT $2::bigint)) AS pending
  UNION ALL SELECT *
  FROM (SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, CAST(NULL AS bigint)
  FROM (SELECT value
  FROM json_array_elements((SELECT $3::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM "listruns_runs"
  WHERE tenant COLLATE "POSIX" = (SELECT $4::text) AND (id <> 'by time'::text) AND created_at BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found LIMIT (SELECT $5::bigint)) AS settled;
  -- {"acme", 0, "[[-9223372036854775808,9223372036854775807]]", "acme", 4096}
SELECT set_config('enable_seqscan', $1, true), set_config('enable_bitmapscan', $2, true), set_config('jit', $3, true);
  -- {"off", "off", "off"}
SELECT 1
  FROM (SELECT value
  FROM json_array_elements((SELECT $1::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_labels
  WHERE run_tenant = (SELECT $2::text) AND label BETWEEN CAST(value ->> 0 AS text) AND CAST(value ->> 1 AS text) OFFSET 0) AS found LIMIT 1 OFFSET 65536;
  -- {"[[\"parent:\",\"parent;\"]]", "acme"}
SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, id
  FROM (SELECT *
  FROM (SELECT value
  FROM json_array_elements((SELECT $1::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_labels
  WHERE run_tenant = (SELECT $2::text) AND label BETWEEN CAST(value ->> 0 AS text) AND CAST(value ->> 1 AS text) OFFSET 0) AS found
  WHERE run_created_at BETWEEN (SELECT $3::bigint) AND (SELECT $4::bigint)) AS entries
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_runs
  WHERE tenant = run_tenant AND id = substr(run_id, strpos(run_id, ' ') + 1) AND created_at = run_created_at OFFSET 0) AS found;
  -- {"[[\"parent:\",\"parent;\"]]", "acme", -9223372036854775808, 9223372036854775807}

-- Put
INSERT INTO listruns_runs AS old_row (tenant, id, tie_key, created_at, workflow_id, workflow_name, status, error, labels, finished_at, duration, headline, words, run)
  VALUES ((SELECT $1::text
  WHERE set_config('lock_timeout', '50ms', true) IS NOT NULL), $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) /* listruns writes runs */
  ON CONFLICT (tenant, id) DO UPDATE SET created_at = excluded.created_at, workflow_id = excluded.workflow_id, workflow_name = excluded.workflow_name, status = excluded.status, error = excluded.error, labels = excluded.labels, finished_at = excluded.finished_at, duration = excluded.duration, headline = excluded.headline, words = excluded.words, run = excluded.run, long_words = excluded.long_words, sizes = excluded.sizes, head_lacks = excluded.head_lacks, head = excluded.head, body_lacks = excluded.body_lacks, body = excluded.body
  WHERE old_row.created_at = excluded.created_at AND coalesce(old_row.tie_key = excluded.tie_key, true) AND (excluded.status IN ('completed', 'failed', 'cancelled') OR old_row.status NOT IN ('completed', 'failed', 'cancelled'));
  -- {"acme", "run-000000000001", "0007", 1767355200000000000, "build", "#TmlnaHRseSBidWlsZA", "running", "", " subject:legacy ", driver.Value(nil), driver.Value(nil), "", "<bytes>", "<bytes>"}

-- Delete
DELETE
  FROM listruns_runs
  WHERE tenant = (SELECT $1::text) AND id = (SELECT $2::text) AND (SELECT set_config('lock_timeout', '50ms', true)) IS NOT NULL;
  -- {"acme", "run-000000000001"}

-- A fold: take changes, read the runs of a leaf that splits, and save nodes
DELETE
  FROM listruns_changes
  WHERE tenant = (SELECT $1::text) AND noted_at >= (SELECT $2::bigint) AND noted_at <= coalesce((SELECT noted_at
  FROM listruns_changes
  WHERE tenant = (SELECT $3::text) AND noted_at >= (SELECT $4::bigint)
  ORDER BY noted_at LIMIT 1 OFFSET (SELECT $5::bigint)), (SELECT $6::bigint))
  RETURNING created_at, workflow_id, workflow_name, status, error, labels, finished_at, delta, noted_at;
  -- {"acme", -9223372036854775808, "acme", -9223372036854775808, 4096, 9223372036854775807}
SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, CAST(sum(delta) AS bigint)
  FROM ( SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, 1 AS delta
  FROM "listruns_runs"
  WHERE tenant COLLATE "POSIX" = (SELECT $1::text) AND (id <> 'by time'::text) AND created_at BETWEEN (SELECT $2::bigint) AND (SELECT $3::bigint)
  UNION ALL SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, -delta
  FROM listruns_changes
  WHERE tenant COLLATE "POSIX" = (SELECT $4::text) AND created_at BETWEEN (SELECT $5::bigint) AND (SELECT $6::bigint) ) AS both_kinds GROUP BY created_at, workflow_id, workflow_name, status, error, labels, finished_at HAVING sum(delta) <> 0;
  -- {"acme", 0, 999, "acme", 0, 999}
DELETE
  FROM listruns_counts
  WHERE tenant = (SELECT $1::text) AND node = ANY (ARRAY(SELECT node
  FROM (SELECT value
  FROM json_array_elements((SELECT $2::text)::json)
  WHERE json_typeof(value) = 'array') AS list
  CROSS JOIN LATERAL (SELECT *
  FROM listruns_counts
  WHERE tenant = (SELECT $3::text) AND node BETWEEN CAST(value ->> 0 AS bigint) AND CAST(value ->> 1 AS bigint) OFFSET 0) AS found));
  -- {"acme", "[[5,6]]", "acme"}
INSERT INTO listruns_counts AS old_row (tenant, node, statuses, workflows)
  VALUES ($1, $2, $3, $4)
  ON CONFLICT (tenant, node) DO UPDATE SET statuses = excluded.statuses, workflows = excluded.workflows;
  -- {"acme", 0, "<bytes>", "<bytes>"}
