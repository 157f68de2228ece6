package cli_test

import (
	"fmt"
	"time"

	"github.com/listruns/listruns/filter"
)

// These tables have the names, types and stored values that each system's public
// migrations or models give its runs. The rows are made up.
var systems = []system{riverQueue, airflow, prefect, gitea, pgBoss, argo, celery, semaphore}

// River, github.com/riverqueue/river: an enum, and an array of errors in JSON.
var riverQueue = system{
	name: "river", backend: postgres, table: "river_job",
	schema: []string{
		`create type river_job_state as enum ('available', 'cancelled', 'completed', 'discarded', 'pending', 'retryable', 'running', 'scheduled')`,
		`create table river_job (id bigserial primary key, kind text not null, queue text not null default 'default',
			state river_job_state not null default 'available', priority int2 not null default 1, attempt int2 not null default 0,
			created_at timestamptz not null default now(), scheduled_at timestamptz not null default now(),
			attempted_at timestamptz, finalized_at timestamptz, attempted_by text[], errors jsonb[],
			args jsonb not null default '{}', metadata jsonb not null default '{}', tags varchar(255)[] not null default '{}',
			unique_key bytea, unique_states bit(8))`,
		`create table river_queue (name text primary key, created_at timestamptz not null, paused_at timestamptz)`,
	},
	states: []state{
		over("completed", filter.Completed), over("discarded", filter.Failed), over("cancelled", filter.Cancelled),
		running("running"), queued("available"), queued("scheduled"), queued("retryable"),
	},
	insert: func(r *row) string {
		return fmt.Sprintf(`insert into river_job (id, kind, state, created_at, attempted_at, finalized_at, errors, tags) values (%d, '%s', '%s', %s, %s, %s, %s, '{eu,bulk}')`,
			r.n, r.workflow, r.stored, stamp(r.createdAt, time.RFC3339), stamp(r.start, time.RFC3339), stamp(r.stop, time.RFC3339),
			r.fails(`array['{"attempt":1,"error":"earlier"}', '{"at":"2026-03-01T00:00:00Z","attempt":2,"error":"%s","trace":""}']::jsonb[]`, "null"))
	},
	labels: map[string]string{"tag": "bulk", "queue": "default"},
}

// Apache Airflow 2, github.com/apache/airflow: no creation time.
var airflow = system{
	name: "airflow", backend: mariadb, table: "dag_run",
	schema: []string{
		`create table dag (dag_id varchar(250) collate utf8mb3_bin primary key, is_paused bool, description text)`,
		`create table dag_run (id int auto_increment primary key, dag_id varchar(250) collate utf8mb3_bin not null,
			run_id varchar(250) collate utf8mb3_bin not null, run_type varchar(50) not null, state varchar(50),
			execution_date timestamp(6) not null default 0, queued_at timestamp(6) null, start_date timestamp(6) null, end_date timestamp(6) null,
			data_interval_start timestamp(6) null, data_interval_end timestamp(6) null, last_scheduling_decision timestamp(6) null,
			updated_at timestamp(6) null, creating_job_id int, external_trigger bool, conf blob, dag_hash varchar(32),
			log_template_id int, clear_number int not null default 0,
			unique (dag_id, execution_date), unique (dag_id, run_id), key (dag_id, state))`,
	},
	states: []state{over("success", filter.Completed), over("failed", filter.Failed), running("running"), queued("queued")},
	insert: func(r *row) string {
		return fmt.Sprintf(`insert into dag_run (id, dag_id, run_id, run_type, state, execution_date, queued_at, start_date, end_date, creating_job_id)
			values (%d, '%s', 'scheduled__%[1]d', 'scheduled', '%[3]s', %s, %[4]s, %s, %s, 7)`,
			r.n, r.workflow, r.stored, stamp(r.createdAt, micros), stamp(r.start, micros), stamp(r.stop, micros))
	},
	labels: map[string]string{"run_type": "scheduled"},
}

// Prefect, github.com/PrefectHQ/prefect: random ids, a name for each run, and the workflow in another table.
var prefect = system{
	name: "prefect", backend: sqlite, table: "flow_run",
	schema: []string{
		`create table flow (id char(36) not null primary key, created datetime not null, updated datetime not null, name varchar not null unique, tags json not null default '[]')`,
		`insert into flow (id, created, updated, name) values ('f1', '', '', 'nightly report'), ('f2', '', '', 'Выгрузка'), ('f3', '', '', 'deploy')`,
		`create table flow_run_state (id char(36) not null primary key, created datetime not null, type varchar(10) not null, name varchar not null, message varchar, flow_run_id char(36) not null)`,
		`create table flow_run (id char(36) not null primary key, created datetime not null, updated datetime not null, name varchar not null,
			flow_id char(36) not null references flow (id), deployment_id char(36), state_id char(36) references flow_run_state (id),
			state_type varchar(10), state_name varchar, state_timestamp datetime, run_count integer not null default 0,
			expected_start_time datetime, next_scheduled_start_time datetime, start_time datetime, end_time datetime,
			total_run_time datetime not null default '0', work_queue_name varchar, flow_version varchar, idempotency_key varchar,
			parameters json not null default '{}', context json not null default '{}', tags json not null default '[]', created_by json,
			parent_task_run_id char(36), auto_scheduled boolean not null default 0, unique (flow_id, idempotency_key))`,
	},
	states: []state{
		over("COMPLETED", filter.Completed), over("FAILED", filter.Failed), over("CRASHED", filter.Failed), over("CANCELLED", filter.Cancelled),
		running("RUNNING"), queued("SCHEDULED"), queued("PENDING"), {"PAUSED", filter.Paused, true, false}, {"CANCELLING", filter.Cancelling, true, false},
	},
	insert: func(r *row) string {
		return fmt.Sprintf(`insert into flow_run (id, name, flow_id, state_type, state_name, created, updated, expected_start_time, start_time, end_time, work_queue_name, tags)
			values ('%s', 'brave-otter-%d', 'f%d', '%s', lower('%[4]s'), %s, %[5]s, %[5]s, %s, %s, 'default', '["eu", "etl"]')`,
			r.useUUID(), r.n, r.flow, r.stored, stamp(r.createdAt, micros), stamp(r.start, micros), stamp(r.stop, micros))
	},
	labels: map[string]string{"tag": "etl", "work_queue": "default"},
}

// Gitea Actions, github.com/go-gitea/gitea: seconds, 0 for "not yet", and
// statuses that are numbers, whose meaning is only in its source.
var gitea = system{
	name: "gitea", backend: sqlite, table: "action_run",
	schema: []string{
		`create table action_run (id integer primary key autoincrement not null, repo_id integer, owner_id integer, "index" integer, title text,
			workflow_id text, trigger_user_id integer, ref text, commit_sha text, event text, event_payload text, trigger_event text,
			is_fork_pull_request integer, need_approval integer, approved_by integer, status integer,
			created integer, started integer, stopped integer, updated integer, unique (repo_id, "index"))`,
	},
	states: []state{
		over("1", filter.Completed), over("2", filter.Failed), over("3", filter.Cancelled),
		queued("5"), running("6"), {"7", filter.WaitingApproval, false, false},
	},
	insert: func(r *row) string {
		r.tenant = fmt.Sprint(1 + r.n%5/4)
		return fmt.Sprintf(`insert into action_run (id, "index", title, repo_id, owner_id, workflow_id, trigger_user_id, ref, event, status, created, updated, started, stopped)
			values (%d, %[1]d, 'Commit %[1]d', %s, 1, '%s', 4, 'refs/heads/main', 'push', %s, %d, %[5]d, %d, %d)`,
			r.n, r.tenant, r.workflow, r.stored, unix(r.createdAt), unix(r.start), unix(r.stop))
	},
	flags:  []string{"--statuses", "3=cancelled,7=waiting-approval"},
	labels: map[string]string{"ref": "refs/heads/main", "event": "push", "subject": "4"},
}

// pg-boss, github.com/timgit/pg-boss: its own schema, and partitions by the
// name, which is so a part of the key.
var pgBoss = system{
	name: "pgBoss", backend: postgres, table: "pgboss.job",
	schema: []string{
		`create schema pgboss`,
		`create type pgboss.job_state as enum ('created', 'retry', 'active', 'completed', 'cancelled', 'failed')`,
		`create table pgboss.job (name text not null, id uuid not null, state pgboss.job_state not null default 'created', priority int not null default 0,
			created_on timestamptz not null default now(), start_after timestamptz not null default now(), started_on timestamptz, completed_on timestamptz,
			keep_until timestamptz not null default now(), expire_in interval not null default '15 minutes', retry_count int not null default 0,
			singleton_key text, singleton_on timestamp, data jsonb, output jsonb, dead_letter text, policy text,
			primary key (name, id)) partition by list (name)`,
		`create table pgboss.job_deploy partition of pgboss.job for values in ('deploy')`,
		`create table pgboss.job_common partition of pgboss.job default`,
	},
	states: []state{
		over("completed", filter.Completed), over("failed", filter.Failed), over("cancelled", filter.Cancelled),
		running("active"), queued("created"), queued("retry"),
	},
	insert: func(r *row) string {
		return fmt.Sprintf(`insert into pgboss.job (id, name, state, created_on, started_on, completed_on, data) values ('%s', '%s', '%s', %s, %s, %s, '{"to": 1}')`,
			r.useUUID(), r.workflow, r.stored, stamp(r.createdAt, time.RFC3339), stamp(r.start, time.RFC3339), stamp(r.stop, time.RFC3339))
	},
}

// The archive of Argo Workflows, github.com/argoproj/argo-workflows, in its first
// form: names without separators, and a whole document in the column workflow.
var argo = system{
	name: "argo", backend: postgres, table: "argo_archived_workflows",
	schema: []string{
		`create table argo_archived_workflows (namespace varchar(256), id varchar(128), name varchar(256), phase varchar(25),
			startedat timestamp, finishedat timestamp, workflow text, primary key (id, namespace))`,
	},
	states: []state{over("Succeeded", filter.Completed), over("Failed", filter.Failed), over("Error", filter.Failed)},
	insert: func(r *row) string {
		r.tenant, r.workflow = []string{"argo", "ml"}[r.n%5/4], fmt.Sprintf("%s-x%d", r.workflow, r.n)
		return fmt.Sprintf(`insert into argo_archived_workflows values ('%s', '%s', '%s', '%s', %s, %s, '{"kind":"Workflow","metadata":{"name":"%[3]s"}}')`,
			r.tenant, r.useUUID(), r.workflow, r.stored, stamp(r.createdAt, time.DateTime), stamp(r.stop, time.DateTime))
	},
}

// Celery's results in Django, github.com/celery/django-celery-results: a finish
// time that every write sets, and a worker that is a machine.
var celery = system{
	name: "celery", backend: sqlite, table: "django_celery_results_taskresult",
	schema: []string{
		`create table django_celery_results_taskresult (id integer not null primary key autoincrement, task_id varchar(255) not null unique,
			status varchar(50) not null, worker varchar(100), task_name varchar(255), periodic_task_name varchar(255), task_args text, task_kwargs text,
			content_type varchar(128) not null, content_encoding varchar(64) not null, result text, traceback text, meta text,
			date_created datetime not null, date_done datetime not null)`,
		`create index celery_created on django_celery_results_taskresult (date_created)`,
		`create table django_celery_results_groupresult (id integer not null primary key autoincrement, group_id varchar(255) not null unique,
			result text, date_created datetime not null, date_done datetime not null)`,
	},
	states: []state{
		over("SUCCESS", filter.Completed), over("FAILURE", filter.Failed), over("REVOKED", filter.Cancelled),
		running("STARTED"), queued("PENDING"), queued("RECEIVED"), queued("RETRY"),
	},
	insert: func(r *row) string {
		return fmt.Sprintf(`insert into django_celery_results_taskresult (id, task_id, task_name, worker, status, content_type, content_encoding, result, traceback, date_created, date_done)
			values (%d, '%s', '%s', 'celery@node1', '%s', 'application/json', 'utf-8', 'null', %s, %s, %s)`,
			r.n, r.useUUID(), r.workflow, r.stored, r.fails("'%s'", "null"), stamp(r.createdAt, time.DateTime), stamp(r.createdAt.Add(time.Minute), time.DateTime))
	},
}

// Semaphore UI, github.com/semaphoreui/semaphore: reserved words as names, and a
// playbook that is empty unless it overrides the template's.
var semaphore = system{
	name: "semaphore", backend: mariadb, table: "task",
	schema: []string{
		`create table project__template (id int primary key, project_id int not null, name varchar(100) not null, playbook varchar(255) not null) charset utf8mb4`,
		`insert into project__template values (1, 1, 'nightly report', 'a.yml'), (2, 1, 'Выгрузка', 'b.yml'), (3, 1, 'deploy', 'c.yml')`,
		`create table task (id int auto_increment primary key, project_id int, template_id int not null, status varchar(255) not null,
			playbook varchar(255) not null, environment longtext, arguments text, git_branch varchar(255), user_id int, schedule_id int,
			created datetime, "start" datetime, "end" datetime, message varchar(250) not null default '', commit_hash varchar(64), build_task_id int,
			foreign key (template_id) references project__template (id))`,
	},
	states: []state{
		over("success", filter.Completed), over("error", filter.Failed), over("stopped", filter.Cancelled), queued("waiting"), running("starting"),
		running("running"), {"waiting_confirmation", filter.WaitingApproval, true, false}, {"stopping", filter.Cancelling, true, false},
	},
	insert: func(r *row) string {
		r.tenant = "1"
		return fmt.Sprintf(`insert into task (id, project_id, template_id, status, playbook, environment, user_id, created, task.start, task.end)
			values (%d, 1, %d, '%s', if(%[1]d %% 40 = 0, 'hotfix.yml', ''), '{"token":"x"}', 3, %[4]s, %s, %s)`,
			r.n, r.flow, r.stored, stamp(r.createdAt, time.DateTime), stamp(r.start, time.DateTime), stamp(r.stop, time.DateTime))
	},
	labels: map[string]string{"subject": "3"},
}
