package guess

import (
	"regexp"
	"strings"

	"github.com/listruns/listruns/filter"
)

// The first entry with a word of a stored status decides, so that
// "cancel_requested" is not pending, nor "completed_with_errors" completed.
var meanings = []struct {
	words  string
	status filter.Status
	unsure bool // hosts use the word in several senses
}{
	{`cancell?ing|stopping|aborting|terminating|killing|(cancel\w*|stop|abort)_(request\w*|pending)|(pending|ready|prepare)_(to_|for_)?(cancel\w*|stop)`, filter.Cancelling, false},
	{`cancel\w*|abort\w*|kill\w*|stop|stopped|terminated|revoked|withdrawn|superseded`, filter.Cancelled, false},
	{`skipped|declined|rejected|denied|interrupted|abandoned|dismissed|ignored`, filter.Cancelled, true},
	{`fail\w*|error\w*|crash\w*|dead|discarded|time_?out|timed_?out|exception|broken|unsuccessful|exhausted|faulted`, filter.Failed, false},
	{`expired|lost|stalled|invalid`, filter.Failed, true},
	{`approval|approve|review|confirmation|manual`, filter.WaitingApproval, false},
	{`blocked`, filter.WaitingApproval, true},
	{`input`, filter.WaitingInput, false},
	{`paused?|suspend\w*|hold|held|frozen`, filter.Paused, false},
	{`sleeping|deferred|external|callback`, filter.WaitingExternal, false},
	{`not_?started|unstarted|pending|(en|re)?queued?|(re)?scheduled|available|new|created|submitted|ready|prepar\w*|init\w*|` +
		`accepted|received|requested|delay\w*|idle|todo|retry\w*|dispatch\w*|assigned|snoozed`, filter.Pending, false},
	{`(a)?wait\w*`, filter.Pending, true},
	{`running|executing|active|in_?progress|processing|start(ed|ing)|working|busy|locked|claimed|doing|building|retrieved`, filter.Running, false},
	{`succe\w*|completed?|done|ok|finished|passed|processed`, filter.Completed, false},
}

var meaningPatterns = func() (patterns vocabulary) {
	for _, m := range meanings {
		patterns = append(patterns, regexp.MustCompile(`(^|_)(`+m.words+`)(_|$)`))
	}
	return patterns
}()

// meaning returns the status that a word stands for, or "".
func meaning(word string) (status filter.Status, sure bool) {
	if exact, err := filter.ParseStatus(strings.ReplaceAll(snake(word), "_", "-")); err == nil {
		return exact, true
	}
	if i := meaningPatterns.rank(snake(word)); i >= 0 {
		return meanings[i].status, !meanings[i].unsure
	}
	return "", false
}

// usualWords are those that most hosts have for each status.
var usualWords = map[filter.Status][]string{
	filter.Pending: {"pending", "queued"}, filter.Running: {"running"}, filter.Completed: {"completed", "success", "succeeded"},
	filter.Failed: {"failed", "error"}, filter.Cancelled: {"cancelled", "canceled"},
}

var legendEntry = regexp.MustCompile(`(-?\d+)\W{1,3}(\pL[\pL _-]*)`)

// legend reads a column's comment such as "0: queued, 1: running".
func legend(comment string) map[string]string {
	names := map[string]string{}
	for _, entry := range legendEntry.FindAllStringSubmatch(comment, -1) {
		names[entry[1]] = entry[2]
	}
	return names
}
