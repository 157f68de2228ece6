package host_test

import (
	"net/url"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	hiddenField = regexp.MustCompile(`type="hidden" name="(viewer|once|pick|batch)" value="([^"]*)"`)
	firstRow    = regexp.MustCompile(`<tr data-run="([^"]*)"`)
)

// submit sends the form for actions that a page has.
func (v *visitor) submit(page visit, button url.Values) visit {
	for _, field := range hiddenField.FindAllStringSubmatch(page.body, -1) {
		button.Set(field[1], field[2])
	}
	return v.send(page.path, button)
}

// retryInTheDemo retries a failure of the outage, and cancels the run that this makes.
func retryInTheDemo(t *testing.T, v *visitor) {
	newest := func(query string) string {
		row := firstRow.FindStringSubmatch(v.send("/ui/?"+query, nil).body)
		require.NotNil(t, row, query)
		return row[1]
	}
	act := func(run, action string) visit {
		question := v.submit(v.send("/ui/?run="+run, nil), url.Values{"selected": {action}})
		return v.submit(question, url.Values{})
	}
	failure := newest("label=error:gateway_timeout")
	assert.Contains(t, act(failure, "Retry").body, "1 done")
	retry := newest("label=retry-of:" + failure)
	assert.Contains(t, v.send("/ui/?run="+failure, nil).body, retry, "the section Retries")
	assert.Contains(t, act(retry, "Cancel").body, "1 done")
	assert.Equal(t, retry, newest("status=cancelled&label=retry-of:"+failure))
	assert.Contains(t, act(newest("label=error:card_declined"), "Retry").body, "another card")
}
