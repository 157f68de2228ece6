package runlist

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage"
)

// Config sets up an [Engine]. Keys and Authenticate are required; the zero
// value of every other field is a safe default.
type Config struct {
	// Keys seal the cursors. There is no default: a key made at start-up would
	// break every walk at a restart, and between replicas.
	Keys *cursor.Keys

	// Authenticate says who sent a request; it is the only source of the
	// tenant. It turns a caller away with a [Refusal] or a [RateLimit]. Any
	// other error means that it could not tell, and gives 503.
	Authenticate func(*http.Request) (Caller, error)

	// MaxPageSize is the most runs in a page, from 1 to 1000. The default is 100.
	MaxPageSize int

	// DefaultPageSize serves requests without a limit. The default is 50, or
	// MaxPageSize if that is less.
	DefaultPageSize int

	// Drop are the members that no list shows, such as inputs that may hold
	// secrets. No request can bring them back, or filter, search, sort or count by them.
	// A workflow's name always stays.
	Drop storage.Members

	// DisableFilters are the filters not to offer. GET /runs does not advertise
	// them and ignores them, as RFC 0182 requires; browse refuses them.
	DisableFilters filter.Fields

	// Disabled turns the handlers off: they answer 404, and nothing is advertised.
	Disabled bool

	// Timeout is how long the store may take for a request. The default is 5 s, or
	// twice Budget if that is more.
	Timeout time.Duration

	// Budget is how long to search or count before answering with what has been
	// found: a short page with a cursor, or counts that are not exact. It is less
	// than Timeout. The default is 1 s, or half of Timeout if that is less.
	Budget time.Duration

	// MaxCalls is the most requests that use the store at once; the default is 32.
	// MaxBytes is the most memory that pages of over 256 KiB hold at once: at least
	// 64 MiB, and by default 128 MiB. One tenant gets at most half of either. Further
	// requests wait their turn, and get 503 after four times Timeout.
	MaxCalls, MaxBytes int

	// CursorLifetime is how long a cursor stays valid. Each page brings a new
	// cursor, so it bounds the pause between pages and not the walk. The default
	// is no limit.
	CursorLifetime time.Duration

	// Name tells this list's cursors from those of another list with the same
	// keys. Changing it ends the walks in progress.
	Name string

	// Version is the host's OpenWOP version, "2.n". The default is "2.0".
	Version string

	// OtherVersions are those that the host serves by other means, such as "1.1".
	// The answer to an unsupported version names them too.
	OtherVersions []string

	// Maturity is advertised by [Engine.Capability].
	Maturity Maturity

	// ResourceMetadata is the URL of an OAuth host's protected resource
	// metadata (RFC 9728), for the WWW-Authenticate challenge.
	ResourceMetadata string

	// Observe, if set, is called once for each request, after its answer and on
	// its goroutine.
	Observe func(context.Context, Event)

	// Logger receives failures and warnings, but not callers' own mistakes. The
	// default is [slog.Default].
	Logger *slog.Logger
}

func (c *Config) validate() error {
	switch {
	case (*token.Ring)(c.Keys).Empty():
		return errors.New("runlist: Config.Keys is required; see cursor.ParseKeys")
	case c.Authenticate == nil:
		return errors.New("runlist: Config.Authenticate is required")
	case c.MaxPageSize < 1 || c.MaxPageSize > maxPageSize:
		return fmt.Errorf("runlist: Config.MaxPageSize is %d, not from 1 to %d", c.MaxPageSize, maxPageSize)
	case c.DefaultPageSize < 1 || c.DefaultPageSize > c.MaxPageSize:
		return fmt.Errorf("runlist: Config.DefaultPageSize is %d, not from 1 to MaxPageSize (%d)", c.DefaultPageSize, c.MaxPageSize)
	case c.Timeout < 0:
		return errors.New("runlist: Config.Timeout is negative")
	case c.Budget < 0 || c.Budget >= c.Timeout:
		return fmt.Errorf("runlist: Config.Budget is %s, not between 0 and Timeout (%s)", c.Budget, c.Timeout)
	case c.MaxCalls < 0:
		return errors.New("runlist: Config.MaxCalls is negative")
	case c.MaxBytes < maxShare:
		return fmt.Errorf("runlist: Config.MaxBytes is %d, less than the 64 MiB that the largest page needs", c.MaxBytes)
	case slices.ContainsFunc(c.OtherVersions, func(v string) bool { return !isVersion(v) }):
		return fmt.Errorf("runlist: Config.OtherVersions is %q, not versions such as 1.1", c.OtherVersions)
	case c.CursorLifetime < 0:
		return errors.New("runlist: Config.CursorLifetime is negative")
	case !isVersion(c.Version) || !strings.HasPrefix(c.Version, "2."):
		return fmt.Errorf("runlist: Config.Version is %q, not 2.n", c.Version)
	case c.ResourceMetadata != "" && !isQuotableURL(c.ResourceMetadata):
		return fmt.Errorf("runlist: Config.ResourceMetadata is %q, not an absolute URL", c.ResourceMetadata)
	}
	return c.Maturity.validate()
}

const maxPageSize = 1000

func isQuotableURL(s string) bool {
	u, err := url.Parse(s)
	return err == nil && u.Host != "" &&
		!strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' })
}
