package ui

import (
	"crypto/sha256"
	"fmt"
)

// viewerHeader tells the script for whom an answer was made. A browser's tabs share
// their cookies, so that may be someone else than the page was drawn for.
const viewerHeader = "Listruns-Viewer"

// viewer returns a word that stands for the caller's tenant and ids, or "" if the
// caller is unknown. It is no secret, and proves nothing.
func (v *visit) viewer() string {
	if v.caller.Tenant == "" {
		return ""
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", v.caller.Tenant, v.subject(), v.viewerID()))
	return fmt.Sprintf("%x", sum[:12])
}
