package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	version = "2.0" // of the protocol

	defaultTimeout = 2 * time.Minute
	maxTries       = 10
	maxErrorBytes  = 64 << 10
)

// get returns an answer of 200. It waits for a host that is busy or failing, unless
// that would outlast the deadline.
func (c *Client) get(ctx context.Context, endpoint *url.URL, query url.Values) ([]byte, http.Header, error) {
	if _, bounded := ctx.Deadline(); !bounded || c.config.Timeout != 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, cmp.Or(c.config.Timeout, defaultTimeout))
		defer cancel()
	}
	deadline, _ := ctx.Deadline()
	target := *endpoint
	target.RawQuery = query.Encode()
	for try := 1; ; try++ {
		body, header, err := c.getOnce(ctx, target.String())
		refusal, refused := errors.AsType[*Error](err)
		if !refused || !refusal.retriable() || try == maxTries {
			return body, header, err
		}
		// Callers that were turned away together should not return together.
		wait := cmp.Or(refusal.RetryAfter, min(50*time.Millisecond<<try, 5*time.Second)) + rand.N(50*time.Millisecond)
		if wait >= time.Until(deadline) {
			return nil, nil, err
		}
		if c.config.OnRetry != nil {
			c.config.OnRetry(refusal, wait)
		}
		select {
		case <-ctx.Done():
			return nil, nil, fmt.Errorf("%w; %w", err, ctx.Err())
		case <-time.After(wait):
		}
	}
}

func (c *Client) getOnce(ctx context.Context, target string) ([]byte, http.Header, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, nil, err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("OpenWOP-Version", version)
	req.Header.Set("OpenWOP-Client-Version", version)
	if c.config.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.config.Token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, nil, errors.Unwrap(err) // a *url.Error, which would quote the whole cursor
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		body, _ := read(resp, maxErrorBytes)
		return nil, nil, newError(resp, body)
	}
	body, err := read(resp, c.config.MaxBytes)
	return body, resp.Header, err
}

func read(resp *http.Response, limit int64) ([]byte, error) {
	if resp.ContentLength <= limit {
		body := bytes.NewBuffer(make([]byte, 0, resp.ContentLength+bytes.MinRead))
		n, err := body.ReadFrom(io.LimitReader(resp.Body, max(limit, limit+1)))
		if err != nil {
			return nil, fmt.Errorf("read the answer: %w", err)
		} else if n <= limit {
			return body.Bytes(), nil
		}
	}
	return nil, fmt.Errorf("%w: over %d bytes", ErrTooLarge, limit)
}

// skipped returns how many unreadable rows a host says that it passed over.
func skipped(header http.Header) int {
	n, _ := strconv.Atoi(header.Get("Listruns-Skipped")) // 0 if there is no such header
	return n
}

// failed says which request gave err.
func failed(endpoint *url.URL, err error) error { return fmt.Errorf("GET %s: %w", endpoint, err) }
