package guess

import (
	"regexp"
	"strings"

	"github.com/listruns/listruns/filter"
)

// usualWords are the stored statuses whose sense hosts agree on.
var usualWords = map[filter.Status]string{
	filter.Pending: "pending queued enqueued scheduled available new created submitted received ready not_started delayed " +
		"retry retrying retryable up_for_retry",
	filter.Running:         "running started executing active processing in_progress",
	filter.Paused:          "paused suspended on_hold",
	filter.WaitingApproval: "waiting_approval awaiting_approval pending_approval",
	filter.WaitingInput:    "waiting_input awaiting_input",
	filter.WaitingExternal: "sleeping deferred",
	filter.Cancelling:      "cancelling canceling stopping cancel_requested",
	filter.Completed:       "completed complete success successful succeeded done ok finished passed continued_as_new",
	filter.Failed:          "failed failure error errored crashed dead discarded timeout timed_out",
	filter.Cancelled:       "cancelled canceled aborted killed stopped terminated revoked",
}

var usualMeanings = byStored(usualWords)

// For any other value, the first entry with one of its words decides, so that
// "stop_requested" is not pending, nor "completed_with_errors" completed.
var meanings = []struct {
	words  string
	status filter.Status
	unsure bool // hosts use the word in several senses
}{
	{`aborting|terminating|killing|cancell?ing|(cancel[a-z]*|stop|abort)_(request[a-z]*|pending)|(pending|ready|prepare)_(to_|for_)?(cancel[a-z]*|stop)`, filter.Cancelling, false},
	{`(not|never)_[a-z]+|un(processed|finished|done)|incomplete`, filter.Pending, true},
	{`(retry|retries|attempts?)_(limit|max)|max_[a-z]+|exceeded`, filter.Failed, true},
	{`cancel[a-z]*|abort[a-z]*|kill[a-z]*|stop|stopped|terminated|revoked|withdrawn|superseded`, filter.Cancelled, false},
	{`skipped|declined|rejected|denied|interrupted|abandoned|dismissed|ignored`, filter.Cancelled, true},
	{`fail[a-z]*|error[a-z]*|crash[a-z]*|dead|discarded|time_?out|timed_?out|exception|broken|unsuccessful|exhausted|faulted`, filter.Failed, false},
	{`expired|lost|stalled|invalid`, filter.Failed, true},
	{`approval|approve|review|confirmation|manual`, filter.WaitingApproval, false},
	{`blocked`, filter.WaitingApproval, true},
	{`input`, filter.WaitingInput, false},
	{`paused?|suspend[a-z]*|hold|held|frozen`, filter.Paused, false},
	{`sleeping|deferred|external|callback`, filter.WaitingExternal, false},
	{`notstarted|unstarted|pending|(en|re)?queued?|(re)?scheduled|available|new|created|submitted|ready|prepar[a-z]*|init[a-z]*|` +
		`accepted|received|requested|delay[a-z]*|idle|todo|retry[a-z]*|dispatch[a-z]*|assigned|snoozed`, filter.Pending, false},
	{`a?wait[a-z]*`, filter.Pending, true},
	{`running|executing|active|in_?progress|processing|start(ed|ing)|working|busy|locked|claimed|doing|building|retrieved`, filter.Running, false},
	{`succe[a-z]*|completed?|done|ok|finished|passed|processed`, filter.Completed, false},
}

var meaningPatterns = func() (patterns vocabulary) {
	for _, m := range meanings {
		patterns = append(patterns, regexp.MustCompile(`(^|_)(`+m.words+`)(_|$)`))
	}
	return patterns
}()

// meaning returns the status that a stored value stands for, or "". It is not sure of a
// value of which it knows only a part.
func meaning(value string) (status filter.Status, sure bool) {
	word := snake(value)
	if usual, ok := usualMeanings[word]; ok {
		return usual, true
	}
	if exact, err := filter.ParseStatus(strings.ReplaceAll(word, "_", "-")); err == nil {
		return exact, true
	}
	i := meaningPatterns.rank(word)
	if i < 0 {
		return "", false
	}
	return meanings[i].status, !meanings[i].unsure && meaningPatterns[i].FindString(word) == word
}

// spelledLike returns a word in snake case as the host who wrote model would: TIMED_OUT,
// TimedOut or timed_out.
func spelledLike(model, word string) string {
	switch model {
	case strings.ToLower(model):
		return word
	case strings.ToUpper(model):
		return strings.ToUpper(word)
	}
	var spelled string
	for part := range strings.SplitSeq(word, "_") {
		spelled += strings.ToUpper(part[:1]) + part[1:]
	}
	return spelled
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
