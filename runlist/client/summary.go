package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
)

// A Summary is the answer of a host's summary.
type Summary struct {
	runlist.Summary

	// Skipped is how many rows the host met that it could not count.
	Skipped int `json:"-"`
}

// Summarize returns the counts that req asks for. The token decides the tenant,
// and no answer shows whether that is req.Tenant. What HTTP cannot carry is a
// [*runlist.RequestError]: Top, Span, Stride, and a Zone without an IANA name.
func (c *Client) Summarize(ctx context.Context, req runlist.SummaryRequest) (Summary, error) {
	if c.summary == nil {
		return Summary{}, errors.New("client: a summary needs Config.Summary or Browse")
	}
	_, err := allTerms(req.Filter, req.Created, req.Terms)
	switch {
	case err != nil:
		return Summary{}, err
	case req.Top != 0 || req.Stride != 0 || req.Span != (filter.Range{}):
		return Summary{}, &runlist.RequestError{Message: "Top, Span and Stride cannot be sent to a host; leave them zero"}
	case req.Zone != nil && !isNamed(req.Zone):
		return Summary{}, &runlist.RequestError{Field: "zone", Message: fmt.Sprintf(
			"zone %q cannot be sent to a host, which goes by its name; use time.LoadLocation with a name such as Europe/Berlin", req.Zone)}
	}
	body, header, err := c.get(ctx, c.summary, req.Query())
	if err != nil {
		return Summary{}, failed(c.summary, err)
	}
	summary := Summary{runlist.Summary{Total: -1}, skipped(header)}
	if err = json.Unmarshal(body, &summary); err == nil && summary.Total < 0 {
		err = errors.New("it has no total, so this is not the address of a summary")
	}
	if err != nil {
		return Summary{}, failed(c.summary, malformed(body, err))
	}
	return summary, nil
}

// isNamed reports whether zone's name stands for zone itself, in every season.
// That of time.FixedZone("CET", 3600) does not.
func isNamed(zone *time.Location) bool {
	named, err := time.LoadLocation(zone.String())
	if err != nil || named == time.Local || zone.String() == "" {
		return false
	}
	for month := range 12 {
		t := time.Now().AddDate(0, -month, 0)
		if t.In(zone).Format("-07:00") != t.In(named).Format("-07:00") {
			return false
		}
	}
	return true
}
