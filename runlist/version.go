package runlist

import (
	"net/http"
	"strings"

	"github.com/listruns/listruns/internal/ident"
)

// versionHeader is OpenWOP-Version in net/http's canonical form.
const versionHeader = "Openwop-Version"

// checkVersion refuses a request for a major version other than 2.
func (e *Engine) checkVersion(r *http.Request) error {
	for _, v := range r.Header[versionHeader] {
		major, _, _ := strings.Cut(v, ".")
		if !isNumber(v) && !isVersion(v) {
			return &RequestError{Message: "the OpenWOP-Version header is " + ident.Quote(v) + ", not a version such as 2 or 2.0"}
		}
		if major != "2" {
			return errVersion
		}
	}
	return nil
}

// isVersion reports whether s is major.minor.
func isVersion(s string) bool {
	major, minor, _ := strings.Cut(s, ".")
	return isNumber(major) && isNumber(minor)
}

// isNumber reports whether s is digits without a leading zero.
func isNumber(s string) bool { return isDigits(s) && (s[0] != '0' || len(s) == 1) }

func isDigits(s string) bool { return s != "" && strings.TrimLeft(s, "0123456789") == "" }
