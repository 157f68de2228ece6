package endpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/storagetest/report"
)

const (
	maxBody       = 128 << 20
	maxRetries    = 3
	maxRetryAfter = 30 // seconds
)

// A response is a whole answer, with the request that it answers.
type response struct {
	request report.Detail
	token   string // that it carried
	status  int
	header  http.Header
	body    []byte
}

// send makes a request, with a bearer token unless that is empty. It waits and
// tries again when the host asks it to slow down.
func (p *probe) send(method string, u *url.URL, token string, body []byte) *response {
	for try := 0; ; try++ {
		r := &response{request: p.show(method, u, token), token: token}
		if err := p.exchange(r, method, u, body); err != nil {
			if inner, ok := errors.AsType[*url.Error](err); ok {
				err = inner.Err // the rest repeats the request
			}
			rule.FailBecause("the URL is wrong, or the host is down", r.request, rule.Line("error", "%v", err))
		}
		seconds, err := strconv.Atoi(r.header.Get("Retry-After"))
		if r.status != http.StatusTooManyRequests || try == maxRetries || seconds > maxRetryAfter {
			return r
		}
		if err != nil {
			seconds = 1 << try
		}
		p.pause(time.Duration(seconds) * time.Second)
	}
}

func (p *probe) exchange(r *response, method string, u *url.URL, body []byte) error {
	req, err := http.NewRequestWithContext(p.ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("OpenWOP-Version", "2.0")
	if r.token != "" {
		req.Header.Set("Authorization", "Bearer "+r.token)
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := p.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	r.status, r.header = resp.StatusCode, resp.Header
	r.body, err = io.ReadAll(io.LimitReader(resp.Body, maxBody+1))
	if len(r.body) > maxBody {
		return fmt.Errorf("the answer is over %d MiB", maxBody>>20)
	}
	return err
}

func (p *probe) pause(d time.Duration) {
	select {
	case <-time.After(d):
	case <-p.ctx.Done():
		rule.Fail(rule.Line("error", "%v", p.ctx.Err()))
	}
}

// show describes a request without its token or the whole of its cursor.
func (p *probe) show(method string, u *url.URL, token string) report.Detail {
	shown, query := *u, u.Query()
	if cursor := query.Get(paramCursor); len(cursor) > 20 {
		query.Set(paramCursor, cursor[:12]+"...")
	}
	shown.RawQuery = query.Encode()
	var who string
	switch token {
	case p.Token:
	case "":
		who = " (no token)"
	case p.OtherToken:
		who = " (the other token)"
	default:
		who = " (a made-up token)"
	}
	return rule.Line("query", "%s %s%s", method, shown.RequestURI(), who)
}

// got describes r. It quotes no body but an error's code and message, since a
// run's members may hold secrets.
func (r *response) got() report.Detail {
	got := rule.Line("got", "%d", r.status)
	if code, message := r.failure(); code != "" {
		if r.token != "" {
			message = strings.ReplaceAll(message, r.token, "(the token)")
		}
		got.Text += " " + plain(code) + ": " + ident.Quote(message)
	} else if location := r.header.Get("Location"); location != "" && r.status/100 == 3 {
		got.Text += " to " + ident.Quote(location)
	}
	return got
}

// failure returns the members of an error envelope, or nothing.
func (r *response) failure() (code, message string) {
	var body map[string]any
	_ = json.Unmarshal(r.body, &body) // any other body has no code
	code, _ = body["error"].(string)
	message, _ = body["message"].(string)
	return code, message
}

// mustBe fails unless r is this error.
func (r *response) mustBe(status int, code string) {
	if got, _ := r.failure(); r.status != status || got != code {
		rule.Fail(r.request, r.got(), rule.Line("want", "%d %s", status, code))
	}
}

// plain returns the host's text in a form that is safe on a terminal.
func plain(s string) string {
	if s == "" || len(s) > 2*ident.MaxLen || strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return ident.Quote(s)
	}
	return s
}

// A handlerTransport answers requests with a handler.
type handlerTransport struct{ handler http.Handler }

func (t handlerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	incoming := httptest.NewRequestWithContext(req.Context(), req.Method, req.URL.RequestURI(), req.Body)
	incoming.Host, incoming.Header, incoming.ContentLength = req.URL.Host, req.Header.Clone(), req.ContentLength
	w := httptest.NewRecorder()
	t.handler.ServeHTTP(w, incoming)
	return w.Result(), nil
}
