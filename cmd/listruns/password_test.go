package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFlagWithoutItsValueTakesNoPassword(t *testing.T) {
	newDatabase(t, `create table jobs (id integer primary key, state text, created_at datetime)`)
	const address = "postgres://ann:hunter2@127.0.0.1:1/db"
	for _, args := range [][]string{
		{"peek", "--timeout", "--db=" + address}, {"map", "--zone", "--db=" + address}, {"map", "--table", "--db", address},
		{"map", "--label", address}, {"list", "--filter", "--db=" + address + " ("}, {"list", "-n", "--db=" + address}, {"get", address},
		{"map", "--table", "jobs", "--where", "--db=user=ann password=hunter2"},
	} {
		o := listruns(t.Context(), args...)
		assert.NotZero(t, o.exit, args)
		assert.NotContains(t, o.stderr, "hunter2", args)
	}
}

func TestWhatOnlyResemblesAPasswordHidesNoError(t *testing.T) {
	newDatabase(t, `create table jobs (id integer primary key, state text, created_at datetime)`)
	for want, args := range map[string][]string{
		`no table "jobz"`:  {"map", "--table", "jobz", "--statuses", "pass=completed"},
		"nor valid SQL":    {"map", "--table", "jobs", "--where", "bypass = 0 and nope"},
		`no table "other"`: {"list", "--table", "other", "--label", "user:ann@example.com"},
		"no run has":       {"get", "user:ann@example.com", "--table", "jobs"},
		"--verbose":        {"map", "--verbose", "--db", "postgres://ann:hunter2@127.0.0.1:1/db"},
		"not a time zone":  {"map", "--zone", "Mars", "--db", "postgres://ann:hunter2@127.0.0.1:1/db"},
	} {
		assert.Contains(t, listruns(t.Context(), args...).stderr, want)
	}
}
