// Package endpoint checks a host's run list, GET /runs of OpenWOP RFC 0182,
// from outside. The host need not be built on this library: where the protocol
// leaves a choice, every choice passes.
//
// The check only reads, unless it is given workflows to start. The host may be
// in use meanwhile.
package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storagetest/report"
)

// Config says what to check. Token is required, and URL or Handler.
type Config struct {
	// URL is the API's root, below which /runs lies. The discovery document,
	// /.well-known/openwop, lies below it too, or else at the top of its host.
	URL string

	// Handler, if set, is called in place of the network. URL then matters only
	// if the handler expects a path prefix or a host name.
	Handler http.Handler

	// Transport sends the requests. The default is [http.DefaultTransport].
	Transport http.RoundTripper

	// Token is a bearer token with the scope runs:read.
	Token string

	// OtherToken, if set, is such a token of another tenant.
	OtherToken string

	// Create, if set, lets the check start up to ten runs of these workflows
	// with POST /runs, which it cannot remove. Both tokens then need runs:create.
	// Give two workflows that are harmless to run.
	Create []string

	// Wait is how long a new run may take to appear. The default is 5 s.
	Wait time.Duration
}

var rules = slices.Concat(listRules, tenantRules, pageRules, filterRules)

// Check returns the outcome of every rule. A rule is skipped, with the reason,
// if the caller has too few runs to show it. The error is for a bad Config; a
// host that cannot be reached fails the first rule.
func Check(ctx context.Context, c Config) (report.Report, error) {
	root, err := c.validate()
	if err != nil {
		return nil, fmt.Errorf("endpoint: %w", err)
	}
	c.Wait = cmp.Or(c.Wait, 5*time.Second)
	if c.Handler != nil {
		c.Transport = handlerTransport{c.Handler}
	}
	h := &host{Config: c, root: root, client: &http.Client{
		Transport: c.Transport,
		Timeout:   30 * time.Second,
		// A redirect could carry a token elsewhere, or turn a POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	var results report.Report
	for _, r := range rules {
		results = append(results, r.Apply(ctx, func(ctx context.Context) *probe { return &probe{h, ctx} }))
	}
	return results, nil
}

func (c *Config) validate() (*url.URL, error) {
	if c.Handler != nil && !strings.Contains(c.URL, "://") {
		c.URL = "http://localhost/" + strings.TrimPrefix(c.URL, "/")
	}
	root, err := url.Parse(c.URL)
	switch {
	case err != nil || root.Scheme != "http" && root.Scheme != "https" || root.Host == "":
		return nil, errors.New("the URL must start with http:// or https:// and a host")
	case root.User != nil || root.RawQuery != "" || root.Fragment != "":
		return nil, errors.New("the URL is the API's root, and has no user, query or fragment")
	case strings.HasSuffix(strings.TrimRight(root.Path, "/"), "/runs"):
		return nil, errors.New("the URL is the API's root, so leave /runs off it")
	case c.Handler != nil && c.Transport != nil:
		return nil, errors.New("give a Handler or a Transport, not both")
	case c.Token == "":
		return nil, errors.New("a token is required")
	case c.Token == c.OtherToken:
		return nil, errors.New("the other token must be of another tenant")
	case strings.ContainsFunc(c.Token+c.OtherToken, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New(`a token holds a space or a control character; give it alone, without "Bearer"`)
	case c.Wait < 0:
		return nil, errors.New("the time to wait is negative")
	}
	for _, workflow := range c.Create {
		if err := filter.ValidateWorkflowID(workflow); err != nil {
			return nil, err
		}
	}
	root.Path = cmp.Or(root.Path, "/")
	return root, nil
}

// A host is what the rules have learned so far. Each field is set by one rule,
// and stays zero if that one fails.
type host struct {
	Config
	root   *url.URL
	client *http.Client

	discovered bool
	advertised *capability // nil if the host has no run list
	answers    bool
	created    []string // the caller's new runs, oldest first, once all are listed
	tenant     string   // of those runs
}

// A capability is the part of the runList record that the rules need.
type capability struct {
	MaxPageSize int      `json:"maxPageSize"`
	Filters     []string `json:"filters"`
}

// A probe is the host as one rule sees it.
type probe struct {
	*host
	ctx context.Context
}
