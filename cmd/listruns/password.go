package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// inAddress matches a password in a URL, or in a DSN of go-sql-driver.
	inAddress = regexp.MustCompile(`(?is)://[^:/]*:.*@|:.*@(tcp|unix)\(|://.*[?&;](pass|password|passwd|pwd)=`)

	// inSetting matches one in USER:PASSWORD@HOST, or after a keyword. A label, a filter
	// or SQL may well look like that.
	inSetting = regexp.MustCompile(`(?is)^[\w.=-]*:[^:/].*@[\w(/]|(^|[^a-z])(pass|password|passwd|pwd)\s*=`)

	// ownURL matches a URL with a port, such as peek's, whose path may have an @.
	ownURL = regexp.MustCompile(`^https?://[^/@]*:\d+/(\S*/)?t/`)
)

// textFlags take text to look for, or SQL.
var textFlags = strings.Fields(`--search --filter --label --statuses --where --workflow --status --created --started --finished
	--error --inputs --map-label --map-workflow --map-status`)

// withoutPasswords returns the message of an error, unless the command line has a
// password in the wrong place. Errors quote arguments in too many ways to cut one out.
func withoutPasswords(message string, args []string) string {
	if unknown, ok := strings.CutPrefix(message, "unknown flag: "); ok && flagName.MatchString(unknown) {
		return message // it quotes nothing else, and that flag may take no value
	}
	for i := 0; i < len(args); i++ {
		flag, value := "", args[i]
		name, joined, isJoined := strings.Cut(args[i], "=")
		switch {
		case !flagName.MatchString(name), slices.Contains(switches, args[i]):
		case isJoined:
			flag, value = name, joined
		case i+1 < len(args): // whatever comes next is its value, even another flag
			i++
			flag, value = name, args[i]
		}
		isText := slices.Contains(textFlags, flag) || flag == "" && args[0] == "get"
		if flag != "--db" && holdsPassword(value, isText) {
			return fmt.Sprintf("argument %d seems to hold a password, so the error is not shown.\n"+
				"A database's URL goes in --db or %s, and a host's URL has no user or password.", i+1, envDB)
		}
	}
	return message
}

var (
	flagName = regexp.MustCompile(`^(--[a-z-]+|-n)$`)
	switches = []string{"--json", "--help", "--version"} // the flags that take no value
)

func holdsPassword(value string, isText bool) bool {
	if ownURL.MatchString(value) {
		return false
	}
	return inAddress.MatchString(value) || inSetting.MatchString(value) && (!isText || strings.HasPrefix(value, "--db"))
}
