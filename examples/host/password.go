package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
)

const errURL = usageError("--store is not of the form postgres://USER:PASSWORD@HOST:PORT/NAME?KEY=VALUE&KEY=VALUE.\n" +
	"In a user, a password or a value, write @ as %40, / as %2F, ? as %3F, & as %26 and % as %25")

var (
	passwordSetting = regexp.MustCompile(`(?i)(pass|password|passwd|pwd)\s*=`)
	passwordInURL   = regexp.MustCompile(`(?s)://[^:/]*:.*@|^[\w.=-]*:[^:/].*@[\w(/]`)

	// ambiguous matches an @ that may end a password, though a driver would not take it so.
	ambiguous = regexp.MustCompile(`(?s)[/?].*:.*@|:.*[/?].*@|^[^/]*\?.*@`)

	// A password among the parameters ends at the next, which must be KEY=VALUE.
	passwordParameter = regexp.MustCompile(`[?&](ssl)?password=[^&]*`)
	brokenParameter   = regexp.MustCompile(`&[^&=]+(&|$)`)
)

// parsePostgresURL refuses a URL in which part of a password could be taken for a host,
// a name or a parameter, since the errors of the driver and the server quote those.
func parsePostgresURL(address string) (*pgx.ConnConfig, error) {
	scheme, rest, _ := strings.Cut(address, "://")
	if ambiguous.MatchString(rest) {
		return nil, errURL
	}
	// The password ends at the last @, where the driver would end it at the first.
	credentials := ""
	if at := strings.LastIndex(rest, "@"); at >= 0 && !strings.ContainsAny(rest[:at], "/?") {
		credentials, rest = strings.ReplaceAll(rest[:at], "@", "%40")+"@", rest[at+1:]
	}
	user, _, _ := strings.Cut(credentials, ":")
	if brokenParameter.MatchString(rest) || passwordSetting.MatchString(user+passwordParameter.ReplaceAllString(rest, "")) {
		return nil, errURL
	}
	config, err := pgx.ParseConfig(scheme + "://" + credentials + rest)
	if err == nil {
		return config, nil
	}
	// The text of pgx's own error quotes the URL.
	if cause := errors.Unwrap(err); cause != nil {
		return nil, fmt.Errorf("--store: %w", cause)
	}
	return nil, errors.New("--store has an invalid setting")
}

// trustedFlag matches a flag whose value is never quoted with a password, or is text to look for.
var trustedFlag = regexp.MustCompile(`^--?(store|q|label)(=|$)`)

// withoutPasswords returns err, unless the command line has a password in the wrong
// place, which err might quote.
func withoutPasswords(err error, args []string) error {
	for i, arg := range args {
		trusted := trustedFlag.MatchString(arg) || i > 0 && !strings.Contains(args[i-1], "=") && trustedFlag.MatchString(args[i-1])
		if !trusted && (passwordInURL.MatchString(arg) || passwordSetting.MatchString(arg)) {
			return usageError(fmt.Sprintf("argument %d seems to hold a password, so the error is not shown; a database's URL goes in --store", i+1))
		}
	}
	return err
}
