package sqlstore

// createHistory keeps the admissions and the audit log.
//
// In the log, seq is the order of writing and reasons are separated by spaces.
// A version or page_limit of 0, or an empty after_run_id, stands for none.
func createHistory(c Config) []string {
	return []string{
		"CREATE TABLE " + c.qualify(admissionsTable) + c.flavor().types.Replace(` (
	project_id             {key} NOT NULL,
	run_id                 {key} NOT NULL,
	package_name           {key} NOT NULL,
	workflow_id            {key} NOT NULL,
	admitted_at_ms         {int} NOT NULL,
	status                 {key} NOT NULL,
	version                {int} NOT NULL,
	event_sequence         {int} NOT NULL,
	step_count             {int} NOT NULL,
	queued_at_ms           {int},
	started_at_ms          {int},
	finished_at_ms         {int},
	cancel_requested_at_ms {int},
	cancel_reason          {key},
	PRIMARY KEY (project_id, run_id)
)`),
		admissionsIndex(c).create(c),
		"CREATE TABLE " + c.qualify(auditTable) + c.flavor().types.Replace(` (
	seq                  {serial},
	event_id             {key} NOT NULL UNIQUE,
	request_id           {key} NOT NULL,
	operation_id         {key} NOT NULL,
	project_id           {key} NOT NULL,
	package_name         {key} NOT NULL,
	workflow_id          {key} NOT NULL,
	subject_type         {key} NOT NULL,
	subject_id           {key} NOT NULL,
	authentication_id    {key} NOT NULL,
	outcome              {key} NOT NULL,
	reasons              {key} NOT NULL,
	project_version      {int} NOT NULL,
	binding_version      {int} NOT NULL,
	occurred_at_ms       {int} NOT NULL,
	page_limit           {int} NOT NULL,
	after_admitted_at_ms {int} NOT NULL,
	after_run_id         {key} NOT NULL
)`),
		auditIndex(c).create(c),
	}
}

// admissionsIndex holds the project as an owner, so that the primary key cannot
// serve a page; see bundledPostgres.
func admissionsIndex(c Config) bundledIndex {
	columns := c.columns([]string{"project_id", "package_name", "workflow_id", "admitted_at_ms", "run_id"}, "admitted_at_ms")
	columns[0].Collation = c.flavor().ownerCollation
	return bundledIndex{table: admissionsTable, by: "workflow", columns: columns}
}

func auditIndex(c Config) bundledIndex {
	return bundledIndex{table: auditTable, by: "project", columns: c.columns([]string{"project_id", "seq"}, "seq")}
}

// auditTimeIndex lets a host delete old records without reading the whole log.
func auditTimeIndex(c Config) bundledIndex {
	return bundledIndex{table: auditTable, by: "time", columns: c.columns([]string{"occurred_at_ms"}, "occurred_at_ms")}
}
