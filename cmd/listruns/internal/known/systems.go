package known

import (
	"time"

	"github.com/listruns/listruns/filter"
)

var systems = []*System{river, pgBoss, graphileWorker, oban, dbos, temporal, prefect, airflow, dagster, celery, celeryOnDjango}

// lastError is for River and Oban, which keep an object for each failed attempt.
var lastError = Forms{
	postgres + "errors[cardinality(errors)] ->> 'error'",
	postgres + "errors -> -1 ->> 'error'",
	sqlite + "json_extract(errors, '$[#-1].error')",
	mysql + "json_unquote(json_extract(errors, '$[last].error'))",
}

// github.com/riverqueue/river
var river = &System{
	Name: "River", Table: "river_job",
	Signs:    "id kind state attempt attempted_at finalized_at errors",
	ID:       "id",
	Created:  Forms{"created_at"},
	Started:  Forms{"attempted_at"},
	Finished: Forms{"finalized_at"},
	Workflow: Forms{"kind"},
	Status:   Forms{"state"},
	Statuses: Statuses{
		filter.Pending: "available pending retryable scheduled", filter.Running: "running",
		filter.Completed: "completed", filter.Failed: "discarded", filter.Cancelled: "cancelled",
	},
	Error:  lastError,
	Labels: map[string]Forms{"attempt": {"attempt"}, "queue": {"queue"}},
	Tags:   "tags",
}

// github.com/timgit/pg-boss, whose columns had no underscores before version 10.
var pgBoss = &System{
	Name: "pg-boss", Table: "job",
	Signs:    "id name state output retry_count|retrycount singleton_key|singletonkey keep_until|keepuntil",
	ID:       "id",
	Created:  Forms{"created_on", "createdon"},
	Started:  Forms{"started_on", "startedon"},
	Finished: Forms{"completed_on", "completedon"},
	Workflow: Forms{"name"},
	Status:   Forms{"state"},
	Statuses: Statuses{
		filter.Pending: "created retry", filter.Running: "active",
		filter.Completed: "completed", filter.Failed: "failed expired", filter.Cancelled: "cancelled",
	},
	Error: Forms{`CASE WHEN state::text IN ('failed', 'retry', 'expired')
		THEN coalesce(output ->> 'message', output -> 'value' ->> 'message', output ->> 'value', output::text) END`},
	Labels: map[string]Forms{"name": {"singleton_key", "singletonkey"}, "attempt": {"retry_count + 1", "retrycount + 1"}},
}

// github.com/graphile/worker: the view jobs, or the table behind it.
var graphileWorker = &System{
	Name: "graphile-worker", Table: "jobs",
	Signs:    "id task_identifier|task_id run_at attempts max_attempts last_error locked_at locked_by key revision",
	ID:       "id",
	Created:  Forms{"created_at"},
	Started:  Forms{"locked_at"},
	Workflow: Forms{"task_identifier", "(SELECT t.identifier FROM {_private_tasks} t WHERE t.id = {run}.task_id)", "task_id"},
	Status: Forms{`CASE WHEN locked_at IS NOT NULL THEN 'running' WHEN attempts >= max_attempts THEN 'failed'
		WHEN last_error IS NOT NULL THEN 'retrying' ELSE 'queued' END`},
	Statuses: Statuses{filter.Pending: "queued retrying", filter.Running: "running", filter.Failed: "failed"},
	Error:    Forms{"last_error"},
	Labels: map[string]Forms{
		"name": {"key"}, "attempt": {"attempts"},
		"queue": {"queue_name", "(SELECT q.queue_name FROM {_private_job_queues} q WHERE q.id = {run}.job_queue_id)"},
	},
	Notes: []Note{{"FinishedAt", "graphile-worker deletes a job that succeeds or is removed, and keeps no finish time of one that fails."}},
}

// github.com/oban-bg/oban
var oban = &System{
	Name: "Oban", Table: "oban_jobs",
	Signs:   "id worker state attempt max_attempts errors inserted_at attempted_at",
	ID:      "id",
	Created: Forms{"inserted_at"},
	Started: Forms{"attempted_at"},
	Finished: Forms{
		"CASE state WHEN 'completed' THEN completed_at WHEN 'cancelled' THEN cancelled_at ELSE discarded_at END",
		"completed_at",
	},
	Workflow: Forms{"worker"},
	Status:   Forms{"state"},
	Statuses: Statuses{
		filter.Pending: "available retryable scheduled", filter.Running: "executing", filter.Paused: "suspended",
		filter.Completed: "completed", filter.Failed: "discarded", filter.Cancelled: "cancelled",
	},
	Error:  lastError,
	Labels: map[string]Forms{"attempt": {"attempt"}, "queue": {"queue"}},
	Tags:   "tags",
}

// github.com/dbos-inc, in any of its languages.
var dbos = &System{
	Name: "DBOS", Table: "workflow_status",
	Signs:    "workflow_uuid status name executor_id recovery_attempts",
	ID:       "workflow_uuid",
	Created:  Forms{"created_at"},
	Started:  Forms{"CASE WHEN queue_name IS NULL THEN created_at ELSE started_at_epoch_ms END"},
	Finished: Forms{"coalesce(completed_at, updated_at)", "updated_at"},
	TimeUnit: time.Millisecond,
	Workflow: Forms{"name"},
	Status:   Forms{"status"},
	Statuses: Statuses{
		filter.Pending: "ENQUEUED DELAYED", filter.Running: "PENDING", filter.Completed: "SUCCESS",
		filter.Failed: "ERROR MAX_RECOVERY_ATTEMPTS_EXCEEDED RETRIES_EXCEEDED", filter.Cancelled: "CANCELLED",
	},
	Error: append(
		dbosError("coalesce((SELECT o.error FROM {workflow_output} o WHERE o.workflow_uuid = {run}.workflow_uuid), {run}.error)"),
		dbosError("{run}.error")...),
	Labels: map[string]Forms{
		"attempt": {"recovery_attempts"}, "queue": {"queue_name"}, "parent": {"parent_workflow_id"}, "subject": {"authenticated_user"},
	},
}

// dbosError reads an error that is JSON, plain text, or a pickle of Python in base64.
func dbosError(stored string) Forms {
	const other = "CASE WHEN substr(e, 1, 3) IN ('gAS', 'gAW') THEN 'a pickled Python exception, which only DBOS can read' ELSE e END"
	from := " FROM (SELECT " + stored + " AS e) stored)"
	return Forms{
		postgres + "(SELECT coalesce(" + firstMessage("e") + ", " + other + ")" + from,
		sqlite + "(SELECT coalesce(CASE WHEN json_valid(e) THEN coalesce(json_extract(e, '$.json.message'), json_extract(e, '$.message')) END, " +
			other + ")" + from,
	}
}

// firstMessage returns PostgreSQL's SQL for the first string under a key "message" in some text.
// A cast of the whole to JSON would fail the statement for one row that is not JSON, or
// that escapes a NUL or half a surrogate pair.
func firstMessage(text string) string {
	quoted := `substring(` + text + ` FROM '"message": ?("(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*")')`
	return `regexp_replace(` + quoted + `, '\\u(0000|[dD][89a-fA-F][0-9a-fA-F]{2})', '\\ufffd', 'g')::json #>> '{}'`
}

// github.com/temporalio/temporal: the table of its SQL visibility store.
var temporal = &System{
	Name: "Temporal", Table: "executions_visibility",
	Signs:  "namespace_id run_id workflow_id workflow_type_name status start_time execution_time close_time",
	Tenant: "namespace_id",
	TenantName: Forms{ // if the main store is in the same database
		postgres + "(SELECT n.name FROM {namespaces} n WHERE encode(n.id, 'hex') = replace({run}.namespace_id, '-', ''))",
		"(SELECT n.name FROM {namespaces} n WHERE lower(hex(n.id)) = replace({run}.namespace_id, '-', ''))",
	},
	ID:       "run_id",
	Created:  Forms{"start_time"},
	Started:  Forms{"execution_time"},
	Finished: Forms{"close_time"},
	Workflow: Forms{"workflow_type_name"},
	Status:   Forms{"status"},
	Statuses: Statuses{filter.Running: "1", filter.Completed: "2 6", filter.Failed: "3 7", filter.Cancelled: "4 5", filter.Paused: "8"},
	Labels: map[string]Forms{
		"name": {"workflow_id"}, "queue": {"task_queue"}, "parent": {"parent_run_id"},
		"state": {`CASE status WHEN 1 THEN 'Running' WHEN 2 THEN 'Completed' WHEN 3 THEN 'Failed' WHEN 4 THEN 'Canceled'
			WHEN 5 THEN 'Terminated' WHEN 6 THEN 'ContinuedAsNew' WHEN 7 THEN 'TimedOut' WHEN 8 THEN 'Paused' END`},
	},
	Notes: []Note{{"Members", "Temporal keeps a failure and an attempt's number only in its binary history, which temporal workflow show reads. " +
		"Each attempt is a run of the same name."}},
}

// github.com/PrefectHQ/prefect
var prefect = &System{
	Name: "Prefect", Table: "flow_run",
	Signs:    "id flow_id name state_type state_name run_count expected_start_time",
	ID:       "id",
	Created:  Forms{"created"},
	Started:  Forms{"start_time"},
	Finished: Forms{"end_time"},
	Workflow: Forms{"(SELECT f.name FROM {flow} f WHERE f.id = {run}.flow_id)", "flow_id"},
	Status:   Forms{"state_type"},
	Statuses: Statuses{
		filter.Pending: "PENDING SCHEDULED", filter.Running: "RUNNING", filter.Paused: "PAUSED", filter.Cancelling: "CANCELLING",
		filter.Completed: "COMPLETED", filter.Failed: "FAILED CRASHED", filter.Cancelled: "CANCELLED",
	},
	Error: Forms{`CASE WHEN state_type IN ('FAILED', 'CRASHED') OR state_name IN ('AwaitingRetry', 'Retrying')
		THEN (SELECT s.message FROM {flow_run_state} s WHERE s.id = {run}.state_id) END`},
	Labels: map[string]Forms{
		"name": {"name"}, "state": {"state_name"}, "attempt": {"run_count"}, "work_queue": {"work_queue_name"},
		"deployment": {"(SELECT d.name FROM {deployment} d WHERE d.id = {run}.deployment_id)"},
	},
	Tags: "tags",
}

const airflowTasks = " FROM {task_instance} t WHERE t.dag_id = {run}.dag_id AND t.run_id = {run}.run_id"

// github.com/apache/airflow, 2 and 3. Its run_id is unique only within a DAG.
var airflow = &System{
	Name: "Airflow", Table: "dag_run",
	Signs:    "id dag_id run_id run_type state start_date end_date",
	ID:       "id",
	Created:  Forms{"coalesce(queued_at, start_date, run_after)", "coalesce(queued_at, start_date, execution_date)", "execution_date"},
	Started:  Forms{"start_date"},
	Finished: Forms{"end_date"},
	Workflow: Forms{"dag_id"},
	Status:   Forms{"state"},
	Statuses: Statuses{filter.Pending: "queued", filter.Running: "running", filter.Completed: "success", filter.Failed: "failed"},
	Error: Forms{
		postgres + failedTasks("'Failed tasks: ' || string_agg(DISTINCT t.task_id, ', ')"),
		sqlite + failedTasks("'Failed tasks: ' || replace(group_concat(DISTINCT t.task_id), ',', ', ')"),
		mysql + failedTasks("concat('Failed tasks: ', group_concat(DISTINCT t.task_id SEPARATOR ', '))"),
	},
	Labels: map[string]Forms{"name": {"run_id"}, "run_type": {"run_type"}, "attempt": {"(SELECT max(t.try_number)" + airflowTasks + ")"}},
	Notes: []Note{
		{"CreatedAt", "Airflow keeps no creation time, so the time of queueing stands in, and a run that is cleared moves to the top."},
		{"Members", "Airflow keeps exceptions only in its log files, so the error names the tasks that failed. The attempt is the highest of any task."},
	},
}

func failedTasks(list string) string {
	return "CASE WHEN {run}.state = 'failed' THEN (SELECT " + list + airflowTasks + " AND t.state = 'failed') END"
}

// github.com/dagster-io/dagster
var dagster = &System{
	Name: "Dagster", Table: "runs",
	Signs:    "id run_id pipeline_name status run_body create_timestamp",
	ID:       "run_id",
	Tie:      "id",
	Created:  Forms{"create_timestamp"},
	Started:  Forms{"start_time"},
	Finished: Forms{"end_time"},
	Workflow: Forms{"pipeline_name"},
	Status:   Forms{"status"},
	Statuses: Statuses{
		filter.Pending: "QUEUED NOT_STARTED MANAGED", filter.Running: "STARTING STARTED", filter.Cancelling: "CANCELING",
		filter.Completed: "SUCCESS", filter.Failed: "FAILURE", filter.Cancelled: "CANCELED",
	},
	Error: Forms{
		postgres + dagsterFailure(firstMessage("e.event")), // its keys are sorted, so that of the cause comes first
		mysql + dagsterFailure(`CASE WHEN json_valid(e.event) THEN json_unquote(coalesce(
			json_extract(e.event, '$.dagster_event.event_specific_data.error.cause.message'),
			json_extract(e.event, '$.dagster_event.event_specific_data.error.message'),
			json_extract(e.event, '$.dagster_event.message'))) END`),
		dagsterTag("failure_reason", "t.value"), // on SQLite each run's events are in a file of their own
	},
	Labels: map[string]Forms{
		"attempt":   {postgres + dagsterTag("retry_number", "t.value::int + 1"), dagsterTag("retry_number", "t.value + 1")},
		"partition": {"{run}.partition"},
		"parent":    {dagsterTag("parent_run_id", "t.value")},
		"schedule":  {dagsterTag("schedule_name", "t.value")},
		"sensor":    {dagsterTag("sensor_name", "t.value")},
	},
}

func dagsterFailure(message string) string {
	return "CASE WHEN status = 'FAILURE' THEN (SELECT " + message + ` FROM {event_logs} e
		WHERE e.run_id = {run}.run_id AND e.dagster_event_type IN ('STEP_FAILURE', 'PIPELINE_FAILURE') ORDER BY e.id LIMIT 1) END`
}

func dagsterTag(name, value string) string {
	return "(SELECT " + value + " FROM {run_tags} t WHERE t.run_id = {run}.run_id AND t.key = 'dagster/" + name + "' LIMIT 1)"
}

var celeryStatuses = Statuses{
	filter.Pending: "PENDING RECEIVED RETRY", filter.Running: "STARTED",
	filter.Completed: "SUCCESS", filter.Failed: "FAILURE REJECTED", filter.Cancelled: "REVOKED IGNORED",
}

// github.com/celery/django-celery-results
var celeryOnDjango = &System{
	Name: "Celery", Table: "django_celery_results_taskresult",
	Signs:    "task_id task_name status traceback date_created date_done",
	ID:       "task_id",
	Created:  Forms{"date_created"},
	Started:  Forms{"date_started"},
	Finished: Forms{"date_done"},
	Workflow: Forms{"coalesce(task_name, 'task')"},
	Status:   Forms{"status"},
	Statuses: celeryStatuses,
	Error:    Forms{"traceback"},
	Labels:   map[string]Forms{"schedule": {"periodic_task_name"}},
}

// github.com/celery/celery: its own result backend for SQL. A task that has started has no time at all.
var celery = &System{
	Name: "Celery", Table: "celery_taskmeta",
	Signs: "id task_id status result traceback date_done retries",
	ID:    "task_id",
	Tie:   "id",
	Created: Forms{`coalesce(date_done,
		(SELECT e.date_done FROM {run} e WHERE e.id < {run}.id AND e.date_done IS NOT NULL ORDER BY e.id DESC LIMIT 1),
		(SELECT min(e.date_done) FROM {run} e), CURRENT_TIMESTAMP)`},
	Workflow: Forms{"coalesce(name, 'task')"},
	Status:   Forms{"status"},
	Statuses: celeryStatuses,
	Error:    Forms{"traceback"},
	Labels:   map[string]Forms{"attempt": {"retries + 1"}, "queue": {"queue"}},
	Notes: []Note{
		{"CreatedAt", "Celery keeps only the time of a result, so that orders the list, and runs have no duration. A running task takes the time of the task before it."},
		{"Workflow", "Celery stores a task's name and retries only with its setting result_extended."},
	},
}
