-- bundled: the first page
SELECT project_id, run_id, admitted_at_ms, package_name, workflow_id, status, version, event_sequence, step_count, queued_at_ms, started_at_ms, finished_at_ms, cancel_requested_at_ms, cancel_reason
FROM "listruns_admissions"
WHERE project_id = +? AND package_name = +? AND workflow_id = +?
ORDER BY admitted_at_ms DESC, run_id DESC LIMIT +?;
-- arguments: [acme reports daily 33]

-- bundled: a later page
SELECT project_id, run_id, admitted_at_ms, package_name, workflow_id, status, version, event_sequence, step_count, queued_at_ms, started_at_ms, finished_at_ms, cancel_requested_at_ms, cancel_reason
FROM "listruns_admissions"
WHERE project_id = +? AND package_name = +? AND workflow_id = +? AND (admitted_at_ms, run_id) < (+?, +?)
ORDER BY admitted_at_ms DESC, run_id DESC LIMIT +?;
-- arguments: [acme reports daily 1000 run-7 33]

-- bundled: record a read
INSERT INTO "listruns_audit" (event_id, request_id, operation_id, project_id, package_name, workflow_id, subject_type, subject_id, authentication_id, outcome, reasons, project_version, binding_version, occurred_at_ms, page_limit, after_admitted_at_ms, after_run_id)
VALUES (+?, +?, +?, +?, +?, +?, +?, +?, +?, +?, +?, +?, +?, +?, +?, +?, +?)
ON CONFLICT (event_id) DO NOTHING;
-- arguments: [e1          role_grant 0 0 0 0 0 ]

-- bundled: read the log
SELECT seq, event_id, request_id, operation_id, project_id, package_name, workflow_id, subject_type, subject_id, authentication_id, outcome, reasons, project_version, binding_version, occurred_at_ms, page_limit, after_admitted_at_ms, after_run_id
FROM "listruns_audit"
WHERE project_id = +? AND seq > +?
ORDER BY project_id, seq LIMIT +?;
-- arguments: [acme 500 500]

-- bundled: delete
DELETE
FROM "listruns_admissions"
WHERE project_id = +? AND run_id IN (+?);
-- arguments: [acme run-7]

-- mapped: a later page
SELECT +"admitted"."project_id", CAST("admitted"."run_id" AS BLOB), +"admitted"."admitted_at_ms", CAST("admitted"."package_name" AS BLOB), CAST("admitted"."workflow_id" AS BLOB), (lower(runs.state)), +"runs"."version", +"runs"."event_sequence", +"admitted"."step_count", +"runs"."queued_at_ms", +"runs"."started_at_ms", +"runs"."finished_at_ms", (NULL), (NULL)
FROM "admitted" INDEXED BY "admitted_index"
CROSS JOIN "runs" INDEXED BY "runs_index" ON "runs"."id" COLLATE BINARY = "admitted"."run_id" COLLATE "BINARY" AND "runs"."project_id" COLLATE BINARY = "admitted"."project_id" COLLATE "BINARY"
WHERE "admitted"."project_id" COLLATE BINARY = +? AND "admitted"."package_name" COLLATE BINARY = +? AND "admitted"."workflow_id" COLLATE BINARY = +? AND ("admitted"."admitted_at_ms", "admitted"."run_id") < (+?, +? COLLATE "BINARY")
ORDER BY "admitted"."project_id" COLLATE BINARY DESC, "admitted"."package_name" COLLATE BINARY DESC, "admitted"."workflow_id" COLLATE BINARY DESC, "admitted"."admitted_at_ms" DESC, "admitted"."run_id" COLLATE "BINARY" DESC LIMIT +?;
-- arguments: [7 reports daily 1000 run-7 33]

-- mapped: a project that no integer spells
SELECT +"admitted"."project_id", CAST("admitted"."run_id" AS BLOB), +"admitted"."admitted_at_ms", CAST("admitted"."package_name" AS BLOB), CAST("admitted"."workflow_id" AS BLOB), (lower(runs.state)), +"runs"."version", +"runs"."event_sequence", +"admitted"."step_count", +"runs"."queued_at_ms", +"runs"."started_at_ms", +"runs"."finished_at_ms", (NULL), (NULL)
FROM "admitted" INDEXED BY "admitted_index"
CROSS JOIN "runs" INDEXED BY "runs_index" ON "runs"."id" COLLATE BINARY = "admitted"."run_id" COLLATE "BINARY" AND "runs"."project_id" COLLATE BINARY = "admitted"."project_id" COLLATE "BINARY"
WHERE "admitted"."project_id" COLLATE BINARY IS NULL AND 1 = 0 AND "admitted"."package_name" COLLATE BINARY = +? AND "admitted"."workflow_id" COLLATE BINARY = +?
ORDER BY "admitted"."project_id" COLLATE BINARY DESC, "admitted"."package_name" COLLATE BINARY DESC, "admitted"."workflow_id" COLLATE BINARY DESC, "admitted"."admitted_at_ms" DESC, "admitted"."run_id" COLLATE "BINARY" DESC LIMIT +?;
-- arguments: [reports daily 33]

