package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// holdsPassword matches a password in a URL, in USER:PASSWORD@HOST, and after a keyword.
var holdsPassword = regexp.MustCompile(`(?is)://[^:/]*:.*@|^[\w.=-]*:[^:/].*@[\w(/]|(pass|password|passwd|pwd)\s*=`)

// ownURL matches a URL with a port, such as peek's, whose path may have an @.
var ownURL = regexp.MustCompile(`^(--\w+=)?https?://[^/@]*:\d+/(\S*/)?t/`)

// The values of these flags are never quoted with a password, or are text to look for.
var trustedFlags = []string{"--db", "--search", "--filter", "--label"}

// withoutPasswords returns the message of an error, unless the command line has a
// password in the wrong place. Errors quote arguments in too many ways to cut one out.
func withoutPasswords(message string, args []string) string {
	for i, arg := range args {
		flag, _, _ := strings.Cut(arg, "=")
		trusted := slices.Contains(trustedFlags, flag) || i > 0 && slices.Contains(trustedFlags, args[i-1])
		if !trusted && holdsPassword.MatchString(arg) && !ownURL.MatchString(arg) {
			return fmt.Sprintf("argument %d seems to hold a password, so the error is not shown.\n"+
				"A database's URL goes in --db or %s, and a host's URL has no user or password.", i+1, envDB)
		}
	}
	return message
}
