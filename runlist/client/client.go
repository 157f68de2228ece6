// Package client reads a host's runs over HTTP: GET /runs of any OpenWOP host,
// and browse and the summary of a host that is built on package runlist. It
// takes the request types of the engine, so code that lists runs reads the same
// on both sides of the network.
package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"
)

// Config sets up a [Client]. It needs at least one of the three addresses.
type Config struct {
	// URL is the API's root, below which /runs lies.
	URL string

	// Browse is the address of the host's browse handler. If it is set, runs are
	// listed from there, with every filter of [runlist.Request]. Summary is that
	// of the summary handler; the default is Browse with /summary added. Either
	// may be a path from the top of URL's host, such as /host/example/runs.
	Browse, Summary string

	// Token is a bearer token with the scope runs:read.
	Token string

	// Transport sends the requests. The default is [http.DefaultTransport].
	Transport http.RoundTripper

	// Timeout is how long one page or summary may take, with its retries. The
	// default is to go by the context's deadline, or 2 minutes if it has none.
	Timeout time.Duration

	// MaxBytes is the size of the largest answer to read. The default is 64 MiB.
	MaxBytes int64

	// OnRetry, if set, is called before each wait for a host that is busy or failing.
	OnRetry func(busy *Error, wait time.Duration)
}

// A Client reads from one host. It is safe for concurrent use.
type Client struct {
	config        Config
	list, summary *url.URL // either may be nil
	http          http.Client
}

// New checks c and returns its client. It sends nothing.
func New(c Config) (*Client, error) {
	c.MaxBytes = cmp.Or(c.MaxBytes, 64<<20)
	root, rootErr := address(nil, c.URL)
	browse, browseErr := address(root, c.Browse)
	summary, summaryErr := address(cmp.Or(root, browse), c.Summary)
	switch err := cmp.Or(rootErr, browseErr, summaryErr); {
	case err != nil:
		return nil, fmt.Errorf("client: %w", err)
	case cmp.Or(root, browse, summary) == nil:
		return nil, errors.New("client: Config.URL is required")
	case strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New(`client: the token holds a space or a character that is not printable ASCII; give it alone, without "Bearer"`)
	case c.Timeout < 0 || c.MaxBytes < 0:
		return nil, errors.New("client: Config.Timeout or MaxBytes is negative")
	}
	if root != nil && path.Base(root.Path) != "runs" {
		root = root.JoinPath("runs")
	}
	if summary == nil && browse != nil {
		summary = browse.JoinPath("summary")
	}
	return &Client{
		config: c, list: cmp.Or(browse, root), summary: summary,
		http: http.Client{Transport: c.Transport, CheckRedirect: followWithinOrigin},
	}, nil
}

// address parses s, which may be empty or lie on base. Its errors do not quote
// s, which may hold a secret.
func address(base *url.URL, s string) (*url.URL, error) {
	if s == "" {
		return nil, nil
	}
	u, err := url.Parse(s)
	if err == nil && base != nil && strings.HasPrefix(s, "/") {
		u = base.ResolveReference(u)
	}
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		if base != nil {
			return nil, errors.New("an address must start with / or else with http:// or https:// and a host")
		}
		return nil, errors.New("a URL must start with http:// or https:// and a host")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("a URL must have no user, query or fragment")
	case base != nil && origin(u) != origin(base):
		return nil, fmt.Errorf("%s and %s are different hosts, and a token is for one", origin(base), origin(u))
	}
	u.Path = "/" + strings.TrimPrefix(u.Path, "/")
	return u, nil
}

// origin returns u's scheme, host and port in their one spelling.
func origin(u *url.URL) string {
	usualPort := ":80"
	if u.Scheme == "https" {
		usualPort = ":443"
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usualPort)
}

// followWithinOrigin is stricter than net/http, which passes a token on to
// another port, scheme or subdomain.
func followWithinOrigin(next *http.Request, via []*http.Request) error {
	if origin(next.URL) != origin(via[0].URL) || len(via) >= 10 {
		return http.ErrUseLastResponse
	}
	return nil
}
