package source

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// The errors for a malformed address. No error quotes an address, which may hold a password.
var (
	ErrScheme = errors.New("the database must be sqlite:PATH, postgres://USER:PASSWORD@HOST/NAME or mysql://USER:PASSWORD@HOST/NAME")
	ErrURL    = errors.New("the database's URL is not of the form SCHEME://USER:PASSWORD@HOST:PORT/NAME?KEY=VALUE&KEY=VALUE.\n" +
		"In a user or password, write @ as %40, / as %2F, ? as %3F, # as %23, & as %26 and % as %25")
)

var (
	passwordKey     = regexp.MustCompile(`(?i)^(pass|password|passwd|pwd)$`)
	passwordSetting = regexp.MustCompile(`(?i)(pass|password|passwd|pwd)\s*=`)
)

// parseURL refuses a URL in which part of a password could be taken for something
// else, since drivers and servers quote hosts, names and parameters in their errors.
// The URL that it returns has its user and password in User alone, however they were
// given, and spells them so that every driver reads the same. Its other parameters come apart.
func parseURL(address string) (*url.URL, parameters, error) {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, u.Scheme+"://") || strings.Contains(address, "#") {
		return nil, nil, ErrURL
	}
	// An @ beyond the host shows that a character of the password ended the host early.
	if strings.Contains(u.EscapedPath()+u.RawQuery, "@") || passwordSetting.MatchString(u.Host+u.Path) {
		return nil, nil, ErrURL
	}

	user := u.User.Username()
	password, _ := u.User.Password()
	kept := parameters{}
	for parameter := range strings.FieldsFuncSeq(u.RawQuery, func(r rune) bool { return r == '&' }) {
		key, escaped, paired := strings.Cut(parameter, "=")
		value, err := url.PathUnescape(escaped) // as for libpq, + is no space
		switch {
		case !paired, err != nil:
			return nil, nil, ErrURL
		case passwordKey.MatchString(key):
			password = value
		case passwordSetting.MatchString(value):
			return nil, nil, ErrURL
		case key == "user":
			user = value
		default:
			kept[key] = []string{value}
		}
	}
	if passwordSetting.MatchString(user) {
		return nil, nil, ErrURL
	}
	u.Path = cmp.Or(u.Path, "/") // without a host or a path, String would leave out the //
	u.RawQuery = ""
	if user != "" || password != "" {
		u.User = url.UserPassword(user, password)
	}
	return u, kept, nil
}
