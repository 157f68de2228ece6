package cli_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/storage"
)

var everywhere = []dbtest.Backend{sqlite, postgres, mariadb}

// The times of these tables, in which a run starts after 1 s and ends after 3.
const (
	t0, t1, t3 = `'2026-03-01 00:00:00'`, `'2026-03-01 00:00:01'`, `'2026-03-01 00:00:03'`
	ms0, ms3   = "1772323200000", "1772323203000"
)

// knownTables have those columns of each system that the tool reads. Under want, each id
// leads to the run's workflow, status, state, attempt, start and end in seconds, and error.
var knownTables = []struct {
	name   string
	on     []dbtest.Backend
	schema []string
	want   map[string]string
}{
	{"pg-boss", everywhere[1:2], []string{
		`create schema pgboss`,
		`create table pgboss.job (id text, name text, state text, retry_count int, singleton_key text, output jsonb,
			created_on timestamptz, started_on timestamptz, completed_on timestamptz, keep_until timestamptz)`,
		`create table pgboss.archive (like pgboss.job)`,
		`insert into pgboss.job values
			('a', 'mail', 'failed', 0, 'order:7731', '{"value": {"message": "timed out"}}', ` + t0 + `, ` + t1 + `, ` + t3 + `, null),
			('b', 'mail', 'completed', 1, null, '{"message": "sent"}', ` + t0 + `, ` + t1 + `, ` + t3 + `, null),
			('c', 'mail', 'retry', 0, null, '{"message": "refused"}', ` + t0 + `, ` + t1 + `, null, null)`,
	}, map[string]string{"order:7731": "mail failed failed 0 1-3 timed out", "b": "mail completed completed 2 1-3", "c": "mail pending retry 0 1- refused"}},

	{"graphile-worker", everywhere[1:2], []string{
		`create table _private_tasks (id int primary key, identifier text)`,
		`create table _private_jobs (id bigint primary key, task_id int, attempts int, max_attempts int, last_error text, key text,
			created_at timestamptz, locked_at timestamptz, locked_by text, run_at timestamptz, revision int)`,
		`create view jobs as select j.id, identifier as task_identifier, attempts, max_attempts, last_error, key, created_at, locked_at, locked_by, run_at, revision
			from _private_jobs j join _private_tasks t on t.id = task_id`,
		`insert into _private_tasks values (1, 'mail')`,
		`insert into _private_jobs values (1, 1, 3, 3, 'refused', null, ` + t0 + `, null), (2, 1, 3, 3, 'refused', null, ` + t0 + `, ` + t1 + `),
			(3, 1, 2, 3, 'refused', 'order:7731', ` + t0 + `, null)`,
	}, map[string]string{"1": "mail failed failed 3 - refused", "2": "mail running running 3 1- refused", "order:7731": "mail pending retrying 2 - refused"}},

	{"Oban", everywhere, []string{
		`create table oban_jobs (id integer primary key, worker text, state varchar(20), attempt int, errors json, inserted_at timestamp null,
			attempted_at timestamp null, completed_at timestamp null, cancelled_at timestamp null, discarded_at timestamp null, max_attempts int)`,
		`insert into oban_jobs values (1, 'App.Mail', 'discarded', 2, '[{"error": "earlier"}, {"error": "refused"}]', ` + t0 + `, ` + t1 + `, null, null, ` + t3 + `, 2),
			(2, 'App.Mail', 'cancelled', 0, '[]', ` + t0 + `, null, null, ` + t3 + `, null, 2), (3, 'App.Mail', 'executing', 1, '[]', ` + t0 + `, ` + t1 + `, null, null, null, 2)`,
	}, map[string]string{"1": "App.Mail failed discarded 2 1-3 refused", "2": "App.Mail cancelled cancelled 0 -3", "3": "App.Mail running executing 0 1-"}},

	{"DBOS", everywhere[:2], []string{
		`create table workflow_status (workflow_uuid text primary key, name text, status text, recovery_attempts bigint, error text, queue_name text,
			created_at bigint, updated_at bigint, started_at_epoch_ms bigint, executor_id text)`,
		`create table workflow_output (workflow_uuid text primary key, error text)`,
		`insert into workflow_status select column1, 'charge', column2, column3, column4, column5, ` + ms0 + `, ` + ms3 + `, null, null from (values
			('order:7731', 'ERROR', 1, null, null), ('go', 'ERROR', 1, 'not {"JSON', null), ('python', 'ERROR', 1, 'gASVKgAAAA==', null),
			('again', 'PENDING', 2, null, null), ('waiting', 'ENQUEUED', 0, null, 'q')) v`,
		`insert into workflow_output values ('order:7731', '{"json":{"name":"Error","message":"card \u6771 \\ declined"}}')`,
	}, map[string]string{
		"order:7731": `charge failed ERROR 0 0-3 card 東 \ declined`, "go": `charge failed ERROR 0 0-3 not {"JSON`,
		"python": "charge failed ERROR 0 0-3 a pickled Python exception, which only DBOS can read",
		"again":  "charge running PENDING 2 0-", "waiting": "charge pending ENQUEUED 0 -",
	}},

	{"Temporal", everywhere, []string{
		`create table executions_visibility (namespace_id char(64), run_id char(64), workflow_id varchar(255), workflow_type_name varchar(255), status int,
			start_time timestamp null, execution_time timestamp null, close_time timestamp null, primary key (namespace_id, run_id))`,
		`insert into executions_visibility values ('n', 'a', 'order:7731', 'Charge', 6, ` + t0 + `, ` + t1 + `, ` + t3 + `),
			('n', 'b', 'x', 'Charge', 4, ` + t0 + `, ` + t1 + `, ` + t3 + `), ('m', 'c', 'y', 'Charge', 1, ` + t0 + `, ` + t1 + `, null)`,
	}, map[string]string{"order:7731": "Charge completed ContinuedAsNew 0 1-3", "b": "Charge cancelled Canceled 0 1-3", "c": "Charge running Running 0 1-"}},

	{"Prefect", everywhere[:2], []string{
		`create table flow (id text primary key, name text)`,
		`create table flow_run_state (id text primary key, message text)`,
		`create table flow_run (id text primary key, flow_id text, name text, state_id text, state_type text, state_name text, run_count int,
			created timestamp, start_time timestamp, end_time timestamp, expected_start_time timestamp)`,
		`insert into flow values ('f', 'Nightly report')`,
		`insert into flow_run_state values ('s', 'out of memory'), ('t', 'All states completed.')`,
		`insert into flow_run values ('a', 'f', 'brave-otter', 's', 'CRASHED', 'Crashed', 1, ` + t0 + `, ` + t1 + `, ` + t3 + `, null),
			('b', 'f', 'shy-vole', 't', 'COMPLETED', 'Completed', 2, ` + t0 + `, ` + t1 + `, ` + t3 + `, null)`,
	}, map[string]string{"brave-otter": "Nightly report failed Crashed 0 1-3 out of memory", "b": "Nightly report completed Completed 2 1-3"}},

	{"Airflow", everywhere, []string{
		`create table dag_run (id integer primary key, dag_id varchar(250), run_id varchar(250), run_type varchar(50), state varchar(50),
			queued_at timestamp null, start_date timestamp null, end_date timestamp null, run_after timestamp null)`,
		`create table task_instance (dag_id varchar(250), run_id varchar(250), task_id varchar(250), state varchar(50), try_number int)`,
		`insert into dag_run values (1, 'etl', 'manual__1', 'manual', 'failed', ` + t0 + `, ` + t1 + `, ` + t3 + `, '2020-01-01 00:00:00'),
			(2, 'other', 'manual__1', 'manual', 'running', null, ` + t0 + `, null, '2020-01-01 00:00:00')`,
		`insert into task_instance values ('etl', 'manual__1', 'load', 'failed', 3), ('etl', 'manual__1', 'mail', 'upstream_failed', 0), ('other', 'manual__1', 'x', 'failed', 1)`,
	}, map[string]string{"1": "etl failed failed 3 1-3 Failed tasks: load", "manual__1": "other running running 0 0-"}},

	{"Dagster", everywhere[1:], append(dagsterRuns[:4:4],
		`create table event_logs (id integer primary key, run_id varchar(255), dagster_event_type text, event text)`,
		`insert into event_logs values (1, 'a', 'STEP_FAILURE', '{"dagster_event": {"event_specific_data": {"error":
			{"cause": {"cause": null, "message": "KeyError: sku"}, "message": "Error occurred while executing op"}}, "message": "Step failed"}}'),
			(2, 'a', 'PIPELINE_FAILURE', '{"dagster_event": {"message": "Run failed"}}')`,
	), map[string]string{"a": "etl failed FAILURE 0 1-3 KeyError: sku", "b": "etl cancelling CANCELING 2 1-"}},

	{"Dagster without its events", everywhere[:1], dagsterRuns, map[string]string{"a": "etl failed FAILURE 0 1-3 STEP_FAILURE", "b": "etl cancelling CANCELING 2 1-"}},

	{"Celery", everywhere, []string{
		`create table celery_taskmeta (id integer primary key, task_id varchar(155) unique, name varchar(155), status varchar(50), retries int,
			traceback text, date_done timestamp null, result text)`,
		`insert into celery_taskmeta values (1, 'a', 'shop.mail', 'FAILURE', 2, 'KeyError: sku', ` + t0 + `, null), (2, 'b', null, 'STARTED', null, null, null, null)`,
	}, map[string]string{"a": "shop.mail failed FAILURE 3 - KeyError: sku", "b": "task running STARTED 0 -"}},
}

var dagsterRuns = []string{
	`create table runs (id integer primary key, run_id varchar(255) unique, pipeline_name text, status varchar(63), create_timestamp timestamp null,
		start_time double precision, end_time double precision, run_body text)`,
	`create table run_tags (run_id varchar(255), "key" text, value text)`,
	`insert into runs values (1, 'a', 'etl', 'FAILURE', ` + t0 + `, 1772323201.25, 1772323203.25, ''), (2, 'b', 'etl', 'CANCELING', ` + t0 + `, 1772323201.25, null, '')`,
	`insert into run_tags values ('a', 'dagster/failure_reason', 'STEP_FAILURE'), ('b', 'dagster/retry_number', '1')`,
}

func TestKnownSystemsNeedNoFlag(t *testing.T) {
	for _, system := range knownTables {
		t.Run(system.name, func(t *testing.T) {
			dbtest.Each(t, system.on, func(t *testing.T, b dbtest.Backend) {
				t.Setenv("LISTRUNS_DB", newDatabase(t, b).with(t, b, system.schema).url)
				for id, want := range system.want {
					result := listruns(t, "get", id, "--format", "json")
					var run storage.Run
					require.NoError(t, run.UnmarshalJSON([]byte(result.Stdout)), result.Stderr)
					assert.NotContains(t, result.Stderr, "warning:")
					assert.Equal(t, want, describe(t, &run), id)

					found := listruns(t, "list", "--status", string(run.Status), "--search", id, "--format", "json")
					assert.Contains(t, found.Stdout, run.ID.String(), found.Stderr)
				}
			})
		})
	}
}

// with runs statements, in whose strings a double quote is itself.
func (d database) with(t *testing.T, b dbtest.Backend, statements []string) database {
	for _, statement := range statements {
		if strings.HasPrefix(statement, "create") {
			statement = b.Translate(statement)
		}
		dbtest.Exec(t, d.DB, statement)
	}
	return d
}

func describe(t *testing.T, run *storage.Run) string {
	created := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	assert.Equal(t, created, run.CreatedAt)
	after := func(at time.Time) string {
		if at.IsZero() {
			return ""
		}
		return fmt.Sprint(int(at.Sub(created).Seconds()))
	}
	var message string
	if run.Error != nil {
		message = run.Error.Message
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s %s %d %s-%s %s",
		display.Workflow(run), run.Status, display.State(run), display.Attempt(run), after(run.StartedAt), after(run.CompletedAt), message))
}
