// Package work measures how much a database really reads for a call.
package work

import (
	"database/sql"
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Work is what some statements did.
type Work struct {
	Rows   int      // read from tables, whether or not they were then kept
	Pages  int      // touched; this also shows index entries that were passed over
	Sorted bool     // whether any rows were sorted
	Tables []string // that were read
	Plans  string
}

// A Postgres is a connection whose executed plans are recorded.
type Postgres struct {
	*sql.DB
	mu    sync.Mutex
	plans []string
}

// OpenPostgres connects as a superuser, with more settings as name, value. The
// server's auto_explain sends back the plan of each statement as it was
// executed, with its real parameters and its real cached plan.
func OpenPostgres(t testing.TB, dsn string, settings ...string) *Postgres {
	config, err := pgx.ParseConfig(dsn)
	require.NoError(t, err)
	settings = append(settings, "session_preload_libraries", "auto_explain", "auto_explain.log_min_duration", "0",
		"auto_explain.log_analyze", "on", "auto_explain.log_buffers", "on", "auto_explain.log_timing", "off",
		"auto_explain.log_format", "json", "auto_explain.log_level", "notice")
	for i := 0; i < len(settings); i += 2 {
		config.RuntimeParams[settings[i]] = settings[i+1]
	}
	p := new(Postgres)
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
		if _, plan, ok := strings.Cut(n.Message, "plan:\n"); ok {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.plans = append(p.plans, plan)
		}
	}
	p.DB = stdlib.OpenDB(*config)
	p.SetMaxOpenConns(1)
	t.Cleanup(func() { p.Close() })
	return p
}

type node struct {
	Type      string  `json:"Node Type"`
	Relation  string  `json:"Relation Name"`
	Rows      float64 `json:"Actual Rows"`
	Loops     float64 `json:"Actual Loops"`
	Filtered  float64 `json:"Rows Removed by Filter"`
	Rechecked float64 `json:"Rows Removed by Index Recheck"`
	Hit       int     `json:"Shared Hit Blocks"`
	Read      int     `json:"Shared Read Blocks"`
	Plans     []node
}

// Measure returns the work of the statements that do runs.
func (p *Postgres) Measure(t testing.TB, do func()) (w Work) {
	t.Helper()
	p.take(t)
	do()
	plans := p.take(t)
	assert.NotEmpty(t, plans, "no statement ran")
	for _, text := range plans {
		var plan struct{ Plan node }
		require.NoError(t, json.Unmarshal([]byte(text), &plan))
		w.add(plan.Plan)
		w.Plans += text
	}
	return w
}

// take returns the plans so far. A plan may arrive with the next statement.
func (p *Postgres) take(t testing.TB) []string {
	require.NoError(t, p.PingContext(t.Context()))
	p.mu.Lock()
	defer p.mu.Unlock()
	plans := p.plans
	p.plans = nil
	return plans
}

func (w *Work) add(n node) {
	if n.Relation != "" && n.Loops > 0 {
		w.Rows += int((n.Rows + n.Filtered + n.Rechecked) * n.Loops)
		w.Pages += n.Hit + n.Read
		w.Tables = append(w.Tables, n.Relation)
	}
	w.Sorted = w.Sorted || strings.HasSuffix(n.Type, "Sort")
	for _, child := range n.Plans {
		w.add(child)
	}
}
