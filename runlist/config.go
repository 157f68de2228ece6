package runlist

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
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
	// secrets. No request can bring them back.
	Drop storage.Members

	// DisableFilters are the filters not to offer. GET /runs does not advertise
	// them and ignores them, as RFC 0182 requires; browse refuses them.
	DisableFilters filter.Fields

	// Disabled turns the handlers off: they answer 404, and nothing is advertised.
	Disabled bool

	// Timeout is how long the store may take for a page. The default is 5 s.
	Timeout time.Duration

	// CursorLifetime is how long a cursor stays valid. Each page brings a new
	// cursor, so it bounds the pause between pages and not the walk. The default
	// is no limit.
	CursorLifetime time.Duration

	// Name tells this list's cursors from those of another list with the same
	// keys. Changing it ends the walks in progress.
	Name string

	// Version is the host's OpenWOP version, "2.n". The default is "2.0".
	Version string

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
	case c.Keys == nil || c.Keys.Len() == 0:
		return errors.New("runlist: Config.Keys is required; see cursor.ParseKeys")
	case c.Authenticate == nil:
		return errors.New("runlist: Config.Authenticate is required")
	case c.MaxPageSize < 1 || c.MaxPageSize > maxPageSize:
		return fmt.Errorf("runlist: Config.MaxPageSize is %d, not from 1 to %d", c.MaxPageSize, maxPageSize)
	case c.DefaultPageSize < 1 || c.DefaultPageSize > c.MaxPageSize:
		return fmt.Errorf("runlist: Config.DefaultPageSize is %d, not from 1 to MaxPageSize (%d)", c.DefaultPageSize, c.MaxPageSize)
	case c.Timeout < 0:
		return errors.New("runlist: Config.Timeout is negative")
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
