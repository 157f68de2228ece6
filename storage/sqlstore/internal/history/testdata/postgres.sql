-- bundled: the first page
SELECT *
FROM (SELECT project_id, run_id, admitted_at_ms, package_name, workflow_id, status, version, event_sequence, step_count, queued_at_ms, started_at_ms, finished_at_ms, cancel_requested_at_ms, cancel_reason
FROM "listruns_admissions"
WHERE project_id COLLATE "POSIX" = (SELECT $1::text) AND package_name = (SELECT $2::text) AND workflow_id = (SELECT $3::text)
ORDER BY admitted_at_ms DESC, run_id DESC, NULL::char(10485760), NULL::char(10485759), NULL::char(10485758), NULL::char(10485757), NULL::char(10485756), NULL::char(10485755), NULL::char(10485754), NULL::char(10485753) LIMIT 128) AS seek LIMIT (SELECT $4::bigint);
-- arguments: [acme reports daily 33]

-- bundled: a later page
SELECT *
FROM (SELECT project_id, run_id, admitted_at_ms, package_name, workflow_id, status, version, event_sequence, step_count, queued_at_ms, started_at_ms, finished_at_ms, cancel_requested_at_ms, cancel_reason
FROM "listruns_admissions"
WHERE project_id COLLATE "POSIX" = (SELECT $1::text) AND package_name = (SELECT $2::text) AND workflow_id = (SELECT $3::text) AND (admitted_at_ms, run_id) < ((SELECT $4::bigint), (SELECT $5::text))
ORDER BY admitted_at_ms DESC, run_id DESC, NULL::char(10485760), NULL::char(10485759), NULL::char(10485758), NULL::char(10485757), NULL::char(10485756), NULL::char(10485755), NULL::char(10485754), NULL::char(10485753) LIMIT 128) AS seek LIMIT (SELECT $6::bigint);
-- arguments: [acme reports daily 1000 run-7 33]

-- bundled: record a read
INSERT INTO "listruns_audit" (event_id, request_id, operation_id, project_id, package_name, workflow_id, subject_type, subject_id, authentication_id, outcome, reasons, project_version, binding_version, occurred_at_ms, page_limit, after_admitted_at_ms, after_run_id)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)
ON CONFLICT DO NOTHING RETURNING set_config('synchronous_commit', CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true);
-- arguments: [e1          role_grant 0 0 0 0 0 ]

-- bundled: read the log
SELECT *
FROM (SELECT seq, event_id, request_id, operation_id, project_id, package_name, workflow_id, subject_type, subject_id, authentication_id, outcome, reasons, project_version, binding_version, occurred_at_ms, page_limit, after_admitted_at_ms, after_run_id
FROM "listruns_audit"
WHERE project_id = (SELECT $1::text) AND seq > (SELECT $2::bigint)
ORDER BY project_id, seq, NULL::char(10485760), NULL::char(10485759), NULL::char(10485758), NULL::char(10485757), NULL::char(10485756), NULL::char(10485755), NULL::char(10485754), NULL::char(10485753) LIMIT 512) AS seek LIMIT (SELECT $3::bigint);
-- arguments: [acme 500 500]

-- bundled: delete
DELETE
FROM "listruns_admissions"
WHERE project_id = $1 AND run_id IN ($2);
-- arguments: [acme run-7]

-- mapped: a later page
SELECT *
FROM (SELECT "admitted"."project_id", "admitted"."run_id", "admitted"."admitted_at_ms", "admitted"."package_name", "admitted"."workflow_id", listruns_run.f0, listruns_run.f1, listruns_run.f2, listruns_run.f3, listruns_run.f4, listruns_run.f5, listruns_run.f6, listruns_run.f7, listruns_run.f8
FROM "admitted"
CROSS JOIN LATERAL (SELECT (lower(runs.state)) AS f0, "runs"."version" AS f1, "runs"."event_sequence" AS f2, "admitted"."step_count" AS f3, "runs"."queued_at_ms" AS f4, "runs"."started_at_ms" AS f5, "runs"."finished_at_ms" AS f6, (NULL)::bigint AS f7, (NULL) AS f8
FROM "runs"
WHERE "runs"."id" = "admitted"."run_id" COLLATE "C" AND "runs"."project_id" = "admitted"."project_id" OFFSET 0) AS listruns_run
WHERE "admitted"."project_id" = ANY(ARRAY[(SELECT $1::bigint)]) AND "admitted"."package_name" = (SELECT $2::text) AND "admitted"."package_name" BETWEEN (SELECT $3::text) AND (SELECT $4::text) AND "admitted"."workflow_id" <= (SELECT $5::text) AND ("admitted"."workflow_id", "admitted"."workflow_id") >= ((SELECT $6::text), (SELECT $7::text)) AND ("admitted"."admitted_at_ms", "admitted"."run_id") < ((SELECT $8::bigint), (SELECT $9::text))
ORDER BY "admitted"."project_id" DESC, "admitted"."package_name" DESC, "admitted"."workflow_id" DESC, "admitted"."admitted_at_ms" DESC, "admitted"."run_id" DESC, NULL::char(10485760), NULL::char(10485759), NULL::char(10485758), NULL::char(10485757), NULL::char(10485756), NULL::char(10485755), NULL::char(10485754), NULL::char(10485753) LIMIT 128) AS seek LIMIT (SELECT $10::bigint);
-- arguments: [7 reports reports reports daily daily daily 1000 run-7 33]

-- mapped: a project that no integer spells
SELECT *
FROM (SELECT "admitted"."project_id", "admitted"."run_id", "admitted"."admitted_at_ms", "admitted"."package_name", "admitted"."workflow_id", listruns_run.f0, listruns_run.f1, listruns_run.f2, listruns_run.f3, listruns_run.f4, listruns_run.f5, listruns_run.f6, listruns_run.f7, listruns_run.f8
FROM "admitted"
CROSS JOIN LATERAL (SELECT (lower(runs.state)) AS f0, "runs"."version" AS f1, "runs"."event_sequence" AS f2, "admitted"."step_count" AS f3, "runs"."queued_at_ms" AS f4, "runs"."started_at_ms" AS f5, "runs"."finished_at_ms" AS f6, (NULL)::bigint AS f7, (NULL) AS f8
FROM "runs"
WHERE "runs"."id" = "admitted"."run_id" COLLATE "C" AND "runs"."project_id" = "admitted"."project_id" OFFSET 0) AS listruns_run
WHERE "admitted"."project_id" IS NULL AND 1 = 0 AND "admitted"."package_name" = (SELECT $1::text) AND "admitted"."package_name" BETWEEN (SELECT $2::text) AND (SELECT $3::text) AND "admitted"."workflow_id" <= (SELECT $4::text) AND ("admitted"."workflow_id", "admitted"."workflow_id") >= ((SELECT $5::text), (SELECT $6::text))
ORDER BY "admitted"."project_id" DESC, "admitted"."package_name" DESC, "admitted"."workflow_id" DESC, "admitted"."admitted_at_ms" DESC, "admitted"."run_id" DESC, NULL::char(10485760), NULL::char(10485759), NULL::char(10485758), NULL::char(10485757), NULL::char(10485756), NULL::char(10485755), NULL::char(10485754), NULL::char(10485753) LIMIT 128) AS seek LIMIT (SELECT $7::bigint);
-- arguments: [reports reports reports daily daily daily 33]

-- mapped: UUIDs, after an id that is none
SELECT *
FROM (SELECT "admitted"."project_id", "admitted"."run_id", "admitted"."admitted_at_ms", "admitted"."package_name", "admitted"."workflow_id", listruns_run.f0, listruns_run.f1, listruns_run.f2, listruns_run.f3, listruns_run.f4, listruns_run.f5, listruns_run.f6, listruns_run.f7, listruns_run.f8
FROM "admitted"
CROSS JOIN LATERAL (SELECT (lower(runs.state)) AS f0, "runs"."version" AS f1, "runs"."event_sequence" AS f2, "admitted"."step_count" AS f3, "runs"."queued_at_ms" AS f4, "runs"."started_at_ms" AS f5, "runs"."finished_at_ms" AS f6, (NULL)::bigint AS f7, (NULL) AS f8
FROM "runs"
WHERE "runs"."id" = "admitted"."run_id" AND "runs"."project_id" = "admitted"."project_id" OFFSET 0) AS listruns_run
WHERE "admitted"."project_id" = ANY(ARRAY[(SELECT $1::bigint)]) AND "admitted"."package_name" = (SELECT $2::text) AND "admitted"."package_name" BETWEEN (SELECT $3::text) AND (SELECT $4::text) AND "admitted"."workflow_id" <= (SELECT $5::text) AND ("admitted"."workflow_id", "admitted"."workflow_id") >= ((SELECT $6::text), (SELECT $7::text)) AND ("admitted"."admitted_at_ms", "admitted"."run_id") < ((SELECT $8::bigint), (SELECT $9::uuid))
ORDER BY "admitted"."project_id" DESC, "admitted"."package_name" DESC, "admitted"."workflow_id" DESC, "admitted"."admitted_at_ms" DESC, "admitted"."run_id" DESC, NULL::char(10485760), NULL::char(10485759), NULL::char(10485758), NULL::char(10485757), NULL::char(10485756), NULL::char(10485755), NULL::char(10485754), NULL::char(10485753) LIMIT 128) AS seek LIMIT (SELECT $10::bigint);
-- arguments: [7 reports reports reports daily daily daily 1000 abc00000-0000-0000-0000-000000000000 33]

-- mapped: UUIDs, after an id above them all
SELECT *
FROM (SELECT "admitted"."project_id", "admitted"."run_id", "admitted"."admitted_at_ms", "admitted"."package_name", "admitted"."workflow_id", listruns_run.f0, listruns_run.f1, listruns_run.f2, listruns_run.f3, listruns_run.f4, listruns_run.f5, listruns_run.f6, listruns_run.f7, listruns_run.f8
FROM "admitted"
CROSS JOIN LATERAL (SELECT (lower(runs.state)) AS f0, "runs"."version" AS f1, "runs"."event_sequence" AS f2, "admitted"."step_count" AS f3, "runs"."queued_at_ms" AS f4, "runs"."started_at_ms" AS f5, "runs"."finished_at_ms" AS f6, (NULL)::bigint AS f7, (NULL) AS f8
FROM "runs"
WHERE "runs"."id" = "admitted"."run_id" AND "runs"."project_id" = "admitted"."project_id" OFFSET 0) AS listruns_run
WHERE "admitted"."project_id" = ANY(ARRAY[(SELECT $1::bigint)]) AND "admitted"."package_name" = (SELECT $2::text) AND "admitted"."package_name" BETWEEN (SELECT $3::text) AND (SELECT $4::text) AND "admitted"."workflow_id" <= (SELECT $5::text) AND ("admitted"."workflow_id", "admitted"."workflow_id") >= ((SELECT $6::text), (SELECT $7::text)) AND "admitted"."admitted_at_ms" < (SELECT $8::bigint)
ORDER BY "admitted"."project_id" DESC, "admitted"."package_name" DESC, "admitted"."workflow_id" DESC, "admitted"."admitted_at_ms" DESC, "admitted"."run_id" DESC, NULL::char(10485760), NULL::char(10485759), NULL::char(10485758), NULL::char(10485757), NULL::char(10485756), NULL::char(10485755), NULL::char(10485754), NULL::char(10485753) LIMIT 128) AS seek LIMIT (SELECT $9::bigint);
-- arguments: [7 reports reports reports daily daily daily 1001 33]

