package client

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/listruns/listruns/runlist"
)

// Summarize returns the counts that req asks for. The token decides the tenant;
// req.Tenant, Top and Span are not sent.
func (c *Client) Summarize(ctx context.Context, req runlist.SummaryRequest) (runlist.Summary, error) {
	if c.summary == nil {
		return runlist.Summary{}, errors.New("client: a summary needs Config.Summary or Browse")
	}
	if _, err := allTerms(req.Filter, req.Created, req.Terms); err != nil {
		return runlist.Summary{}, err
	}
	body, _, err := c.get(ctx, c.summary, req.Query())
	if err != nil {
		return runlist.Summary{}, failed(c.summary, err)
	}
	summary := runlist.Summary{Total: -1}
	if err = json.Unmarshal(body, &summary); err == nil && summary.Total < 0 {
		err = errors.New("it has no total, so this is not the address of a summary")
	}
	if err != nil {
		return runlist.Summary{}, failed(c.summary, malformed(body, err))
	}
	return summary, nil
}
