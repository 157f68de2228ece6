
-- The first page
SELECT coalesce(small_run, run), sort_key
  FROM "listruns_runs" INDEXED BY "listruns_runs_by_time"
  WHERE tenant = +?
  ORDER BY created_at DESC, sort_key DESC LIMIT +?;
  -- {"acme", 21}

-- A later page of a workflow in two statuses
SELECT c0, c1
  FROM (SELECT run AS c0, sort_key AS c1, created_at AS k1, sort_key AS k2
  FROM "listruns_runs" INDEXED BY "listruns_runs_by_workflow_status"
  WHERE tenant = +? AND workflow_id = +? AND status = +? AND (created_at, sort_key) < (+?, +?)
  UNION ALL SELECT run AS c0, sort_key AS c1, created_at AS k1, sort_key AS k2
  FROM "listruns_runs" INDEXED BY "listruns_runs_by_workflow_status"
  WHERE tenant = +? AND workflow_id = +? AND status = +? AND (created_at, sort_key) < (+?, +?)
  ORDER BY k1 DESC, k2 DESC LIMIT +?) AS merged;
  -- {"acme", "build", "running", 1767355200000000000, "0007", "acme", "build", "failed", 1767355200000000000, "0007", 21}

-- By finish time, oldest first
SELECT run, sort_key
  FROM "listruns_runs" INDEXED BY "listruns_runs_by_finish"
  WHERE tenant = +? AND (finished_at IS NOT NULL) AND (finished_at, sort_key) > (+?, +?)
  ORDER BY finished_at, sort_key LIMIT +?;
  -- {"acme", "806957b34000000000", "", 21}

-- A label and a status: which is narrower, and then its runs
SELECT 0, CAST(c0 AS text), c1
  FROM (SELECT run_created_at AS c0, run_id AS c1
  FROM listruns_labels
  WHERE run_tenant = +? AND label = +?
  ORDER BY run_created_at DESC, run_id DESC LIMIT +? OFFSET +?) AS last
  UNION ALL SELECT 1, CAST(c0 AS text), c1
  FROM (SELECT created_at AS c0, sort_key AS c1
  FROM "listruns_runs" INDEXED BY "listruns_runs_by_status"
  WHERE tenant = +? AND status = +?
  ORDER BY created_at DESC, sort_key DESC LIMIT +? OFFSET +?) AS last;
  -- {"acme", "branch:main", 1, 255, "acme", "failed", 1, 255}
SELECT run, sort_key
  FROM listruns_labels
  CROSS JOIN listruns_runs ON listruns_runs.rowid = coalesce( (SELECT rowid
  FROM listruns_runs
  WHERE rowid = run_row AND +sort_key = run_id AND +tenant = run_tenant), (SELECT rowid
  FROM listruns_runs
  WHERE tenant = run_tenant AND id = substr(run_id, instr(run_id, ' ') + 1))) AND +created_at = run_created_at
  WHERE run_tenant = +? AND coalesce(run_status IN ('failed'), false) AND label = +?
  ORDER BY run_created_at DESC, run_id DESC LIMIT +?;
  -- {"acme", "branch:main", 21}

-- A workflow's name
SELECT node, statuses, workflows
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint)
  UNION ALL SELECT node, statuses, NULL
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint);
  -- {"[[0,0]]", "acme", "[]", "acme"}
SELECT *
  FROM (SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, delta
  FROM listruns_changes
  WHERE tenant = +? LIMIT +?) AS pending
  UNION ALL SELECT *
  FROM (SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, CAST(NULL AS bigint)
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN "listruns_runs" INDEXED BY "listruns_runs_by_text" ON tenant = +? AND created_at BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint) LIMIT +?) AS settled;
  -- {"acme", 0, "[[-9223372036854775808,9223372036854775807]]", "acme", 4096}
SELECT 0, CAST(c0 AS text), c1
  FROM (SELECT created_at AS c0, sort_key AS c1
  FROM "listruns_runs" INDEXED BY "listruns_runs_by_workflow"
  WHERE tenant = +? AND workflow_id = +?
  ORDER BY created_at DESC, sort_key DESC LIMIT +? OFFSET +?) AS last;
  -- {"acme", "deploy", 1, 255}
SELECT run, sort_key
  FROM "listruns_runs" INDEXED BY "listruns_runs_by_workflow"
  WHERE tenant = +? AND coalesce((false OR workflow_name IN (+?) OR workflow_name = '' AND workflow_id IN (+?)), false) AND workflow_id = +?
  ORDER BY created_at DESC, sort_key DESC LIMIT +?;
  -- {"acme", "deploy", "deploy", "deploy", 21}

-- A search
SELECT created_at, sort_key, words
  FROM "listruns_runs" INDEXED BY "listruns_runs_by_text"
  WHERE tenant = +? AND coalesce(instr(words, CAST(+? AS BLOB)) > 0 OR random() % 16 = 0, true)
  ORDER BY created_at DESC, sort_key DESC LIMIT +?;
  -- {"acme", "oom", 29}

-- An expression
SELECT 0, CAST(c0 AS text), c1
  FROM (SELECT created_at AS c0, sort_key AS c1
  FROM "listruns_runs" INDEXED BY "listruns_runs_by_text"
  WHERE tenant = +?
  ORDER BY created_at DESC, sort_key DESC LIMIT +? OFFSET +?) AS last;
  -- {"acme", 1, 255}
SELECT run, sort_key
  FROM "listruns_runs" INDEXED BY "listruns_runs_by_text"
  WHERE tenant = +? AND coalesce(((substr(workflow_id, 1, 3) = +? OR (substr(workflow_name, 1, 3) = +? OR substr(workflow_name, 1, 5) = +?)) OR (instr(labels, +?) > 0) IS NOT TRUE AND error <> '' AND instr(coalesce(words, long_words), CAST(+? AS BLOB)) > 0), false)
  ORDER BY created_at DESC, sort_key DESC LIMIT +?;
  -- {"acme", "dep", "dep", "#ZGVw", " branch:main ", "oom", 21}

-- A whole id
SELECT run, sort_key
  FROM listruns_runs
  WHERE tenant = +? AND id = +? AND coalesce(1 = 1, false) LIMIT +?;
  -- {"acme", "run-000000000001", 21}

-- Counts by status and by a label
SELECT node, statuses, workflows
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint)
  UNION ALL SELECT node, statuses, NULL
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint);
  -- {"[[-1,-1]]", "acme", "[]", "acme"}
SELECT node, statuses, workflows
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint)
  UNION ALL SELECT node, statuses, NULL
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint);
  -- {"[]", "acme", "[[0,0]]", "acme"}
SELECT *
  FROM (SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, delta
  FROM listruns_changes
  WHERE tenant = +? LIMIT +?) AS pending
  UNION ALL SELECT *
  FROM (SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, CAST(NULL AS bigint)
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN "listruns_runs" INDEXED BY "listruns_runs_by_text" ON tenant = +? AND created_at BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint) LIMIT +?) AS settled;
  -- {"acme", 0, "[[-9223372036854775808,9223372036854775807]]", "acme", 4096}
SELECT label, run_created_at
  FROM listruns_labels
  WHERE run_tenant = +? AND (label, run_created_at) > (+?, +?) AND label < +?
  ORDER BY label, run_created_at LIMIT 1 OFFSET 65536;
  -- {"acme", "branch:", -9223372036854775808, "branch;"}
SELECT label, count(*)
  FROM listruns_labels
  WHERE run_tenant = +? AND run_created_at + 0 BETWEEN +? AND +? AND (label, run_created_at) > (+?, +?) AND label < +? GROUP BY label
  UNION ALL SELECT label, count(*)
  FROM listruns_labels
  WHERE run_tenant = +? AND run_created_at + 0 BETWEEN +? AND +? AND label = +? AND run_created_at > +? AND run_created_at <= +? GROUP BY label;
  -- {"acme", -9223372036854775808, 9223372036854775807, "branch:", -9223372036854775808, "branch;", "acme", -9223372036854775808, 9223372036854775807, "branch;", -9223372036854775808, -9223372036854775808}

-- Counts by workflow under a label
SELECT node, statuses, workflows
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint)
  UNION ALL SELECT node, statuses, NULL
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint);
  -- {"[[-1,-1]]", "acme", "[]", "acme"}
SELECT sort_key, created_at, workflow_id, status, workflow_name
  FROM listruns_labels
  CROSS JOIN listruns_runs ON listruns_runs.rowid = coalesce( (SELECT rowid
  FROM listruns_runs
  WHERE rowid = run_row AND +sort_key = run_id AND +tenant = run_tenant), (SELECT rowid
  FROM listruns_runs
  WHERE tenant = run_tenant AND id = substr(run_id, instr(run_id, ' ') + 1))) AND +created_at = run_created_at
  WHERE run_tenant = +? AND label = +?
  ORDER BY run_created_at DESC, run_id DESC LIMIT +?;
  -- {"acme", "branch:main", 16384}

-- Counts by status and day under a rare label
SELECT node, statuses, workflows
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint)
  UNION ALL SELECT node, statuses, NULL
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint);
  -- {"[[-1,-1]]", "acme", "[]", "acme"}
SELECT 0, CAST(c0 AS text), c1
  FROM (SELECT run_created_at AS c0, run_id AS c1
  FROM listruns_labels
  WHERE run_tenant = +? AND label = +?
  ORDER BY run_created_at DESC, run_id DESC LIMIT +? OFFSET +?) AS last;
  -- {"acme", "branch:main", 1, 16383}
SELECT CAST(json_extract(value, '$[0]') AS bigint), (SELECT group_concat(run_status, ' ')
  FROM listruns_labels
  WHERE run_tenant = +? AND run_created_at >= CAST(json_extract(value, '$[1]') AS bigint) AND run_created_at < CAST(json_extract(value, '$[2]') AS bigint) AND label = +?)
  FROM (SELECT value
  FROM json_each(+?)) AS list;
  -- {"acme", "branch:main", "[[0,-9223372036854775808,1767355200000000000],[1,1767355200000000000,1767441600000000000],[2,1767441600000000000,9223372036854775807]]"}

-- Counts without child runs
SELECT node, statuses, workflows
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint)
  UNION ALL SELECT node, statuses, NULL
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint);
  -- {"[[-1,-1]]", "acme", "[]", "acme"}
SELECT node, statuses, workflows
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint)
  UNION ALL SELECT node, statuses, NULL
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint);
  -- {"[[0,0]]", "acme", "[]", "acme"}
SELECT *
  FROM (SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, delta
  FROM listruns_changes
  WHERE tenant = +? LIMIT +?) AS pending
  UNION ALL SELECT *
  FROM (SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, CAST(NULL AS bigint)
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN "listruns_runs" INDEXED BY "listruns_runs_by_text" ON tenant = +? AND created_at BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint) LIMIT +?) AS settled;
  -- {"acme", 0, "[[-9223372036854775808,9223372036854775807]]", "acme", 4096}
SELECT 1
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_labels ON run_tenant = +? AND label BETWEEN CAST(json_extract(value, '$[0]') AS text) AND CAST(json_extract(value, '$[1]') AS text) LIMIT 1 OFFSET 65536;
  -- {"[[\"parent:\",\"parent;\"]]", "acme"}
SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, id
  FROM (SELECT *
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_labels ON run_tenant = +? AND label BETWEEN CAST(json_extract(value, '$[0]') AS text) AND CAST(json_extract(value, '$[1]') AS text)
  WHERE run_created_at BETWEEN +? AND +?) AS entries
  CROSS JOIN listruns_runs ON listruns_runs.rowid = coalesce( (SELECT rowid
  FROM listruns_runs
  WHERE rowid = run_row AND +sort_key = run_id AND +tenant = run_tenant), (SELECT rowid
  FROM listruns_runs
  WHERE tenant = run_tenant AND id = substr(run_id, instr(run_id, ' ') + 1))) AND +created_at = run_created_at;
  -- {"[[\"parent:\",\"parent;\"]]", "acme", -9223372036854775808, 9223372036854775807}

-- Put
SELECT CAST(json_extract(value, '$[2]') AS bigint), sort_key, created_at, workflow_id, workflow_name, status, error, labels, finished_at
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_runs ON tenant = CAST(json_extract(value, '$[0]') AS text) AND id = CAST(json_extract(value, '$[1]') AS text);
  -- {"[[\"acme\",\"run-000000000001\",0]]"}
UPDATE listruns_counts SET node = abs(random() / 2), workflows = x''
  WHERE tenant = '' AND ( SELECT NOT EXISTS (SELECT 1
  FROM listruns_labels
  WHERE (run_tenant, label, run_created_at, run_id) = (last.tenant, substr(last.labels, 2, instr(substr(last.labels, 2), ' ') - 1), last.created_at, last.sort_key) AND run_row = last.rowid)
  FROM listruns_runs AS last
  WHERE trim(labels) <> ''
  ORDER BY last.rowid DESC LIMIT 1);
INSERT INTO listruns_runs AS old_row (tenant, id, tie_key, created_at, workflow_id, workflow_name, status, error, labels, finished_at, duration, headline, words, run)
  VALUES (+?, +?, +?, +?, +?, +?, +?, +?, +?, +?, +?, +?, +?, +?) /* listruns writes runs */
  ON CONFLICT (tenant, id) DO UPDATE SET created_at = excluded.created_at, workflow_id = excluded.workflow_id, workflow_name = excluded.workflow_name, status = excluded.status, error = excluded.error, labels = excluded.labels, finished_at = excluded.finished_at, duration = excluded.duration, headline = excluded.headline, words = excluded.words, run = excluded.run, long_words = excluded.long_words, sizes = excluded.sizes, head_lacks = excluded.head_lacks, head = excluded.head, body_lacks = excluded.body_lacks, body = excluded.body
  WHERE true;
  -- {"acme", "run-000000000001", "0007", 1767355200000000000, "build", "#TmlnaHRseSBidWlsZA", "running", "", " subject:legacy ", driver.Value(nil), driver.Value(nil), "", "<bytes>", "<bytes>"}
INSERT INTO listruns_labels AS old_row (run_tenant, label, run_created_at, run_id, run_status, run_row)
  VALUES (?1, ?2, ?3, ?4, ?5, (SELECT rowid
  FROM listruns_runs
  WHERE tenant = ?1 AND id = substr(?4, instr(?4, ' ') + 1)))
  ON CONFLICT (run_tenant, label, run_created_at, run_id) DO UPDATE SET run_status = excluded.run_status
  WHERE old_row.run_status <> excluded.run_status;
  -- {"acme", "subject:legacy", 1767355200000000000, "0007 run-000000000001", "running"}
INSERT INTO listruns_changes AS old_row (tenant, created_at, workflow_id, workflow_name, status, error, labels, finished_at, delta)
  VALUES (+?, +?, +?, +?, +?, +?, +?, +?, +?)
  ON CONFLICT DO UPDATE SET delta = old_row.delta + excluded.delta;
  -- {"acme", 1767355200000000000, "build", "#TmlnaHRseSBidWlsZA", "running", "", " subject:legacy ", driver.Value(nil), 1}

-- Delete
DELETE
  FROM listruns_runs
  WHERE tenant = +? AND id = +?;
  -- {"acme", "run-000000000001"}

-- A fold: take changes, read the runs of a leaf that splits, and save nodes
DELETE
  FROM listruns_changes
  WHERE tenant = +? AND created_at >= +? AND created_at <= coalesce((SELECT created_at
  FROM listruns_changes
  WHERE tenant = +? AND created_at >= +?
  ORDER BY created_at LIMIT 1 OFFSET +?), +?)
  RETURNING created_at, workflow_id, workflow_name, status, error, labels, finished_at, delta, created_at;
  -- {"acme", -9223372036854775808, "acme", -9223372036854775808, 4096, 9223372036854775807}
SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, CAST(sum(delta) AS bigint)
  FROM ( SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, 1 AS delta
  FROM "listruns_runs" INDEXED BY "listruns_runs_by_text"
  WHERE tenant = +? AND created_at BETWEEN +? AND +?
  UNION ALL SELECT created_at, workflow_id, workflow_name, status, error, labels, finished_at, -delta
  FROM listruns_changes
  WHERE tenant = +? AND created_at BETWEEN +? AND +? ) AS both_kinds GROUP BY created_at, workflow_id, workflow_name, status, error, labels, finished_at HAVING sum(delta) <> 0;
  -- {"acme", 0, 999, "acme", 0, 999}
DELETE
  FROM listruns_counts
  WHERE tenant = +? AND node IN (SELECT node
  FROM (SELECT value
  FROM json_each(+?)) AS list
  CROSS JOIN listruns_counts ON tenant = +? AND node BETWEEN CAST(json_extract(value, '$[0]') AS bigint) AND CAST(json_extract(value, '$[1]') AS bigint));
  -- {"acme", "[[5,6]]", "acme"}
INSERT INTO listruns_counts AS old_row (tenant, node, statuses, workflows)
  VALUES (+?, +?, +?, +?)
  ON CONFLICT (tenant, node) DO UPDATE SET statuses = excluded.statuses, workflows = excluded.workflows;
  -- {"acme", 0, "<bytes>", "<bytes>"}
