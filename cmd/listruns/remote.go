package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/listruns/listruns/cmd/listruns/internal/terminal"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/client"
)

// Tokens are not flags, which other users of the machine can read.
const (
	envToken      = "RUNLIST_TOKEN"
	envOtherToken = "RUNLIST_OTHER_TOKEN"
)

func token(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

// refuseLink is for the link that peek prints, pasted as an address.
func refuseLink(address string) error {
	if strings.Contains(address, "?token=") {
		return usagef("leave ?token=… off the address, and put that token in %s", envToken)
	}
	return nil
}

func warnOfSkipped(cmd *cobra.Command, rows int) {
	if rows > 0 {
		warn(cmd, "The host passed over %s that it could not read.", terminal.Count(rows, "row"))
	}
}

// remote is how a command reaches a host's API.
type remote struct{ client.Config }

// connect returns the client. beforeWarning is called before it writes to standard error.
func (r *remote) connect(cmd *cobra.Command, beforeWarning func()) (*client.Client, error) {
	if err := refuseLink(r.URL + r.Browse + r.Summary); err != nil {
		return nil, err
	}
	r.Token = token(envToken)
	r.OnRetry = func(busy *client.Error, wait time.Duration) {
		beforeWarning()
		warn(cmd, "The host is busy (%d); trying again in %s.", busy.Status, wait.Round(100*time.Millisecond))
	}
	c, err := client.New(r.Config)
	if err != nil {
		return nil, usageError{errors.New(strings.TrimPrefix(err.Error(), "client: "))}
	}
	return c, nil
}

// explain adds to a client's error what the user can do. where is the advice for a wrong address.
func (r *remote) explain(err error, where string) error {
	if bad, ok := errors.AsType[*runlist.RequestError](err); ok {
		if bad.Field == "" || r.URL == "" || r.Browse != "" {
			return blameFlag(err)
		}
		return usagef("%s needs --browse, the address of the host's browse list; without it there are only --status and --workflow", flagFor(bad.Field))
	}
	refusal, _ := errors.AsType[*client.Error](err)
	var advice string
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		advice = fmt.Sprintf("The host did not answer in %s; --timeout allows longer.", r.Timeout)
	case errors.Is(err, client.ErrMalformed):
		advice = where
	case refusal == nil:
	case refusal.Status == http.StatusNotFound, refusal.Location != "":
		advice = where
	case refusal.Status == http.StatusUnauthorized && r.Token == "":
		advice = "Set " + envToken + " to a bearer token with the scope runs:read."
	case refusal.Status == http.StatusUnauthorized, refusal.Status == http.StatusForbidden:
		advice = "Check the token in " + envToken + "; it needs the scope runs:read."
	case refusal.Status == http.StatusBadRequest && parameterFlags[refusal.Field] != "":
		return blameFlag(&runlist.RequestError{Field: refusal.Field, Message: refusal.Message})
	}
	if advice == "" {
		return err
	}
	return fmt.Errorf("%w\n%s", err, advice)
}
