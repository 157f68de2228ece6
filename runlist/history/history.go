// Package history answers which runs a package's workflow has had: QingLong's
// operation workflow.run.list (ADR-0286).
//
// A page shows eleven harmless fields of each run. It is given only if the
// caller's authority still holds inside the transaction that reads the rows,
// and only once that transaction has durably recorded the read.
//
// [New] returns an [Engine], which is the [net/http.Handler]; [Engine.List] does
// the same in Go. Like the run list's, the engine trusts no store: it checks the
// target, fields, order and uniqueness of every row.
package history

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/listruns/listruns/internal/gate"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// Operation is the name of the read, in audit records and in events.
const Operation = "workflow.run.list"

// Config sets up an [Engine]. Authenticate and Authorize are required.
type Config struct {
	// Authenticate says who sent a request. It turns a caller away with a
	// [runlist.Refusal], which gives 401 whichever it is, or with a
	// [runlist.RateLimit]. Any other error means that it could not tell, and
	// gives 503.
	Authenticate func(*http.Request) (Caller, error)

	// Authorize says by what authority a caller holds the permission run.read
	// in a project. It returns [runlist.ErrForbidden] if there is none, or if
	// the project is unknown or archived. Any other error gives 503.
	Authorize func(ctx context.Context, caller Caller, projectID string) (Grant, error)

	// Timeout is how long Authorize, and each call of the store, may take. The
	// default is 5 s.
	Timeout time.Duration

	// MaxCalls is the most calls of Authorize and the store at once. One subject gets
	// at most half. Further requests wait their turn, and get 503 after four times
	// Timeout. The default is 64, since readers that overlap can share a commit.
	MaxCalls int

	// Observe, if set, is called once for each request, after its answer and on
	// its goroutine. The event's Operation is [Operation], its Outcome is "ok",
	// "canceled" or an [Error]'s code, and its Tenant is the project, once the
	// caller is authorized there.
	Observe func(context.Context, runlist.Event)

	// Logger receives the handler's failures, but not callers' own mistakes.
	// The default is [slog.Default].
	Logger *slog.Logger
}

// A Caller is who sent a request, and with which credential.
type Caller struct {
	Subject           storage.Principal
	CredentialID      string // of the same grammar as Subject.ID
	CredentialVersion int64  // at least 1

	// Context, if Authenticate sets it, takes the place of the request's context
	// on the way to Authorize, the store and the observer. Derive it from the
	// request's.
	Context context.Context
}

// A Grant is the authority by which a caller may read a project's runs.
type Grant struct {
	ProjectVersion int64 // at least 1
	BindingVersion int64 // of the caller's role binding; at least 1

	// Reasons go into the audit record. They have the grammar of a project id.
	// The default is "role_grant".
	Reasons []string
}

// An Engine serves the history of one store. It is safe for concurrent use,
// caches nothing and needs no closing.
type Engine struct {
	store  storage.History
	config Config // with its defaults filled in
	calls  *gate.Gate
}

// New returns an engine over store, or an error that names the bad setting.
func New(store storage.History, config Config) (*Engine, error) {
	switch {
	case store == nil:
		return nil, errors.New("history: the store is nil")
	case config.Authenticate == nil:
		return nil, errors.New("history: Config.Authenticate is required")
	case config.Authorize == nil:
		return nil, errors.New("history: Config.Authorize is required")
	case config.Timeout < 0:
		return nil, errors.New("history: Config.Timeout is negative")
	case config.MaxCalls < 0:
		return nil, errors.New("history: Config.MaxCalls is negative")
	}
	config.Timeout = cmp.Or(config.Timeout, paging.DefaultTimeout)
	return &Engine{store, config, gate.New(cmp.Or(config.MaxCalls, 64), paging.Patience*config.Timeout)}, nil
}
